#pragma once

#include "workloads/stock/ledger.hpp"

namespace lockstep::inline workloads::stock {

// An amount that changes at known moments, such as a bound on a key's stock.
class Level {
 public:
  struct Step {
    Moment moment{};  // never: the step is left out
    std::int64_t change = 0;
  };
  Level(std::int64_t initial, std::vector<Step> steps);

  // The first moment, `from` or later, at which it is below `bound`; or never. Takes logarithmic time.
  [[nodiscard]] Moment first_below(std::int64_t bound, Moment from = Moment::first) const;
  // Both ends count. Takes time in proportion to the steps between them.
  [[nodiscard]] std::int64_t lowest(Moment from, Moment to) const;

 private:
  [[nodiscard]] std::size_t steps_until(Moment moment) const;

  std::vector<Step> steps_;
  // A binary tree of minima with its root at 1. Leaf i is the amount after i steps.
  std::size_t leaves_ = 0;
  std::vector<std::int64_t> minima_;
};

// The most that an order can have left of some amount: its debit comes as late, and its credit as early, as
// the history allows.
inline Level::Step generous_step(const Order& order, std::int64_t change) {
  return {change < 0 ? order.sure : order.possible, change};
}

// The first moment at which even the most that can be left of an amount is negative; or never.
template <typename ChangeOf>
Moment first_deficit(const Round& round, const Trail& trail, std::int64_t initial, ChangeOf change_of) {
  std::int64_t without_credits = initial;
  for (const Index index : trail.orders) {
    const Order& order = round.orders[index];
    if (order.confirmed()) without_credits += std::min<std::int64_t>(change_of(order), 0);
  }
  if (without_credits >= 0) return Moment::never;
  std::vector<Level::Step> steps;
  steps.reserve(trail.orders.size());
  for (const Index index : trail.orders)
    steps.push_back(generous_step(round.orders[index], change_of(round.orders[index])));
  return Level(initial, std::move(steps)).first_below(0);
}

// What an order or a refund does to the number of orders that its user may still place.
inline std::int64_t allowance_change(const Order& order) { return order.op == ops::refund ? 1 : -1; }

}  // namespace lockstep::inline workloads::stock
