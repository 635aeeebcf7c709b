#include <numeric>

#include <fmt/format.h>

#include "workloads/stock/ledger.hpp"
#include "workloads/stock/stock.hpp"

namespace lockstep::inline workloads::stock {

namespace {

constexpr std::int64_t million = 1'000'000;

constexpr Argument limit_argument{"per_user", argument::of<per_user>};
constexpr Argument cart_argument{
    "items", [](const Call&, const Rules&) -> Argument::Value { return Argument::AllItems(); }};

std::vector<Argument> order_arguments(Argument last) {
  return {
      limit_argument,
      {"quantity", argument::quantity},
      {"id", argument::subject, "order_id"},
      {"user", [](const Call& call, const Rules&) -> Argument::Value { return user_text(user_of(call)); }},
      last};
}

std::string order_label(const Call& call) {
  return fmt::format("{} {}{} ({})", call.op->name, call.items.front().quantity,
                     call.items.size() > 1 && call.op != ops::transfer ? "+" : "",
                     subject_text(call.op, call.subject));
}

}  // namespace

const OpSpec ops::deduct{.name = "deduct",
                         .code = 6,
                         .alternative = &ops::transfer,
                         .most_items = SIZE_MAX,
                         .subject = OpSpec::Subject::distinct,
                         .subject_prefix = "order",
                         .fields = {{"user"}},
                         .arguments = order_arguments(cart_argument),
                         .returns = OpSpec::Returns::yes_or_no,
                         .success = true,
                         .idempotent = true,
                         .told_by_result = true,
                         .label = order_label};
const OpSpec ops::refund{.name = "refund",
                         .code = 7,
                         .use = OpSpec::Use::optional,
                         .most_items = SIZE_MAX,
                         .subject_prefix = "order",
                         .fields = {{"user"}},
                         .arguments = order_arguments(cart_argument),
                         .returns = OpSpec::Returns::yes_or_no,
                         .idempotent = true,
                         .told_by_result = true,
                         .label = order_label};
const OpSpec ops::transfer{
    .name = "transfer",
    .code = 8,
    .use = OpSpec::Use::optional,
    .fewest_items = 2,
    .most_items = 2,
    .subject = OpSpec::Subject::distinct,
    .subject_prefix = "order",
    .fields = {{"user"}},
    .arguments = order_arguments(
        {"to", [](const Call& call, const Rules&) -> Argument::Value { return call.items.back().key; }}),
    .returns = OpSpec::Returns::yes_or_no,
    .success = true,
    .idempotent = true,
    .told_by_result = true,
    .label = order_label};
const OpSpec ops::fill{
    .name = "fill",
    .code = 5,
    .use = OpSpec::Use::harness,
    .arguments = {limit_argument, {"initial", argument::quantity}},
    .label = [](const Call& call) { return fmt::format("fill {}", call.items.front().quantity); }};
const OpSpec ops::read{.name = "read",
                       .code = 10,
                       .use = OpSpec::Use::harness,
                       .arguments = {limit_argument},
                       .returns = OpSpec::Returns::integer};

const Schema schema{
    .name = "stock",
    .ops = {ops::deduct, ops::refund, ops::transfer, ops::fill, ops::read},
    .parameters = {
        declare(initial, {.least = 1, .most = million * million}),
        declare(max_quantity, {.least = 1, .most = 1'000 * million}),
        declare(quantities, {.least = 1, .most = 1'000 * million, .replaces = max_quantity.name}),
        declare(retry_unknown), declare(users, {.most = million}),
        declare(per_user, {.most = million, .in_history = true}), declare(refund_share),
        declare(duplicate_share), declare(own_user_limit, {.in_scenario = false, .in_history = true}),
        declare(initial_varies, {.in_scenario = false}), declare(quantity_varies, {.in_scenario = false})}};

namespace {

constexpr std::string_view default_functions = R"lua(
local mistake = ...
return {
  fill = function(c, stock) c:call("SET", stock.key, stock.initial) end,
  read = function(c, stock)
    local ok, answer = pcall(c.call, c, "GET", stock.key)
    if ok then return answer or 0 end
    if answer.message:find("^WRONGTYPE") then
      mistake(("%s is no string; give the recipe `fill` and `read` for its layout"):format(stock.key))
    end
    error(answer)
  end,
})lua";

void check_functions(const Plan& plan, const Given& given) {
  const Rules& rules = plan.settings.rules;
  const auto need = [&](bool asked, std::string_view key, Op op) {
    if (!asked || plan.traits.has(op)) return;
    throw BadParameter(
        key, fmt::format("{0} needs a `{1}` function, and {2} has none; write one, or drop {0}", key,
                         op->name, plan.recipe));
  };
  need(rules[refund_share] > 0, "refund_share", ops::refund);
  need(rules[refund_share] > 0, "refund_share", ops::deduct);
  need(plan.settings.keys_per_call >= 2, "keys_per_call", ops::deduct);
  need(rules[per_user] > 0, "per_user", ops::deduct);
  if (plan.traits.has(ops::transfer) && given.keys == 1)
    throw BadParameter(
        "keys", fmt::format("{} has a `transfer` function, which needs keys = 2 or more", plan.recipe));
}

bool quantity_is_open(const Plan& plan) { return plan.is_open("max_quantity") && plan.is_open("quantities"); }

void configure(Plan& plan, Given& given) {
  Rules& rules = plan.settings.rules;
  const std::int64_t accounts = plan.traits.has(ops::transfer) ? 3 : 1;
  given.keys = given.keys.value_or(std::max(accounts, Given::overlapping_keys(plan.settings.keys_per_call)));
  // Each of its orders is a dozen lines of a witness.
  constexpr std::int64_t initial_of_service = 8;
  if (rules.of_service && rules.simulated && plan.is_open("initial") && quantity_is_open(plan) &&
      plan.is_open("per_user"))
    rules.parameters.set(initial, initial_of_service);
  rules.parameters.set(own_user_limit, contains(plan.varied, "own-user-limit"));
  if (const auto sizes = rules[quantities]; !sizes.empty() && std::ranges::min(sizes) > rules[initial]) {
    throw BadParameter(
        "quantities",
        fmt::format("every quantity is above the initial stock of {}, so no order could succeed",
                    rules[initial]));
  }
  if (rules[per_user] > 0 && rules[users] == 0)
    throw BadParameter("per_user",
                       "per_user needs users, the number of buyers; without it nobody orders twice");
  check_functions(plan, given);
}

Supply supply(const Rules& rules) {
  const auto sizes = rules[quantities];
  const auto stock = static_cast<double>(rules[initial]);
  if (sizes.empty()) return {stock, 1.5 * stock / (static_cast<double>(1 + rules[max_quantity]) / 2)};
  const double mean = std::accumulate(sizes.begin(), sizes.end(), 0.0) / static_cast<double>(sizes.size());
  return {stock / mean, 1.5 * stock / mean};
}

void prepare_dry_run(const Plan& plan, Parameters& parameters) {
  if (plan.traits.has(ops::refund) && plan.traits.has(ops::deduct) && plan.is_open("refund_share"))
    parameters.set(refund_share, 0.3);
}

bool calls(const Plan& plan, Op op) {
  return op != ops::refund || plan.settings.rules[refund_share] > 0 ||
         (varies(plan) && plan.is_open("refund_share"));
}

// A sale of one unit an order is not to be sent three.
void fit_quantity(Plan& plan, const Usage& usage) {
  const bool reads = usage.reads.contains("quantity") || usage.reads.contains("items");
  if (reads || usage.reads_all || plan.adapter || !quantity_is_open(plan)) return;
  plan.settings.rules.parameters.set(max_quantity, 1);
  if (plan.is_open("calls") && !plan.exhaustive) plan.settings.calls = default_calls(plan.settings);
  if (!varies(plan)) plan.not_tested.emplace_back("quantities above 1: the recipe never reads `quantity`");
}

std::string describe(const Rules& rules) { return fmt::format("stock {}", rules[initial]); }

void fit(Plan& plan, const std::optional<Usage>& usage) {
  if (usage) fit_quantity(plan, *usage);
  if (plan.traits.has(ops::refund) && !calls(plan, ops::refund))
    plan.not_tested.emplace_back("refunds: stock.refund_share is 0");
}

std::vector<OptionalSetting> optional_settings(const Plan& /*plan*/) {
  return {
      {{"duplicate_share", "retry_unknown"}, "--set stock.duplicate_share=0 --set stock.retry_unknown=false"},
      {{"per_user"}, "--set stock.per_user=0"}};
}

class StockDemand final : public Demand {
 public:
  bool feed(const Rules& rules, const Event& event) override {
    if (const auto* done = event.as<Complete>(); done != nullptr && done->call.op == ops::fill) {
      if (done->outcome == Outcome::ok) left_[key_of(done->call)] = done->call.items.front().quantity;
    } else if (is_settled(event)) {
      left_.clear();
      orders_.clear();
      orders_of_.clear();
      calls_ = 0;
    } else if (const Call* call = invoked(event)) {
      if (call->op != ops::deduct && call->op != ops::transfer) return false;
      // The checks do not judge the rest of such a round either.
      if (++calls_ > most_calls_in_a_round || !orders_.insert(call->subject)) return false;
      if (call->op == ops::transfer) return overdraws(call->items.front());
      if (rules[per_user] > 0 && user_of(*call) != 0 && ++orders_of_[user_of(*call)] > rules[per_user])
        return true;
      return std::ranges::any_of(call->items, [&](const Item& item) { return overdraws(item); });
    }
    return false;
  }

 private:
  bool overdraws(const Item& item) {
    std::int64_t* left = left_.find(item.key);
    return left != nullptr && (*left -= item.quantity) < 0;
  }

  IdMap<Key, std::int64_t> left_;
  IdSet orders_;
  IdMap<std::int64_t, std::int32_t> orders_of_;  // by user
  std::size_t calls_ = 0;
};

std::unique_ptr<Demand> make_demand(const Rules& /*rules*/) { return std::make_unique<StockDemand>(); }

}  // namespace
}  // namespace lockstep::inline workloads::stock

namespace lockstep::inline workloads {

const Workload& stock_workload() {
  using namespace stock;
  static const Workload workload{
      .schema = &schema,
      .argument = "order",
      .driver = make_driver,
      .checks = {.kinds = {no_overdraft(), conservation(), per_user_limit(), progress(),
                           no_unexplained_error(), no_false_refusal(make_no_false_refusal), verify()},
                 .demand = make_demand,
                 .low_demand = "the orders never asked for more than the stock; "
                               "lower stock.initial or stock.keys, or raise clients, calls or duration",
                 .share = Ledger::share,
                 .usual_fix = usual_fix},
      .shared_keys = {"keys_per_call"},
      .default_functions = default_functions,
      .restock_advice = "for sold-out stock to be replaced; raise stock.initial to measure speed",
      // With less, a run would measure how fast the harness restocks.
      .under_load = {.supply_keys = {"initial"},
                     .call_size_keys = {"quantities", "max_quantity"},
                     .least_supply = 1'000,
                     .supply_fixed_by = "per_user",
                     .describe = describe},
      .configure = configure,
      .supply = supply,
      .needs_dry_run = quantity_is_open,
      .prepare_dry_run = prepare_dry_run,
      .fit = fit,
      .calls = calls,
      .choose_variations = choose_variations,
      .sizes = size_variations(),
      .optional_settings = optional_settings};
  return workload;
}

}  // namespace lockstep::inline workloads
