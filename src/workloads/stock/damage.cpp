#include <map>

#include "check/picture.hpp"
#include "workloads/stock/stock.hpp"

namespace lockstep::inline workloads::stock {

namespace {

// An order, a refund or a transfer, however often it was tried.
struct Deal {
  const Call* call = nullptr;
  Time first_tried = never;  // by an attempt that was not refused
  Time confirmed = never;

  [[nodiscard]] std::int64_t change(Key key) const {
    std::int64_t sum = 0;
    for (const Item& item : call->items) {
      const bool credit =
          call->op == ops::refund || (call->op == ops::transfer && &item != &call->items.front());
      if (item.key == key) sum += credit ? item.quantity : -item.quantity;
    }
    return sum;
  }
};

// One stock, from its filling to its final read.
struct Sale {
  std::map<Key, std::int64_t> filled;
  std::map<Key, std::int64_t> left;
  std::map<std::pair<Op, std::int64_t>, Deal> deals;
};

Sale sale_of(const Scene& scene) {
  // A read can return anything, and sums of such would overflow.
  constexpr std::int64_t absurd = std::int64_t{1} << 48U;
  Sale sale;
  for (const Event& event : scene.events) {
    const auto* done = event.as<Complete>();
    if (done == nullptr || done->outcome == Outcome::fail || done->call.items.empty()) continue;
    const Call& call = done->call;
    if (call.op == ops::fill) {
      if (!sale.deals.empty() && done->started >= scene.violation.at) break;
      if (!sale.deals.empty()) sale = {};
      sale.filled[key_of(call)] = call.items.front().quantity;
    } else if (call.op == ops::read) {
      if (done->value && *done->value > -absurd && *done->value < absurd)
        sale.left[key_of(call)] = *done->value;
    } else {
      Deal& deal = sale.deals[{call.op, call.subject}];
      deal.call = &call;
      deal.first_tried = std::min(deal.first_tried, done->started);
      if (done->outcome == Outcome::ok) deal.confirmed = std::min(deal.confirmed, event.time);
    }
  }
  return sale;
}

// How far below zero a level goes, if debits count from their confirmation and credits from their first try.
template <typename Change>
std::int64_t deepest_debt(const Sale& sale, std::int64_t level, Change change_by) {
  std::map<Time, std::int64_t> steps;
  for (const auto& [id, deal] : sale.deals) {
    const std::int64_t change = change_by(deal);
    steps[change > 0 ? deal.first_tried : deal.confirmed] += change;
  }
  steps.erase(never);
  std::int64_t lowest = 0;
  for (const auto& [time, change] : steps) lowest = std::min(lowest, level += change);
  return -lowest;
}

// By how much the keys' total ended above all that the deals can explain; negative if below.
std::int64_t unexplained_units(const Sale& sale, std::span<const Key> keys) {
  std::int64_t gain = 0;
  for (const Key key : keys) {
    if (!sale.filled.contains(key) || !sale.left.contains(key)) return 0;
    gain += sale.left.at(key) - sale.filled.at(key);
  }
  std::int64_t least = 0;
  std::int64_t most = 0;
  for (const auto& [id, deal] : sale.deals) {
    std::int64_t change = 0;
    for (const Key key : keys) change += deal.change(key);
    if (deal.confirmed != never || change < 0) least += change;
    if (deal.confirmed != never || change > 0) most += change;
  }
  return gain - std::clamp(gain, least, most);
}

}  // namespace

void draw_oversold(const Scene& scene, Picture& picture) {
  const Sale sale = sale_of(scene);
  std::int64_t oversold = 0;
  std::int64_t below_zero = 0;
  for (const Key key : scene.violation.keys) {
    if (!sale.filled.contains(key)) continue;
    oversold += deepest_debt(sale, sale.filled.at(key), [&](const Deal& deal) { return deal.change(key); });
    if (sale.left.contains(key)) below_zero -= std::min<std::int64_t>(0, sale.left.at(key));
  }
  picture.add_damage(oversold > 0 ? oversold : below_zero, "unit",
                     oversold > 0 ? "oversold" : "below zero at the end");
}

// Several keys are named together only when each alone adds up, as after half a transfer.
void draw_unexplained(const Scene& scene, Picture& picture) {
  const std::int64_t units = unexplained_units(sale_of(scene), scene.violation.keys);
  picture.add_damage(std::abs(units), "unit",
                     units < 0 ? "missing from the stock" : "too many left in stock");
}

void draw_orders_over_limit(const Scene& scene, Picture& picture) {
  const auto named = std::ranges::find_if(scene.events, [&](const Event& event) {
    const auto* done = event.as<Complete>();
    return done != nullptr && user_of(done->call) != 0 && contains(scene.violation.calls, done->call.id);
  });
  const Sale sale = sale_of(scene);
  if (named == scene.events.end() || sale.filled.empty()) return;
  const std::int64_t user = user_of(named->as<Complete>()->call);
  const std::int64_t excess = deepest_debt(sale, scene.rules[per_user], [&](const Deal& deal) {
    if (user_of(*deal.call) != user) return 0;
    return deal.call->op == ops::refund ? 1 : -1;
  });
  picture.add_damage(excess, "order", "over one user's limit");
}

}  // namespace lockstep::inline workloads::stock
