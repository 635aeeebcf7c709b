#pragma once

#include <functional>

#include "runtime/core/chooser.hpp"
#include "workload/usage.hpp"

namespace lockstep::inline workload {

// A setting that a trial may draw. That is a decision like any other, so it replays, and shrinks to its
// default.
struct Variation {
  std::string_view name;  // its key, if it has one
  double chance = 0;
  // Replay files hold places in this list, so it may only grow at its end. Shrinking prefers the first.
  std::vector<std::int64_t> values;
  std::int64_t in_live = 0;  // 0: the default stays
  // Returns the value as a scenario would give it, or nothing if no key does.
  std::function<std::string(Plan&, std::int64_t)> apply;
  bool on_request = false;  // `vary` may name it, to have it drawn although the scenario sets it
};

// For Variation::apply.
template <const auto& parameter>
std::string set_parameter(Plan& plan, std::int64_t value) {
  plan.settings.rules.parameters.set(parameter, value);
  return std::to_string(value);
}

// The sizes of all workloads around this one's.
std::vector<const Variation*> sizes_of(const Workload& workload);

// Decides which settings are drawn, and says why the others are not.
class VariedSettings {
 public:
  VariedSettings(Plan& its_plan, const Usage& its_usage) : plan(its_plan), usage(its_usage) {}

  void choose();

  [[nodiscard]] bool open(std::string_view key) const { return plan.is_open(key); }
  [[nodiscard]] bool can_add_keys() const {
    return open("keys") && plan.key_template.find("{n}") != std::string::npos;
  }
  void add(std::string_view name) { plan.varied.emplace_back(name); }
  void add_if_open(std::string_view key) {
    if (open(key)) add(key);
  }
  // Whether the code under test follows that field of its argument. If not, the plan says what goes untested.
  bool reads(std::string_view field, std::string_view otherwise_untested);
  void leave_untested(std::string_view what, std::string_view field);

  Plan& plan;
  const Usage& usage;
};

struct VariedPlan {
  Plan plan;
  std::vector<std::string> names;     // of `Plan::varied`: those that differ from their defaults
  std::vector<std::string> settings;  // as "WORKLOAD.keys = 3"
};

// Nothing if the trial has the plan's own settings.
std::optional<VariedPlan> draw_settings(const Plan& plan, Chooser& chooser);

// The one trial of `live` cannot draw, so it gets the values that show the most.
void choose_live_settings(Plan& plan);

}  // namespace lockstep::inline workload
