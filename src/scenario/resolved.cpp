#include <nlohmann/json.hpp>

#include "base/time.hpp"
#include "scenario/scenario.hpp"
#include "workload/workload.hpp"

namespace lockstep::scenario {
namespace {

using Json = nlohmann::json;

Json json_of(const auto& plain) { return plain; }
Json json_of(std::monostate /*absent*/) { return Json::object(); }
Json json_of(Duration duration) { return write_duration(duration); }
Json json_of(Site site) { return name_of(site); }
Json json_of(const FaultSpec& spec);
Json json_of(const Option& option);
Json json_of(const RateStep& step);

template <typename Item>
Json json_of(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(json_of(item));
  return list;
}

void put(Json& table, std::string_view key, const auto& setting) {
  table[std::string(key)] = json_of(setting);
}

template <typename Setting>
void put(Json& table, std::string_view key, const std::optional<Setting>& setting) {
  if (setting) put(table, key, *setting);
}

Json json_of(const Option::Table& options) {
  Json table = Json::object();
  for (std::size_t i = 0; i < options.names.size(); ++i) put(table, options.names[i], options.values.at(i));
  return table;
}

Json json_of(const Option& option) {
  return std::visit([](const auto& inner) { return json_of(inner); }, option.value);
}

Json json_of(const FaultSpec& spec) {
  Json selector;
  put(selector, "name", spec.kind->name);
  put(selector, "at", spec.at);
  put(selector, "command", spec.command);
  put(selector, "key", spec.key);
  put(selector, "client", spec.client);
  put(selector, "nth", spec.nth);
  put(selector, "chance", spec.chance);
  put(selector, "duration", spec.duration);
  put(selector, "max_ttl", spec.max_ttl);
  put(selector, "how", spec.how);
  if (!spec.nodes.empty()) put(selector, "nodes", spec.nodes);
  return selector.size() == 1 ? json_of(spec.kind->name) : selector;
}

Json json_of(const RateStep& step) {
  return {{"rate", step.iterations_per_s}, {"duration", json_of(step.length)}};
}

void put_key_choice(Json& table, const KeyChoice& choice) {
  if (choice.shape == KeyChoice::Shape::uniform) return;
  put(table, "key_choice", name_of(choice.shape));
  if (choice.shape == KeyChoice::Shape::zipf) {
    put(table, "zipf_exponent", choice.exponent);
  } else {
    put(table, "hot_keys", choice.hot_keys);
    put(table, "hot_share", choice.hot_share);
  }
}

void put_parameters(Json& table, const Rules& rules) {
  for (const ParameterSpec& spec : rules.schema->parameters) {
    const ParameterValue& value = rules.parameters[spec];
    const bool only_if_given = spec.no_default || !spec.replaces.empty();
    if (!spec.in_scenario || (only_if_given && !rules.parameters.has(spec))) continue;
    if (spec.choices.empty()) {
      put(table, spec.name, std::visit([](const auto& plain) { return json_of(plain); }, value));
    } else {
      put(table, spec.name, spec.choices.at(static_cast<std::size_t>(std::get<std::int64_t>(value))));
    }
    table.erase(std::string(spec.replaces));
  }
}

Json workload_table(const Plan& plan) {
  const Settings& settings = plan.settings;
  const Rules& rules = settings.rules;
  Json table;
  put(table, "key", plan.key_template);
  put(table, "keys", rules.keys.size());
  put_key_choice(table, settings.key_choice);
  put(table, "ttl", rules.ttl);
  if (rules.lease > Duration()) put(table, "lease", rules.lease);
  put(table, "hold", settings.hold);
  const auto shares = [&](std::string_view key) { return contains(plan.workload().shared_keys, key); };
  if (shares("keys_per_call")) put(table, "keys_per_call", settings.keys_per_call);
  if (shares("wait")) put(table, "wait", rules.wait);
  if (shares("grant_within")) put(table, "grant_within", rules.grant_within);
  put_parameters(table, rules);
  return table;
}

// What a scenario file tells by its name, or by leaving things to defaults and profiles.
Json origin_table(const Plan& plan) {
  std::vector<std::size_t> by_name;
  for (std::size_t i = 0; i < plan.faults.size(); ++i) {
    if (plan.faults[i].by_name) by_name.push_back(i);
  }
  Json table;
  put(table, "scenario", plan.scenario);
  put(table, "named_checks", plan.policy.named);
  put(table, "named_faults", by_name);
  if (!plan.varied.empty()) put(table, "varied", plan.varied);
  return table;
}

}  // namespace

std::string resolved_json(const Plan& plan) {
  const Settings& settings = plan.settings;
  Json tolerate = Json::object();
  for (const auto& [check, faults] : plan.policy.tolerate) put(tolerate, check, faults);

  Json root;
  put(root, "origin", origin_table(plan));
  put(root, "workload", plan.workload().name());
  if (const auto& file = plan.workload().file)
    root["workload"] = {{"file", file->stored_name()}, {"text", file->text}};
  put(root, "recipes", std::vector{plan.recipe});
  put(root, "faults", plan.faults);
  put(root, "require", plan.policy.required);
  put(root, "tolerate", tolerate);
  put(root, "mode", name_of(settings.mode));
  put(root, "topology", name_of(settings.layout.topology));
  if (settings.layout.nodes > 1) put(root, "nodes", settings.layout.nodes);
  put(root, "seed", static_cast<std::int64_t>(plan.seed));
  put(root, "trials", plan.trials);
  put(root, "clients", settings.clients);
  if (settings.clients_per_process > 1) put(root, "clients_per_process", settings.clients_per_process);
  if (plan.sweep) put(root, "sweep", true);
  put(root, "calls", settings.calls);
  put(root, "duration", settings.duration - settings.warmup);
  if (settings.warmup > Duration()) put(root, "warmup", settings.warmup);
  if (settings.min_iterations > 0) put(root, "min_iterations", settings.min_iterations);
  if (settings.mode == Mode::live) put(root, "min_injections", settings.min_injections);
  if (!settings.rate.empty()) put(root, "rate", settings.rate);
  put(root, "think", settings.think);
  put(root, "timeout", settings.timeout);
  put(root, "settle", settings.settle);
  put(root, "prefix", settings.prefix);
  put(root, "options", settings.options);
  put(root, plan.workload().name(), workload_table(plan));
  // The keys come sorted. A recipe is named after its file, and a file's name need not be UTF-8.
  return root.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace lockstep::scenario
