#include <fmt/format.h>

#include "workloads/limiter/contract.hpp"
#include "workloads/limiter/limiter.hpp"

namespace lockstep::inline workloads::limiter {
namespace {

using namespace std::chrono_literals;

void configure(Plan& plan, Given& /*given*/) {
  Rules& rules = plan.settings.rules;
  Parameters& parameters = rules.parameters;
  if (!parameters.has(window)) parameters.set(window, plan.settings.mode == Mode::sim ? 10s : 100ms);
  if (!parameters.has(burst)) parameters.set(burst, rules[limit]);
  if (!parameters.has(contract)) {
    throw BadParameter(
        "contract", fmt::format("{} does not say what it promises; put contract = \"sliding\" (or \"fixed\", "
                                "\"aligned\", \"bucket\", \"weighted\") in the recipe, or under [limiter]",
                                plan.recipe));
  }
  if (rules[max_cost] > limiter_capacity(rules)) {
    throw BadParameter("max_cost",
                       fmt::format("max_cost is {}, but with a {} of {}, {} could never admit such a call",
                                   rules[max_cost], rules[contract] == Contract::bucket ? "burst" : "limit",
                                   limiter_capacity(rules), plan.recipe));
  }
}

Supply supply(const Rules& rules) {
  const auto most = static_cast<double>(std::max(rules[limit], rules[burst]));
  return {most, 3 * most};
}

// Costs that are easy to find among a script's arguments.
void prepare_dry_run(const Plan& plan, Parameters& parameters) {
  if (!plan.is_open("max_cost")) return;
  if (plan.is_open("limit") && plan.is_open("burst")) {
    parameters.set(limit, 1000);
    parameters.set(burst, 1000);
  }
  parameters.set(max_cost, std::min({std::int64_t{97}, parameters[limit], parameters[burst]}));
}

void choose_variations(VariedSettings& varied) {
  const Rules& rules = varied.plan.settings.rules;
  const std::string other_limits =
      fmt::format("limits other than {} per {}, which limiter.limit and limiter.window set", rules[limit],
                  show_duration(rules[window]));
  if (varied.open("limit") && varied.open("burst") && varied.reads("limit", other_limits))
    varied.add("limit");
  if (rules[contract] == Contract::bucket && varied.open("burst") &&
      varied.reads("burst", "bursts other than the limit"))
    varied.add("burst");
  if (!varied.open("max_cost") || !varied.reads("cost", "costs above 1")) return;
  if (varied.usage.drops_quantity) {
    varied.plan.not_tested.emplace_back(
        "costs above 1: the script names the `cost` that it is given, but never uses it");
  } else {
    varied.add("max_cost");
  }
}

std::string set_limit(Plan& plan, std::int64_t calls) {
  set_parameter<burst>(plan, std::max(calls, plan.settings.rules[max_cost]));
  return set_parameter<limit>(plan, plan.settings.rules[burst]);
}

std::string set_burst(Plan& plan, std::int64_t percent) {
  const Rules& rules = plan.settings.rules;
  return set_parameter<burst>(plan, std::max(rules[limit] * percent / 100, rules[max_cost]));
}

std::string set_max_cost(Plan& plan, std::int64_t cost) {
  const Rules& rules = plan.settings.rules;
  return set_parameter<max_cost>(plan, std::min({cost, rules[limit], rules[burst]}));
}

void add_alternatives(const Plan& plan, std::vector<Alternative>& alternatives) {
  const auto add = [&](const std::string& setting) -> Parameters& {
    return alternatives.emplace_back(Alternative{"--set limiter." + setting, plan})
        .plan.settings.rules.parameters;
  };
  if (plan.is_open("resolution")) add("resolution=1s").set(resolution, 1s);
  for (const std::string& other : all_names<Contract>()) {
    if (other != name_of(plan.settings.rules[contract]))
      add("contract=" + other).set(contract, named<Contract>(other).value());
  }
}

std::string describe(const Rules& rules) {
  return fmt::format("limit {} per {}", rules[limit], show_duration(rules[window]));
}

std::vector<OptionalSetting> optional_settings(const Plan& plan) {
  const Rules& rules = plan.settings.rules;
  return {{{"max_cost"}, "--set limiter.max_cost=1"},
          {{"limit"}, fmt::format("--set limiter.limit={}", rules[limit])},
          {{"burst", "limit"}, fmt::format("--set limiter.burst={}", rules[burst])}};
}

}  // namespace

}  // namespace lockstep::inline workloads::limiter

namespace lockstep::inline workloads {

const Workload& limiter_workload() {
  using namespace limiter;
  static const Workload workload{
      .schema = &schema,
      .argument = "request",
      .driver = make_driver,
      .checks = {.kinds = {rate_bound(), progress([](const Rules&) { return false; }), no_unexplained_error(),
                           no_false_refusal(make_no_false_refusal), verify()},
                 .demand = make_demand,
                 .low_demand = "the requests never asked for more than the limit; "
                               "lower limiter.limit, limiter.keys or think, or raise clients or calls"},
      .rate_advice = "limit and window set a limiter's rate",
      .under_load = {.supply_keys = {"limit", "burst"},
                     .call_size_keys = {"max_cost"},
                     .refusals_count = true,
                     .describe = describe},
      .configure = configure,
      .supply = supply,
      .prepare_dry_run = prepare_dry_run,
      .keys_always_vary = true,
      .choose_variations = choose_variations,
      // The limits divide every round window, so that a limiter with a whole interval between calls has no
      // rounding to do.
      .sizes = {{"limit", 0.4, {1, 2, 10, 1, 2, 10, 20, 100}, 10, set_limit},
                {"burst", 0.4, {1, 50, 250}, 150, set_burst},
                {"max_cost", 0.4, {2, 3, 12}, 3, set_max_cost, true}},
      .optional_settings = optional_settings,
      .alternatives = add_alternatives};
  return workload;
}

}  // namespace lockstep::inline workloads
