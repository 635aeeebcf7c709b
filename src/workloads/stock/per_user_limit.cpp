#include <map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/check.hpp"
#include "check/words.hpp"
#include "workloads/stock/blame.hpp"
#include "workloads/stock/level.hpp"

namespace lockstep::inline workloads::stock {
namespace {

Violation excess(const Round& round, const Buyer& buyer, std::int64_t limit, Moment moment) {
  const Trail& trail = buyer.trail;
  Violation violation = blame(round, {.user = &trail, .until = moment}, interest_in_grants);
  std::vector<Process> buyers;
  std::int64_t refunds = 0;
  for (const std::size_t index : trail.orders) {
    const Order& order = round.orders[index];
    if (order.op == ops::refund) {
      refunds += order.possible < moment ? 1 : 0;
    } else if (order.sure <= moment) {
      const Attempt& granted = round.attempts[order.confirmed_by];
      violation.at = std::max(violation.at, granted.completed);
      buyers.push_back(granted.process);
    }
  }
  violation.summary =
      fmt::format("{} had {} confirmed for {}{}, but the limit per user is {}.", clients_text(buyers, true),
                  counted(std::ssize(buyers), "order"), user_text(buyer.user),
                  refunds == 0 ? "" : fmt::format(", with at most {} refunded", refunds), limit);
  return violation;
}

bool tested_the_limit(const Round& round, const Trail& trail, std::int64_t limit) {
  if (std::ssize(trail.orders) <= limit) return false;
  std::int64_t placed = 0;
  bool served = false;
  for (const std::size_t index : trail.orders) {
    const Order& order = round.orders[index];
    if (order.op == ops::refund) continue;
    ++placed;
    served = served || order.confirmed();
  }
  return served && placed > limit;
}

bool judge_user_limits(const Round& round, const CheckContext& context) {
  const std::int64_t limit = context.header.rules[per_user];
  bool judged = false;
  std::map<std::int64_t, std::pair<const Buyer*, Moment>> excesses;  // by user
  for (const Buyer& buyer : round.buyers) {
    if (!tested_the_limit(round, buyer.trail, limit)) continue;
    judged = true;
    const Moment moment = first_deficit(round, buyer.trail, limit, allowance_change);
    if (moment != Moment::never) excesses[buyer.user] = {&buyer, moment};
  }
  for (const auto& [user, found] : excesses) context.report(excess(round, *found.first, limit, found.second));
  return judged;
}

class NoLimit final : public Check {
 public:
  void feed(const Event& /*event*/) override {}
  Conclusion finish() override { return Conclusion::skipped("stock.per_user is not set"); }
};

std::unique_ptr<Check> make_per_user_limit(CheckContext context) {
  if (context.header.rules[per_user] <= 0) return std::make_unique<NoLimit>();
  return std::make_unique<Ledger>(
      context, judge_user_limits,
      "no user who was served placed more orders than the limit; lower stock.users or stock.per_user");
}

}  // namespace

CheckKind per_user_limit() {
  return {.name = "per-user-limit",
          .summary = "No user holds more than per_user confirmed, unrefunded orders",
          .required_by_default = true,
          .make = make_per_user_limit,
          .draw = draw_orders_over_limit};
}

}  // namespace lockstep::inline workloads::stock
