#include <numeric>

#include <fmt/format.h>

#include "workloads/stock/ledger.hpp"
#include "workloads/stock/stock.hpp"

namespace lockstep::inline workloads::stock {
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

void configure(Plan& plan, Given& given) {
  Rules& rules = plan.settings.rules;
  const std::int64_t accounts = plan.traits.has(ops::transfer) ? 3 : 1;
  given.keys = given.keys.value_or(std::max(accounts, Given::overlapping_keys(plan.settings.keys_per_call)));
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

bool quantity_is_open(const Plan& plan) { return plan.is_open("max_quantity") && plan.is_open("quantities"); }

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
                 .share = Ledger::share},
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
