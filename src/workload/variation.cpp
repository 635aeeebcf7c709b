#include "workload/variation.hpp"

#include <utility>

#include <fmt/format.h>

#include "workload/workload.hpp"

namespace lockstep::inline workload {

namespace {

std::string add_keys(Plan& plan, std::int64_t count) {
  std::vector<std::string>& keys = plan.settings.rules.keys;
  while (std::ssize(keys) < count)
    keys.push_back(key_name(plan.key_template, plan.settings.prefix, std::ssize(keys)));
  return std::to_string(keys.size());
}

std::string set_keys_per_call(Plan& plan, std::int64_t count) {
  plan.settings.keys_per_call = static_cast<int>(count);
  add_keys(plan, count + 1);
  return std::to_string(count);
}

std::string add_clients(Plan& plan, std::int64_t clients) {
  plan.settings.clients = std::max(plan.settings.clients, static_cast<int>(clients));
  return std::to_string(plan.settings.clients);
}

std::string leave_one_client(Plan& plan, std::int64_t /*on*/) {
  const int clients = std::exchange(plan.settings.clients, 1);
  if (contains(plan.varied, "calls")) plan.settings.calls = std::min(plan.settings.calls * clients, 2'000);
  return "1";
}

std::vector<const Variation*> shapes_of(const Workload& workload) {
  static const Variation one_client{"one-client", 0.12, {1}, 0, leave_one_client};
  std::vector<const Variation*> all;
  for (const Variation& own : workload.shapes) all.push_back(&own);
  all.push_back(&one_client);
  return all;
}

void draw_from(const std::vector<const Variation*>& table, const Plan& plan, Chooser& chooser,
               std::optional<VariedPlan>& varied) {
  for (const Variation* variation : table) {
    const std::string_view name = variation->name;
    if (!contains(plan.varied, name)) continue;
    const int options = 1 + static_cast<int>(variation->values.size());
    const Topic topic{name, Nature::setting};
    const int choice = chooser.choose({{}, topic, options, variation->chance});
    if (choice == 0) continue;
    if (!varied) varied = {plan};
    const std::string value =
        variation->apply(varied->plan, variation->values.at(static_cast<std::size_t>(choice) - 1));
    varied->names.emplace_back(name);
    if (value.empty()) continue;
    varied->settings.push_back(name == "clients" || name == "one-client"
                                   ? "clients = " + value
                                   : fmt::format("{}.{} = {}", plan.workload().name(), name, value));
  }
}

}  // namespace

std::vector<const Variation*> sizes_of(const Workload& workload) {
  static const Variation keys{"keys", 0.2, {2, 3}, 2, add_keys, true};
  static const Variation keys_per_call{"keys_per_call", 0.2, {2, 3}, 2, set_keys_per_call, true};
  static const Variation clients{"clients", 0.08, {8, 24}, 0, add_clients};
  std::vector<const Variation*> all = {&keys};
  if (contains(workload.shared_keys, keys_per_call.name)) all.push_back(&keys_per_call);
  for (const Variation& own : workload.sizes) all.push_back(&own);
  all.push_back(&clients);
  return all;
}

void VariedSettings::choose() {
  const Workload& workload = plan.workload();
  if (can_add_keys() && ((workload.keys_always_vary && !plan.adapter) || reads("key", "several keys")))
    add("keys");
  workload.choose_variations(*this);
  add_if_open("clients");
  add_if_open("calls");
  add("one-client");
}

bool VariedSettings::reads(std::string_view field, std::string_view otherwise_untested) {
  const auto has = [&](std::string_view name) { return usage.reads.contains(name); };
  const bool in_items = field == "key" || field == "quantity";
  if (has(field) || (in_items && has("items")) || (field == "key" && has("keys"))) return true;
  leave_untested(otherwise_untested, field);
  return false;
}

void VariedSettings::leave_untested(std::string_view what, std::string_view field) {
  std::string why = fmt::format("the recipe never reads `{}`", field);
  if (usage.reads_all) {
    why = fmt::format("the recipe reads `{}` only with all other fields", field);
  } else if (plan.adapter) {
    for (const Argument& argument : plan.settings.rules.schema->ops.front()->arguments) {
      if (argument.name == field) field = argument.adapter_name;
    }
    why = plan.traits.is_service ? fmt::format("no request has {{{}}}", field == "key" ? "n" : field)
                                 : fmt::format("the adapter's `reads` has no `{}`", field);
  }
  plan.not_tested.push_back(fmt::format("{}: {}", what, why));
}

std::optional<VariedPlan> draw_settings(const Plan& plan, Chooser& chooser) {
  std::optional<VariedPlan> varied;
  draw_from(sizes_of(plan.workload()), plan, chooser, varied);
  if (varied && contains(plan.varied, "calls")) {
    Settings& settings = varied->plan.settings;
    // Many clients are there to meet, and a few iterations each are enough for that.
    settings.calls = settings.clients >= 8 && contains(varied->names, "clients")
                         ? std::max(3, plan.settings.calls * plan.settings.clients * 2 / settings.clients)
                         : default_calls(settings);
  }
  draw_from(shapes_of(plan.workload()), plan, chooser, varied);
  return varied;
}

void choose_live_settings(Plan& plan) {
  for (const Variation* variation : sizes_of(plan.workload())) {
    if (variation->in_live != 0 && contains(plan.varied, variation->name))
      variation->apply(plan, variation->in_live);
  }
  plan.varied.clear();
}

}  // namespace lockstep::inline workload
