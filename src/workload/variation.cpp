#include "workload/variation.hpp"

#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "scenario/defaults.hpp"

namespace lockstep {
namespace {

struct Variation {
  Topic topic;  // named after its key
  double chance = 0;
  // Replay files hold places in this list, so it may only grow at its end. Shrinking prefers the first.
  std::vector<std::int64_t> values;
  std::int64_t in_live = 0;  // 0: the default stays
  // Returns the value as a scenario would give it, or nothing if no key does.
  std::string (*apply)(Plan&, std::int64_t) = nullptr;
};

std::string set(std::int64_t& setting, std::int64_t value) { return std::to_string(setting = value); }

std::string add_keys(Plan& plan, std::int64_t count) {
  std::vector<std::string>& keys = plan.settings.rules.keys;
  while (std::ssize(keys) < count)
    keys.push_back(scenario::key_name(plan.key_template, plan.settings.prefix, std::ssize(keys)));
  return std::to_string(keys.size());
}

std::string set_keys_per_call(Plan& plan, std::int64_t count) {
  plan.settings.keys_per_call = static_cast<int>(count);
  add_keys(plan, count + 1);
  return std::to_string(count);
}

std::string set_permits(Plan& plan, std::int64_t permits) {
  plan.settings.rules.permits = static_cast<int>(permits);
  plan.settings.clients = std::max(plan.settings.clients, plan.settings.rules.permits + 2);
  return std::to_string(permits);
}

// Code that is made to forget an order cannot tell its second copy from a new one.
void spare_markers(Plan& plan) {
  for (FaultSpec& spec : plan.faults) {
    if (spec.kind->picks_key) spec.chance = 0;
  }
}

std::string send_duplicates(Plan& plan, std::int64_t percent) {
  spare_markers(plan);
  return fmt::format("{}", plan.settings.duplicate_share = static_cast<double>(percent) / 100);
}

std::string resend_unknown(Plan& plan, std::int64_t /*on*/) {
  spare_markers(plan);
  plan.settings.retry_unknown = true;
  return "true";
}

std::string send_refunds(Plan& plan, std::int64_t percent) {
  return fmt::format("{}", plan.settings.refund_share = static_cast<double>(percent) / 100);
}

std::string limit_users(Plan& plan, std::int64_t orders) {
  if (plan.settings.users == 0) plan.settings.users = 3;
  return set(plan.settings.rules.per_user, orders);
}

std::string set_limit(Plan& plan, std::int64_t limit) {
  Rules& rules = plan.settings.rules;
  rules.burst = std::max(limit, plan.settings.max_cost);
  return set(rules.limit, rules.burst);
}

std::string set_burst(Plan& plan, std::int64_t percent) {
  Rules& rules = plan.settings.rules;
  return set(rules.burst, std::max(rules.limit * percent / 100, plan.settings.max_cost));
}

std::string set_max_cost(Plan& plan, std::int64_t cost) {
  return set(plan.settings.max_cost, std::min({cost, plan.settings.rules.limit, plan.settings.rules.burst}));
}

std::string add_clients(Plan& plan, std::int64_t clients) {
  plan.settings.clients = std::max(plan.settings.clients, static_cast<int>(clients));
  return std::to_string(plan.settings.clients);
}

std::string think_slowly(Plan& plan, std::int64_t /*on*/) {
  plan.settings.slow_thinking = true;
  return "";
}

// Workers die at their tasks faster than claims lapse, so that one sweep meets more than a batch of them.
std::string build_backlog(Plan& plan, std::int64_t calls) {
  plan.settings.calls = static_cast<int>(calls);
  plan.settings.think = plan.settings.hold = Duration::zero();
  for (FaultSpec& spec : plan.faults) {
    spec.chance = spec.kind->name == "client-crash" ? 1 : 0;
    spec.at = Site::section;
  }
  return "";
}

std::string leave_one_client(Plan& plan, std::int64_t /*on*/) {
  const int clients = std::exchange(plan.settings.clients, 1);
  if (contains(plan.varied, "calls")) plan.settings.calls = std::min(plan.settings.calls * clients, 2'000);
  return "1";
}

constexpr Topic setting(std::string_view name) { return {name, Nature::setting}; }

// These may change how many calls it takes to use up the supply. The limits divide every round window, so
// that a limiter with a whole interval between calls has no rounding to do.
const std::vector<Variation>& sizes() {
  static const std::vector<Variation> table = {
      {setting("keys"), 0.2, {2, 3}, 2, add_keys},
      {setting("keys_per_call"), 0.2, {2, 3}, 2, set_keys_per_call},
      {setting("permits"), 0.4, {2, 3}, 2, set_permits},
      {setting("initial"),
       0.6,
       {1, 2, 6, 9, 12, 6, 30, 120},
       0,
       [](Plan& plan, std::int64_t stock) { return set(plan.settings.initial, stock); }},
      {setting("max_quantity"),
       0.3,
       {1, 12, 12, 120},
       0,
       [](Plan& plan, std::int64_t most) { return set(plan.settings.max_quantity, most); }},
      {setting("duplicate_share"), 0.25, {20}, 20, send_duplicates},
      {setting("retry_unknown"), 0.25, {1}, 1, resend_unknown},
      {setting("refund_share"), 0.5, {25}, 25, send_refunds},
      {setting("per_user"), 0.25, {1, 2, 10}, 0, limit_users},
      {setting("limit"), 0.4, {1, 2, 10, 1, 2, 10, 20, 100}, 10, set_limit},
      {setting("burst"), 0.4, {1, 50, 250}, 150, set_burst},
      {setting("max_cost"), 0.4, {2, 3, 12}, 3, set_max_cost},
      {setting("clients"), 0.08, {8, 24}, 0, add_clients},
  };
  return table;
}

const std::vector<Variation>& shapes() {
  static const std::vector<Variation> table = {
      {setting("slow-thinking"), 0.15, {1}, 0, think_slowly},
      {setting("backlog"), 0.02, {15, 100}, 0, build_backlog},
      {setting("one-client"), 0.12, {1}, 0, leave_one_client},
  };
  return table;
}

std::string key_of(std::string_view name, Workload workload) {
  return name == "clients" || name == "one-client" ? "clients"
                                                   : fmt::format("{}.{}", name_of(workload), name);
}

void draw_from(const std::vector<Variation>& table, const Plan& plan, Chooser& chooser,
               std::optional<VariedPlan>& varied) {
  for (const Variation& variation : table) {
    const std::string_view name = variation.topic.name;
    if (!contains(plan.varied, name)) continue;
    const int options = 1 + static_cast<int>(variation.values.size());
    const int choice = chooser.choose({{}, variation.topic, options, variation.chance});
    if (choice == 0) continue;
    if (!varied) varied = {plan};
    const std::string value =
        variation.apply(varied->plan, variation.values.at(static_cast<std::size_t>(choice) - 1));
    varied->names.emplace_back(name);
    if (!value.empty())
      varied->settings.push_back(key_of(name, plan.settings.rules.workload) + " = " + value);
  }
}

}  // namespace

std::optional<VariedPlan> draw_settings(const Plan& plan, Chooser& chooser) {
  std::optional<VariedPlan> varied;
  draw_from(sizes(), plan, chooser, varied);
  if (varied && contains(plan.varied, "calls")) {
    Settings& settings = varied->plan.settings;
    // Many clients are there to meet, which a few turns each are enough for.
    settings.calls = settings.clients >= 8 && contains(varied->names, "clients")
                         ? std::max(3, plan.settings.calls * plan.settings.clients * 2 / settings.clients)
                         : scenario::default_calls(settings);
  }
  draw_from(shapes(), plan, chooser, varied);
  return varied;
}

void choose_live_settings(Plan& plan) {
  Settings& settings = plan.settings;
  for (const Variation& variation : sizes()) {
    if (variation.in_live != 0 && contains(plan.varied, variation.topic.name))
      variation.apply(plan, variation.in_live);
  }
  const bool stock = contains(plan.varied, "initial");
  const bool quantities = contains(plan.varied, "max_quantity");
  for (const StockSizes sizes :
       {StockSizes{1, 1}, StockSizes{12, 12}, StockSizes{120, 120}, StockSizes{120, 12}}) {
    if (!stock && !quantities) break;
    settings.later_rounds.push_back(
        {stock ? sizes.initial : settings.initial, quantities ? sizes.max_quantity : settings.max_quantity});
  }
  plan.varied.clear();
}

}  // namespace lockstep
