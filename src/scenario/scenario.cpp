#include "scenario/scenario.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "scenario/expect.hpp"
#include "scenario/layout.hpp"
#include "scenario/library.hpp"
#include "scenario/policy.hpp"
#include "scenario/recipes.hpp"
#include "scenario/selector.hpp"
#include "scenario/servers_table.hpp"
#include "scenario/service_table.hpp"
#include "scenario/value.hpp"
#include "scenario/verify_table.hpp"
#include "scenario/workload_key.hpp"
#include "scenario/written.hpp"

namespace lockstep::scenario {
namespace {

namespace fs = std::filesystem;

std::string scenario_name(const fs::path& file) {
  fs::path inside = identity_of(file).lexically_relative(identity_of(built_in_root() / "scenarios"));
  const bool built_in = !inside.empty() && *inside.begin() != "..";
  return printable(built_in ? inside.replace_extension().string() : file.stem().string());
}

// By name, or by a key that only a load test has.
bool asks_for_live(const Value& root) {
  const Value* mode = root.find("mode");
  const Value* gates = root.find("gates");
  return (mode != nullptr && mode->choice<Mode>("mode") == Mode::live) || root.find("rate") != nullptr ||
         root.find("warmup") != nullptr ||
         (gates != nullptr &&
          (gates->find("latency") != nullptr || gates->find("min_throughput") != nullptr));
}

std::vector<std::string> notices_of_idle_flags(const Value& root, Mode mode, bool needs_sim) {
  std::vector<std::string> notices;
  for (const Value& member : root.members()) {
    if (mode == Mode::sim && member.from_flag &&
        contains(name_list("rate", "warmup", "min_iterations"), member.key))
      notices.push_back(member.where + " has no effect in sim mode" + (needs_sim ? "" : "; add --mode live"));
    const bool idle = mode == Mode::live && (member.key == "trials" || member.key == "calls");
    if (!idle || !member.from_flag) continue;
    notices.push_back(member.where +
                      " has no effect in live mode, where --duration sets the length of a run");
  }
  return notices;
}

// A file's `duration` is for `live` and its `trials` for a plain search, so only flags count here.
void read_search_flags(const Value& root, const Overrides& overrides, Written& written) {
  constexpr int deepest = 20;
  Plan& plan = written.plan;
  if (overrides.exhaustive) {
    const auto depth = parse_integer(*overrides.exhaustive);
    if (!depth || *depth < 0 || *depth > deepest) {
      throw InputError(
          fmt::format("--exhaustive {}: give the most unusual decisions in a trial, from 0 to {}",
                      *overrides.exhaustive, deepest));
    }
    if (plan.settings.mode == Mode::live) {
      const bool could_be_sim = !overrides.live_by_default && !plan.sweep && has_simulable_topology(root) &&
                                std::ranges::none_of(plan.faults, [](const FaultSpec& spec) {
                                  return spec.by_name && spec.kind->live_only;
                                });
      throw InputError(
          fmt::format("--exhaustive needs repeatable trials; {}",
                      could_be_sim ? "use --mode sim" : "this run needs real time, so leave it out"));
    }
    plan.exhaustive = static_cast<int>(*depth);
  }
  if (plan.settings.mode == Mode::sim && root.has_from_flag("duration"))
    plan.time_budget = plan.settings.duration;
  if ((plan.exhaustive || plan.time_budget) && !root.has_from_flag("trials")) written.trials.reset();
}

std::vector<fs::path> read_regressions(const Value& root, const fs::path& folder) {
  std::vector<fs::path> files;
  for (const Value& item : root.items_of("regressions")) {
    files.push_back(file_named(item.text(), item, folder));
    if (!is_file(files.back())) item.refuse("there is no replay file " + files.back().string());
  }
  return files;
}

// [options] takes any name, so a `faults` added at the end of a file would vanish there unnoticed.
std::vector<std::string> notices_of_stray_options(const Value& root, const Workload& workload) {
  std::vector<std::string> notices;
  const Value* options = root.find("options");
  if (options == nullptr) return notices;
  const auto notice = [&](std::string_view key, std::string_view place) {
    const Value* option = options->find(key);
    if (option == nullptr || option->from_flag) return;
    notices.push_back(printable(
        fmt::format("{}: \"{}\" is below [options], so only the recipe sees it; the scenario's own goes {}",
                    option->where, key, place)));
  };
  for (const std::string_view key : name_list("faults", "require", "clients", "trials", "calls")) {
    if (root.find(key) == nullptr) notice(key, "above the first [table]");
  }
  // The others are told to the recipe, which may well have an option of the same name.
  for (const ParameterSpec& spec : workload.schema->parameters) {
    const bool decides_calls =
        std::holds_alternative<bool>(spec.fallback) || std::holds_alternative<double>(spec.fallback);
    if (spec.in_scenario && decides_calls) notice(spec.name, "in the workload's table");
  }
  notice("keys_per_call", "in the workload's table");
  return notices;
}

std::vector<std::string> open_keys(const Value& root, const Written& written) {
  std::vector<std::string> open = keys_of(*written.workload);
  std::erase_if(open, [&](const std::string& key) {
    const Value* value = written.table.find(key);
    return value != nullptr && (value->from_flag || !contains(written.also_varied, key));
  });
  for (const std::string_view key : name_list("clients", "calls", "think", "min_injections")) {
    if (root.find(key) == nullptr) open.emplace_back(key);
  }
  return open;
}

// A replay must not depend on files that happen to lie on this machine.
void refuse_profiles(const Value& list) {
  for (const Value& item : list.items()) {
    if (item.is_table() || !trimmed(item.text()).ends_with(".toml")) continue;
    item.refuse("a resolved scenario names no profile, but this one names {}", item.text());
  }
}

}  // namespace

struct Scenario::Parsed {
  Parsed(const Value& root, const Workload& workload, const fs::path& folder, bool may_have_service)
      : written(read_written(root, workload)), workload_key(root.needed("workload")) {
    written.may_have_service = may_have_service;
    written.plan.policy = read_policy(root, *written.workload, folder);
    if (const Value* list = root.find("faults")) {
      written.plan.faults = read_faults(*list, {written.workload, client_count(written), &written}, folder);
      add_replicas_for_failover(written);
    }
  }

