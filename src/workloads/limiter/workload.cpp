#include <fmt/format.h>

#include "check/containers.hpp"
#include "check/id_map.hpp"
#include "workloads/limiter/contract.hpp"
#include "workloads/limiter/limiter.hpp"

namespace lockstep::inline workloads::limiter {

namespace {

constexpr std::int64_t million = 1'000'000;
constexpr std::int64_t millisecond = Duration(std::chrono::milliseconds(1)).count();
constexpr std::int64_t day = Duration(std::chrono::hours(24)).count();

std::string request_label(const Call& call) {
  const std::int64_t cost = call.items.front().quantity;
  return cost == 1 ? "allow" : fmt::format("allow {}", cost);
}

}  // namespace

const OpSpec ops::allow{.name = "allow",
                        .code = 9,
                        .subject_prefix = "r",
                        .arguments = {{"id", argument::subject, "request_id"},
                                      {"cost", argument::quantity},
                                      {"limit", argument::of<limit>},
                                      {"window_ms", argument::of<window>},
                                      {"burst", argument::of<burst>}},
                        .returns = OpSpec::Returns::yes_or_no,
                        .success = true,
                        .label = request_label};

const Schema schema{
    .name = "limiter",
    .ops = {ops::allow},
    .parameters =
        {declare(contract, {.in_recipe = true, .in_history = true}),
         declare(limit, {.least = 1, .most = million, .in_history = true, .needed = true}),
         declare(window,
                 {.least = millisecond, .most = day, .whole_ms = true, .in_history = true, .needed = true}),
         declare(burst, {.least = 1, .most = million, .in_history = true}),
         declare(max_cost, {.least = 1, .most = million}),
         declare(resolution, {.most = day, .in_history = true}), declare(oversized)},
    .time_scale = &window,
    .clock_tick = &resolution};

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
  if (!varied.open("max_cost")) {
    if (varied.open("oversized"))
      varied.plan.not_tested.emplace_back("costs above the limit: max_cost is set, and oversized is not");
    return;
  }
  if (!varied.reads("cost", "costs above 1")) return;
  if (varied.usage.drops_quantity) {
    varied.plan.not_tested.emplace_back(
        "costs above 1: the script names the `cost` that it is given, but never uses it");
  } else {
    varied.add("max_cost");
    varied.add_if_open("oversized");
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
  return set_parameter<max_cost>(plan, std::min(cost, limiter_capacity(plan.settings.rules)));
}

std::string send_oversized(Plan& plan, std::int64_t /*on*/) {
  plan.settings.rules.parameters.set(oversized, true);
  return "true";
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
  return {{{"oversized"}, "--set limiter.oversized=false"},
          {{"max_cost", "oversized"}, "--set limiter.max_cost=1"},
          {{"limit"}, fmt::format("--set limiter.limit={}", rules[limit])},
          {{"burst", "limit"}, fmt::format("--set limiter.burst={}", rules[burst])}};
}

struct Asked {
  std::int64_t asked = 0;
  std::int64_t latest = -1;  // its request, counting from the trial's first
};

class WindowDemand final : public Demand {
 public:
  bool feed(const Rules& rules, const Event& event) override {
    const Call* call = invoked(event);
    if (call == nullptr || call->op != ops::allow || is_oversized(rules, *call)) return false;
    for (; !recent_.empty() && recent_.front().time <= event.time - rules[window]; recent_.pop_front()) {
      keys_[recent_.front().item.key].asked -= recent_.front().item.quantity;
      ++lapsed_;
    }
    const Item& item = call->items.front();
    Asked& key = keys_[item.key];
    // To bound memory, a call then counts as made with a slightly earlier one, which can only hide demand.
    if (recent_.size() >= most_exact && key.latest >= lapsed_ &&
        event.time - request(key.latest).time < rules[window] / 32) {
      request(key.latest).item.quantity += item.quantity;
    } else {
      key.latest = lapsed_ + static_cast<std::int64_t>(recent_.size());
      recent_.push_back({event.time, item});
    }
    return (key.asked += item.quantity) > rules[limit];
  }

 private:
  struct Request {
    Time time{};
    Item item;
  };
  static constexpr std::size_t most_exact = 250'000;

  Request& request(std::int64_t number) { return recent_[static_cast<std::size_t>(number - lapsed_)]; }

  Fifo<Request> recent_;
  std::int64_t lapsed_ = 0;
  IdMap<Key, Asked> keys_;
};

struct Bucket {
  double spent = 0;
  Time at{};
};

class BucketDemand final : public Demand {
 public:
  bool feed(const Rules& rules, const Event& event) override {
    const Call* call = invoked(event);
    if (call == nullptr || call->op != ops::allow || is_oversized(rules, *call)) return false;
    Bucket& bucket = buckets_[key_of(*call)];
    const double refill = bucket_refill(rules, event.time - bucket.at);
    bucket = {std::max(0.0, bucket.spent - refill) + static_cast<double>(call->items.front().quantity),
              event.time};
    return bucket.spent > static_cast<double>(limiter_capacity(rules));
  }

 private:
  IdMap<Key, Bucket> buckets_;
};

std::unique_ptr<Demand> make_demand(const Rules& rules) {
  if (rules[contract] == Contract::bucket) return std::make_unique<BucketDemand>();
  return std::make_unique<WindowDemand>();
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
      .checks = {.kinds = {rate_bound(), progress([](const Rules&) { return false; }),
                           no_unexplained_limiter_error(), no_false_refusal(make_no_false_refusal), verify()},
                 .demand = make_demand,
                 .low_demand = "the requests never asked for more than the limit; "
                               "lower limiter.limit, limiter.keys or think, or raise clients or calls",
                 .usual_fix = usual_fix},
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
                {"max_cost", 0.4, {2, 3, 12}, 3, set_max_cost, true},
                {"oversized", 0.2, {1}, 1, send_oversized}},
      .optional_settings = optional_settings,
      .alternatives = add_alternatives};
  return workload;
}

}  // namespace lockstep::inline workloads
