#include <fmt/format.h>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "cli/publish.hpp"
#include "cli/subcommands.hpp"
#include "redis/transport/url.hpp"
#include "report/forms.hpp"
#include "report/terminal_parts.hpp"
#include "run/prepare.hpp"
#include "run/witnesses.hpp"
#include "runtime/scheduler/scheduled_process.hpp"
#include "scenario/library.hpp"
#include "search/determinism_check.hpp"
#include "search/replay_file.hpp"
#include "search/trial_runner.hpp"
#include "targets/lua/lua_recipe.hpp"
#include "trial/target.hpp"

namespace lockstep::cli {
namespace {

using search::Replay;

void remark(const std::string& text) { print_line(text, report::Color::yellow); }

struct Attempt {
  RunSpec spec;
  TrialResult result;
};

// What is run: a recipe's files, or else an adapter.
struct Candidate {
  RecipeSource source;
  lua::RecipeFiles files;
};

// The service, or else an entry that has only the scenario's [verify], from the scenario as it is today.
RecipeSource commands_of(const Replay& replay, const Flags& flags, bool of_service) {
  const std::optional<std::string> named = flags.value("scenario");
  if (!named && !replay.scenario_file) {
    if (flags.has("set"))
      throw InputError("--set changes [service] or [verify], and this replay has neither");
    return {};
  }
  const std::filesystem::path file = named ? std::filesystem::path(*named) : replay.scenario_file->path;
  if (!named && !scenario::is_file(file)) {
    throw InputError(
        printable(fmt::format("{}: its commands are in {}, which is no file here; replay it from where the "
                              "run was started, or give --scenario FILE",
                              replay.file, file.string())));
  }
  scenario::Overrides overrides{.mode = "sim"};
  if (!of_service) overrides.adapters = {"true"};
  if (!named) overrides.sets = replay.scenario_file->sets;
  for (const std::string& set : flags.values("set")) {
    if (!scenario::changes_commands(set))
      throw InputError(printable("--set " + set + ": a replay can change only [service] and [verify]"));
    overrides.sets.push_back(set);
  }
  for (const std::string& key : named ? std::vector<std::string>() : replay.unrecorded) {
    if (std::ranges::none_of(overrides.sets,
                             [&](const std::string& set) { return set.starts_with(key + "="); }))
      throw InputError(printable(fmt::format(
          "{}: the run had --set {}, whose value may be secret and was not recorded; give it again",
          replay.file, key)));
  }
  std::vector<RecipeSource> sources = scenario::Scenario::load(file, overrides).recipes();
  if (of_service) std::erase_if(sources, [](const RecipeSource& each) { return !each.service; });
  if (of_service && replay.of_service && sources.size() > 1)
    std::erase_if(sources, [&](const RecipeSource& each) { return each.name != replay.adapter->name; });
  if (sources.empty())
    throw InputError(printable(file.string() + " has no such service as the replay is of"));
  std::vector<std::string> recorded = named ? std::vector<std::string>() : replay.scenario_file->sets;
  for (const std::string& given : flags.values("set")) {
    const std::string key = given.substr(0, given.find('=')) + "=";
    std::erase_if(recorded, [&](const std::string& set) { return set.starts_with(key); });
  }
  print_line(printable(fmt::format("This runs {} of {}, as its files are today{}.",
                                   of_service ? "the service" : "the [verify]", file.string(),
                                   recorded.empty() ? "" : ", with --set " + joined(recorded, " --set "))),
             report::Color::dim);
  return sources.front();
}

Candidate recorded_in(const Replay& replay) {
  if (replay.adapter && !scenario::is_folder(replay.adapter->file)) {
    throw InputError(
        fmt::format("{}: its adapter runs in {}, which is no folder here; replay it from where the "
                    "run was started, or give --adapter COMMAND",
                    replay.file, printable(replay.adapter->file.string())));
  }
  return {replay.adapter.value_or(RecipeSource()), replay.recipe};
}

std::optional<Candidate> named_by(const Flags& flags) {
  const auto recipe = flags.value("recipe");
  const auto command = flags.value("adapter");
  if (recipe && command) throw InputError("give --recipe or --adapter, not both");
  if (const auto file = flags.value("scenario"); file && recipe) {
    const RecipeSource named =
        scenario::Scenario::load(*file, {.recipes = {*recipe}, .mode = "sim"}).recipes().front();
    if (!named.adapter.empty()) return Candidate{named};
  }
  if (recipe) return Candidate{{*recipe}, lua::RecipeFiles::read(scenario::find_recipe(*recipe))};
  if (command && trimmed(*command).empty()) throw InputError("--adapter: the adapter's command is empty");
  if (command)
    return Candidate{{.name = printable(redis::without_credentials(*command)), .adapter = *command}};
  return std::nullopt;
}

Attempt attempt(const Replay& replay, const Candidate& candidate, const std::string& server) {
  const RecipeTraits traits =
      candidate.source.adapter.empty()
          ? lua::LuaRecipe(
                candidate.files,
                &scenario::Scenario::from_resolved_json(replay.scenario_json, replay.file).workload())
                .traits()
          : read_traits_in_sim(search::plan_of(replay, candidate.source, std::nullopt), server);
  RunSpec spec{search::plan_of(replay, candidate.source, traits), candidate.files, server};
  run::inspect_server(spec, traits);
  if (!spec.missing_commands.empty()) {
    throw EnvironmentError(fmt::format("{} has no {}, which the recipe needs; pass a newer one with --server",
                                       spec.server.text(), listed(spec.missing_commands)));
  }
  Scripted chooser(replay.decisions);
  TrialResult result = search::TrialRunner(spec).run(replay.trial, chooser, true);
  return {std::move(spec), std::move(result)};
}

// The trial as a run of its own, with the checks that it violated.
RunReport violations_in(const Attempt& made) {
  const Plan& plan = made.spec.plan;
  RunReport run{.recipe = plan.recipe};
  for (const Findings& findings : made.result.findings) {
    if (findings.violations == 0) continue;
    const std::string name(findings.kind->name);
    run.checks.push_back({.name = name,
                          .result = Result::violated,
                          .required = plan.requires_check(name),
                          .violations = findings.violations,
                          .tolerated = findings.tolerated,
                          .tolerated_by = findings.tolerated_by,
                          .witness = run::witness_of(made.result, name, true)});
  }
  return run;
}

Exit tell_outcome(const Replay& replay, const Attempt& made, bool wrong_server, bool verbose) {
  const auto painter = report::Painter::for_stdout();
  RunReport run = violations_in(made);
  std::ranges::stable_partition(run.checks,
                                [&](const CheckReport& check) { return check.name == replay.check; });
  bool recurs = false;
  bool fails_otherwise = false;
  for (const CheckReport& check : run.checks) {
    const bool same = check.name == replay.check && (check.violations > check.tolerated || replay.tolerated);
    if (same || check.decisive() || verbose) print(report::witness_text(run.recipe, check, painter) + "\n");
    recurs = recurs || same;
    fails_otherwise = fails_otherwise || (!same && check.decisive());
  }
  if (!recurs && !fails_otherwise) print(report::limits_text({&run, 1}, report::Brevity::ample, painter));
  const auto conclude = [&](Verdict verdict, std::string_view rest) {
    const report::Cell word = report::headline(verdict);
    print(painter(word.text, word.color));
    print_line(fmt::format("  The violation of {} {}.", replay.check, rest));
    return exit_for(verdict);
  };
  if (recurs) return conclude(Verdict::fail, "recurs");
  if (fails_otherwise) return conclude(Verdict::fail, "does not recur, but another check fails");
  const Findings* findings = made.result.findings_of(replay.check);
  if (made.result.tally.calls(Outcome::ok) == 0 || findings == nullptr || findings->conclusion.unjudged ||
      findings->conclusion.result == Result::skipped) {
    return conclude(Verdict::inconclusive,
                    "does not recur, but no call succeeded, or the check could not judge them");
  }
  if (wrong_server)
    return conclude(Verdict::inconclusive, "does not recur here; pass the recorded server with --server");
  return conclude(Verdict::pass, "does not recur. This was one trial: `lockstep run` searches for others");
}

// How today's code goes otherwise than the recorded one, if that can still be run.
void tell_difference(const Replay& replay, const Attempt& made, const std::string& server) {
  if (replay.adapter) return;
  Candidate recorded = recorded_in(replay);
  recorded.source.verify = made.spec.plan.verify;
  const auto difference =
      search::first_difference(attempt(replay, recorded, server).result, "as recorded", made.result, "now");
  remark(difference
             ? "With this recipe, " + *difference
             : "Its scripts aside, this recipe sends the commands that were recorded, and gets the same "
               "replies.");
}

void tell_of_adapter(const Replay& replay, const Plan& plan) {
  if (!replay.adapter) return;
  const std::string now = plan.adapter ? redis::without_credentials(plan.adapter->adapter) : plan.recipe;
  if (!replay.of_service && now != replay.adapter->adapter) {
    remark(printable(fmt::format("This was recorded with `{}`, and is replayed with `{}`.",
                                 replay.adapter->adapter, now)));
  }
  if (plan.adapter && plan.traits.runtime != replay.runtime)
    remark(
        fmt::format("This was recorded on {}, and is replayed on {}.", replay.runtime, plan.traits.runtime));
}

Exit replay_with(const Flags& flags, const Replay& replay, const std::optional<Candidate>& other) {
  const std::string server = flags.value("server").value_or("redis-server");
  const bool of_service = replay.of_service && !other;
  const RecipeSource commands = commands_of(replay, flags, of_service);
  if (!other && !of_service) {
    print_line(replay.adapter
                   ? printable(fmt::format("This runs `{}` in the folder {}, as its files are today.",
                                           replay.adapter->adapter, replay.adapter->file.string()))
                   : "This runs the recipe and scripts that the file holds; --recipe tries today's.",
               report::Color::dim);
  }
  Candidate candidate = other ? *other : of_service ? Candidate{commands} : recorded_in(replay);
  candidate.source.verify = commands.verify;
  const Attempt made = attempt(replay, candidate, server);
  if (made.spec.server.text() != replay.server) {
    remark(fmt::format("This was recorded on {}, and is replayed on {}.", replay.server,
                       made.spec.server.text()));
  }
  tell_of_adapter(replay, made.spec.plan);
  if (other) tell_difference(replay, made, server);
  for (const std::string& decision : search::unused_decisions(replay.decisions, made.result))
    remark("No longer applies: " + decision + ".");
  return tell_outcome(replay, made,
                      !other && !flags.has("server") && made.spec.server.text() != replay.server,
                      flags.has("verbose"));
}

Exit perform_replay(const Flags& flags) {
  if (flags.operands().size() != 1) throw InputError("name one replay file, as in `lockstep replay FILE`");
  const Replay replay = search::read_replay(flags.operands().front());
  const std::optional<Candidate> other = named_by(flags);
  try {
    return replay_with(flags, replay, other);
  } catch (const scheduler::Unschedulable& why) {
    throw InputError(fmt::format(
        "only sim can replay, and the code under test cannot run there, because it {}", why.what()));
  }
}

}  // namespace

Subcommand replay_command() {
  return {
      .name = "replay",
      .summary = "Run a saved failure again, as it was or against fixed code",
      .operands = "FILE",
      .description =
          R"(Runs a saved failure again and tells its story. Exit status 1 if the violation recurs, 0 if not.)",
      .examples = {{"The failure that `lockstep run demo` found",
                    "replay lockstep-out/replays/demo.lock-get-then-del.lease-exclusion.json"},
                   {"The same decisions, against a fixed recipe",
                    "replay failure.json --recipe ./my-lock.lua"}},
      .flags = {{"recipe", "RECIPE",
                 "make the same decisions against this recipe: a built-in name, a file, or an adapter that "
                 "--scenario names"},
                {"adapter", "COMMAND", "make the same decisions against this adapter"},
                {"scenario", "FILE",
                 "take [service] and [verify] from this scenario, not from the recorded one"},
                {"set", "KEY=VALUE", "change a key of [service] or [verify], as in service.env.FIXED=1",
                 true},
                {"server", "PROGRAM", "the server to start (default: redis-server)"},
                {"verbose", "", "also show the witnesses that fail nothing"}},
      .perform = perform_replay};
}

}  // namespace lockstep::cli