  Written written;
  Value workload_key;
  std::vector<RecipeSource> recipes;
  std::vector<fs::path> regressions;
  std::vector<Expectation> expectations;
  std::vector<std::string> notices;
};

Scenario Scenario::load(const fs::path& file, const Overrides& overrides,
                        const std::function<void(Value&, const Workload&)>& reshape) {
  const fs::path folder = file.parent_path();
  Value root = read_toml(file);
  // The file's [expect] may speak of recipes that a flag replaces.
  Value::List mentioned = root.items_of("recipes");
  const auto file_expect = root.take("expect");
  apply_overrides(root, overrides);
  if (const Value* service = root.find("service"))
    mentioned.emplace_back(root.child("recipes")).put(*service);
  pick_named_entries(root, mentioned, folder);
  list_service(root);
  const Workload& workload = read_workload(root, folder);
  const bool needs_sim = overrides.exhaustive || overrides.sharded;
  const bool live_asked = reshape || asks_for_live(root);
  if (reshape) {
    reshape(root, workload);
  } else {
    go_live_if_needed(root, needs_sim);
  }
  if (root.has_from_flag("recipes"))
    std::ranges::move(root.items_of("recipes"), std::back_inserter(mentioned));

  if (overrides.live_by_default) refuse_faults_of_own_servers(root);
  auto parsed = std::make_shared<Parsed>(root, workload, folder, has_service(root));
  Plan& plan = parsed->written.plan;
  plan.scenario = scenario_name(file);
  plan.scenario_file = {file};
  std::ranges::copy_if(overrides.sets, std::back_inserter(plan.scenario_file.sets), changes_commands);
  plan.open = open_keys(root, parsed->written);
  if (!live_asked) plan.open.emplace_back("mode");
  parsed->recipes = read_recipes(root, workload, folder);
  read_servers(root, folder, parsed->recipes);
  read_verify(root, folder, parsed->recipes);
  parsed->regressions = read_regressions(root, folder);
  if (const Value* gates = root.find("gates")) plan.thresholds = read_gates(*gates, workload);
  read_search_flags(root, overrides, parsed->written);
  parsed->notices = notices_of_idle_flags(root, plan.settings.mode, needs_sim);
  std::ranges::move(notices_of_stray_options(root, workload), std::back_inserter(parsed->notices));

  if (file_expect) parsed->expectations = read_expect(*file_expect, mentioned, workload, folder);
  if (const auto flags = flags_against_expect(overrides); !flags.empty() && !parsed->expectations.empty()) {
    parsed->expectations.clear();
    parsed->notices.push_back(
        fmt::format("[expect] of {} is switched off by {}", plan.scenario, listed(flags)));
  }
  if (const Value* set_expect = root.find("expect")) {
    parsed->expectations = read_expect(*set_expect, root.items_of("recipes"), workload, folder);
  }

  Scenario loaded;
  loaded.parsed_ = std::move(parsed);
  loaded.needs_sim_ = needs_sim;
  if (loaded.mode() == Mode::sim && !reshape && !needs_sim && !insists_on_sim(root)) {
    Overrides live = overrides;
    live.mode = name_of(Mode::live);
    loaded.in_real_time_ = [file, live] {
      Scenario fallen_back = load(file, live);
      auto unasked = std::make_shared<Parsed>(*fallen_back.parsed_);
      unasked->written.plan.open.emplace_back("mode");
      fallen_back.parsed_ = std::move(unasked);
      return fallen_back;
    };
  }
  return loaded;
}

Scenario Scenario::from_resolved_json(const std::string& json, const std::string& origin,
                                      const Workload* today) {
  Value root = parse_json(json, origin);
  const Value told = root.needed("origin");
  root.take("origin");
  told.allow_only({"scenario", "named_checks", "named_faults", "varied"});
  if (root.find("expect") != nullptr) root.refuse("a resolved scenario has no [expect]");
  const Value::List recipes = root.items_of("recipes");
  if (recipes.size() != 1) root.refuse("a resolved scenario has exactly one recipe");
  refuse_profiles(root.needed("faults"));
  for (const Value& entry : root.needed("tolerate").members()) refuse_profiles(entry);

  const Workload* workload = held_workload(root);
  if (workload == nullptr)
    workload = all_workloads().at(root.needed("workload").choice("workload", workload_names()));
  if (today != nullptr && today->name() == workload->name()) workload = today;

  auto parsed = std::make_shared<Parsed>(root, *workload, fs::path(), true);
  Plan& plan = parsed->written.plan;
  plan.scenario = printable(told.needed("scenario").text());
  parsed->recipes = {{.name = recipes.front().text()}};
  plan.policy.named = read_checks(told.needed("named_checks"), *parsed->written.workload);
  for (FaultSpec& spec : plan.faults) spec.by_name = false;
  for (const Value& index : told.needed("named_faults").items()) {
    plan.faults.at(static_cast<std::size_t>(index.integer(0, std::ssize(plan.faults) - 1))).by_name = true;
  }

  for (const Value& name : told.items_of("varied")) plan.varied.push_back(name.text());

  Scenario restored;
  restored.parsed_ = std::move(parsed);
  return restored;
}

const std::string& Scenario::name() const { return parsed_->written.plan.scenario; }
const Workload& Scenario::workload() const { return *parsed_->written.workload; }
Mode Scenario::mode() const { return parsed_->written.plan.settings.mode; }
const std::vector<RecipeSource>& Scenario::recipes() const { return parsed_->recipes; }
const std::vector<FaultSpec>& Scenario::faults() const { return parsed_->written.plan.faults; }
const std::vector<fs::path>& Scenario::regressions() const { return parsed_->regressions; }
const std::vector<std::string>& Scenario::notices() const { return parsed_->notices; }

Scenario Scenario::narrowed(std::string name, std::vector<FaultSpec> faults) const {
  auto parsed = std::make_shared<Parsed>(*parsed_);
  parsed->written.plan.scenario = std::move(name);
  parsed->written.plan.faults = std::move(faults);
  Scenario narrow;
  narrow.parsed_ = std::move(parsed);
  return narrow;
}

Scenario Scenario::or_else(Scenario live) const {
  Scenario both = *this;
  both.in_real_time_ = [live = std::move(live)] { return live; };
  return both;
}

Plan Scenario::make_plan(const RecipeSource& recipe, const RecipeTraits& traits,
                         const redis::ServerInfo& server, bool draft) const {
  const Written& written = parsed_->written;
  if (traits.workload != written.workload) {
    parsed_->workload_key.refuse(
        "this scenario's workload is {0}, but {1} is a {2} recipe; run it under a scenario with "
        "workload = \"{2}\", or choose a {0} recipe",
        written.workload->name(), recipe.name, traits.workload->name());
  }
  Plan plan = written.plan;
  plan.recipe = recipe.name;
  plan.traits = traits;
  plan.verify = recipe.verify;
  if (const Expectation* expectation = expectation_for(parsed_->expectations, recipe, server)) {
    plan.expected = expectation->violates;
    for (const std::string& check : expectation->violates) plan.policy.sources[check] = expectation->place;
  }
  plan.trials = trial_count(written, recipe);
  plan.default_trials = !written.trials && !plan.time_budget;

  std::vector<std::string>& required = plan.policy.required;
  if (plan.expected) required.insert(required.end(), plan.expected->begin(), plan.expected->end());
  // Whatever `require` says, what the recipe's own invariant finds is never a pass.
  if (traits.has(Op::verify) || recipe.verify) required.emplace_back("verify");
  required = in_report_order(required);
  if (plan.policy.refusals_tolerated_by_default && plan.expected && contains(*plan.expected, refusals_check))
    plan.policy.tolerate.erase(std::string(refusals_check));
  fill_in_settings(written, plan, draft);
  fit_to_service(plan, recipe);
  if (!recipe.adapter.empty()) fit_to_adapter(plan, recipe, traits);
  return plan;
}

Plan Scenario::draft(const RecipeSource& adapter) const {
  return make_plan(adapter, {.workload = parsed_->written.workload}, {}, true);
}

}  // namespace lockstep::scenario
