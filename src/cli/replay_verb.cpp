#include <fmt/format.h>
#include <unistd.h>

#include "base/text.hpp"
#include "cli/flags.hpp"
#include "report/terminal.hpp"
#include "run/difference.hpp"
#include "run/replay_file.hpp"
#include "run/witnesses.hpp"
#include "scenario/library.hpp"

namespace lockstep {
namespace {

constexpr std::string_view replay_description =
    R"(Plays a saved failure again and tells its story. Exit status 1 if the violation recurs, 0 if not.)";

struct Attempt {
  Assignment assignment;
  Played played;
};

Attempt attempt(const Replay& replay, const std::string& recipe_name, RecipeFiles files,
                const std::string& server) {
  const RecipeTraits traits = LuaRecipe(files).traits();
  Assignment assignment{plan_of(replay, recipe_name, traits), std::move(files), server};
  inspect_server(assignment, traits);
  if (!assignment.missing_commands.empty()) {
    throw EnvironmentError(fmt::format("{} has no {}, which the recipe needs; pass a newer one with --server",
                                       assignment.server.text(), listed(assignment.missing_commands)));
  }
  Scripted chooser(replay.decisions);
  Played played = Player(assignment).play(replay.trial, chooser);
  return {std::move(assignment), std::move(played)};
}

Exit tell_outcome(const Replay& replay, const Attempt& made, bool wrong_server, const Pen& pen) {
  const Plan& plan = made.assignment.plan;
  bool recurs = false;
  bool fails_otherwise = false;
  for (const Findings& findings : made.played.findings) {
    const std::string name(findings.kind->name);
    const CheckReport check{.name = name,
                            .required = contains(plan.policy.required, name),
                            .violations = findings.violations,
                            .tolerated = findings.tolerated};
    const bool same =
        name == replay.check && (findings.unexcused() || (replay.tolerated && findings.violations > 0));
    if (!same && !check.decisive()) continue;
    CheckReport told = check;
    told.witness = witness_of(made.played, name, true);
    print(witness_text(plan.recipe, told, pen) + "\n");
    (same ? recurs : fails_otherwise) = true;
  }
  const auto conclude = [&](Exit exit, const Cell& word, std::string_view rest) {
    print(pen(word.text, word.ink) + pen(fmt::format("  The violation of {} {}.", replay.check, rest)) +
          "\n");
    return exit;
  };
  if (recurs) return conclude(Exit::violation, {"FAIL", Ink::red}, "recurs");
  if (fails_otherwise)
    return conclude(Exit::violation, {"FAIL", Ink::red}, "does not recur, but another check fails");
  const Findings* findings = made.played.findings_of(replay.check);
  if (made.played.tally.calls(Outcome::ok) == 0 || findings == nullptr || findings->conclusion.unjudged ||
      findings->conclusion.result == Result::skipped) {
    return conclude(Exit::inconclusive, {"INCONCLUSIVE", Ink::yellow},
                    "does not recur, but no call succeeded, or the check could not judge them");
  }
  if (wrong_server) {
    return conclude(Exit::inconclusive, {"INCONCLUSIVE", Ink::yellow},
                    "does not recur here; pass the recorded server with --server");
  }
  return conclude(Exit::pass, {"PASS", Ink::green},
                  "does not recur. This was one trial: `lockstep run` searches for others");
}

Exit perform_replay(const Flags& flags) {
  if (flags.operands().size() != 1) throw InputError("name one replay file, as in `lockstep replay FILE`");
  const Replay replay = read_replay(flags.operands().front());
  const std::string server = flags.value("server").value_or("redis-server");
  const auto other = flags.value("recipe");
  const Attempt made = attempt(replay, other.value_or(""),
                               other ? RecipeFiles::read(find_recipe(*other)) : replay.recipe, server);

  const Pen pen = Pen::for_descriptor(STDOUT_FILENO);
  const auto remark = [&](const std::string& text) { print(pen(text, Ink::yellow) + "\n"); };
  if (made.assignment.server.text() != replay.server) {
    remark(fmt::format("This was recorded on {}, and is replayed on {}.", replay.server,
                       made.assignment.server.text()));
  }
  if (other) {
    const auto difference = first_difference(attempt(replay, "", replay.recipe, server).played, "as recorded",
                                             made.played, "now");
    remark(difference ? "With this recipe, " + *difference
                      : "Its scripts aside, this recipe sends the commands that were recorded, and gets the "
                        "same replies.");
  }
  if (!other)
    print(pen("This plays the recipe and scripts that the file holds; --recipe tries today's.", Ink::dim) +
          "\n");
  for (const std::string& decision : unused_decisions(replay.decisions, made.played))
    remark("No longer applies: " + decision + ".");
  return tell_outcome(replay, made,
                      !other && !flags.has("server") && made.assignment.server.text() != replay.server, pen);
}

}  // namespace

Verb replay_verb() {
  return {.name = "replay",
          .summary = "Run a saved failure again, as it was or against mended code",
          .operands = "FILE",
          .description = replay_description,
          .examples = {{"The failure that `lockstep run demo` found",
                        "replay lockstep-out/replays/demo.lock-get-then-del.lease-exclusion.json"},
                       {"The same decisions, against a mended recipe",
                        "replay failure.json --recipe ./my-lock.lua"}},
          .flags = {{"recipe", "RECIPE",
                     "make the same decisions against this recipe: a built-in name or a file"},
                    {"server", "PROGRAM", "the server to start (default: redis-server)"}},
          .perform = perform_replay};
}

}  // namespace lockstep
