#include "base/durations.hpp"
#include "scenario/scenario.hpp"
#include "scenario/value.hpp"
#include "workload/workload.hpp"

namespace lockstep::scenario {
namespace {

Value value_of(Value value) { return value; }
Value value_of(std::monostate /*absent*/) { return {}; }
Value value_of(bool boolean) { return {.data = boolean}; }
Value value_of(std::int64_t integer) { return {.data = integer}; }
Value value_of(int integer) { return {.data = std::int64_t{integer}}; }
Value value_of(double real) { return {.data = real}; }
Value value_of(std::string_view text) { return {.data = std::string(text)}; }
Value value_of(Duration duration) { return {.data = write_duration(duration)}; }
Value value_of(Site site) { return value_of(name_of(site)); }
Value value_of(const FaultSpec& spec);
Value value_of(const Option& option);
Value value_of(const RateStep& step);

template <typename Item>
Value value_of(const std::vector<Item>& items) {
  Value::List list;
  for (const Item& item : items) list.push_back(value_of(item));
  return {.data = std::move(list)};
}

template <typename Setting>
void put(Value& table, std::string_view key, const Setting& setting) {
  table.members().emplace_back(value_of(setting)).key = key;
}

template <typename Setting>
void put(Value& table, std::string_view key, const std::optional<Setting>& setting) {
  if (setting) put(table, key, *setting);
}

Value value_of(const Option::Table& options) {
  Value table;
  for (std::size_t i = 0; i < options.names.size(); ++i) put(table, options.names[i], options.values.at(i));
  return table;
}

Value value_of(const Option& option) {
  return std::visit([](const auto& inner) { return value_of(inner); }, option.value);
}

Value value_of(const FaultSpec& spec) {
  Value selector;
  put(selector, "name", spec.kind->name);
  put(selector, "at", spec.at);
  put(selector, "command", spec.command);
  put(selector, "key", spec.key);
  put(selector, "client", spec.client);
  put(selector, "nth", spec.nth);
  put(selector, "chance", spec.chance);
  put(selector, "duration", spec.duration);
  put(selector, "max_ttl", spec.max_ttl);
  if (spec.how) put(selector, "how", std::string_view(*spec.how));
  if (!spec.nodes.empty()) put(selector, "nodes", spec.nodes);
  return selector.members().size() == 1 ? value_of(spec.kind->name) : selector;
}

Value value_of(const RateStep& step) {
  Value table;
  put(table, "rate", step.iterations_per_s);
  put(table, "duration", step.length);
  return table;
}

void put_key_choice(Value& table, const KeyChoice& choice) {
  if (choice.shape == KeyChoice::Shape::uniform) return;
  put(table, "key_choice", name_of(choice.shape));
  if (choice.shape == KeyChoice::Shape::zipf) {
    put(table, "zipf_exponent", choice.exponent);
  } else {
    put(table, "hot_keys", choice.hot_keys);
    put(table, "hot_share", choice.hot_share);
  }
}

void put_parameters(Value& table, const Rules& rules) {
  for (const ParameterSpec& spec : rules.schema->parameters) {
    const ParameterValue& value = rules.parameters[spec];
    if (!spec.in_scenario || (!spec.replaces.empty() && !rules.parameters.has(spec))) continue;
    if (spec.choices.empty()) {
      put(table, spec.name, std::visit([](const auto& plain) { return value_of(plain); }, value));
    } else {
      put(table, spec.name,
          std::string_view(spec.choices.at(static_cast<std::size_t>(std::get<std::int64_t>(value)))));
    }
    table.take(spec.replaces);
  }
}

Value workload_table(const Plan& plan) {
  const Settings& settings = plan.settings;
  const Rules& rules = settings.rules;
  Value table;
  put(table, "key", plan.key_template);
  put(table, "keys", static_cast<std::int64_t>(rules.keys.size()));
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
Value origin_table(const Plan& plan) {
  std::vector<std::int64_t> by_name;
  for (std::size_t i = 0; i < plan.faults.size(); ++i) {
    if (plan.faults[i].by_name) by_name.push_back(static_cast<std::int64_t>(i));
  }
  Value table;
  put(table, "scenario", plan.scenario);
  put(table, "named_checks", plan.policy.named);
  put(table, "named_faults", by_name);
  if (!plan.varied.empty()) put(table, "varied", plan.varied);
  return table;
}

}  // namespace

std::string resolved_json(const Plan& plan) {
  const Settings& settings = plan.settings;
  Value tolerate;
  for (const auto& [check, faults] : plan.policy.tolerate) put(tolerate, check, faults);

  Value root;
  put(root, "origin", origin_table(plan));
  put(root, "workload", plan.workload().name());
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
  return write_json(root);
}

}  // namespace lockstep::scenario
