#include "report/damage.hpp"

#include <map>
#include <set>

#include <fmt/format.h>

namespace lockstep {
namespace {

std::vector<Harm> tallied(std::int64_t count, std::string_view noun, std::string_view fate) {
  if (count <= 0) return {};
  return {{std::to_string(count), fmt::format("{}{} {}", noun, count == 1 ? "" : "s", fate)}};
}

std::vector<Harm> time_crowded(const Scene& scene, const std::vector<Crowding>& crowdings) {
  if (crowdings.empty()) return {};
  Duration total{};
  for (const auto& [from, to] : crowdings) total += std::min(to, scene.events.back().time) - from;
  const bool open = crowdings.back().to == never;
  const std::string holders = scene.rules.permits == 1 ? "two" : std::to_string(scene.rules.permits + 1);
  return {{total == Duration::zero() ? "an instant" : show_duration(total),
           fmt::format("{}with {} {}", open ? "or more " : "", holders,
                       scene.check == "lease-exclusion" ? "valid leases" : "holders")}};
}

// A write that sets the counter back undoes every step since; one that jumps ahead undoes a stale write.
std::vector<Harm> updates_lost(const Scene& scene) {
  std::optional<std::int64_t> last;
  std::int64_t lost = 0;
  for (const Event& event : scene.events) {
    const auto* access = event.as<CounterAccess>();
    if (event.time > scene.violation.at) break;
    if (access == nullptr || !access->write || !access->accepted ||
        !contains(scene.violation.keys, access->key))
      continue;
    if (last && access->value != *last + 1) lost = std::max<std::int64_t>(1, *last + 1 - access->value);
    last = access->value;
  }
  return tallied(lost, "update", "lost");
}

// An order, a refund or a transfer, however often it was tried.
struct Deal {
  const Call* call = nullptr;
  Time first_tried = never;  // by an attempt that was not refused
  Time confirmed = never;

  [[nodiscard]] std::int64_t change(Key key) const {
    std::int64_t sum = 0;
    for (const Item& item : call->items) {
      const bool credit =
          call->op == Op::refund || (call->op == Op::transfer && &item != &call->items.front());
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
    if (call.op == Op::fill) {
      if (!sale.deals.empty() && done->started >= scene.violation.at) break;
      if (!sale.deals.empty()) sale = {};
      sale.filled[call.items.front().key] = call.items.front().quantity;
    } else if (call.op == Op::read) {
      if (done->value && *done->value > -absurd && *done->value < absurd)
        sale.left[call.items.front().key] = *done->value;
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

std::vector<Harm> units_oversold(const Scene& scene) {
  const Sale sale = sale_of(scene);
  std::int64_t oversold = 0;
  std::int64_t below_zero = 0;
  for (const Key key : scene.violation.keys) {
    if (!sale.filled.contains(key)) continue;
    oversold += deepest_debt(sale, sale.filled.at(key), [&](const Deal& deal) { return deal.change(key); });
    if (sale.left.contains(key)) below_zero -= std::min<std::int64_t>(0, sale.left.at(key));
  }
  return oversold > 0 ? tallied(oversold, "unit", "oversold")
                      : tallied(below_zero, "unit", "below zero at the end");
}

// By how much the keys' total ended above all that the deals can explain; negative if below.
std::int64_t unexplained(const Sale& sale, std::span<const Key> keys) {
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

// Several keys are named together only when each alone adds up, as after half a transfer.
std::vector<Harm> units_unexplained(const Scene& scene) {
  const std::int64_t units = unexplained(sale_of(scene), scene.violation.keys);
  return tallied(std::abs(units), "unit", units < 0 ? "missing from the stock" : "too many left in stock");
}

std::vector<Harm> orders_over_limit(const Scene& scene) {
  const auto named = std::ranges::find_if(scene.events, [&](const Event& event) {
    const auto* done = event.as<Complete>();
    return done != nullptr && done->call.user != 0 && contains(scene.violation.calls, done->call.id);
  });
  const Sale sale = sale_of(scene);
  if (named == scene.events.end() || sale.filled.empty()) return {};
  const std::int64_t user = named->as<Complete>()->call.user;
  const std::int64_t excess = deepest_debt(sale, scene.rules.per_user, [&](const Deal& deal) {
    if (deal.call->user != user) return 0;
    return deal.call->op == Op::refund ? 1 : -1;
  });
  return tallied(excess, "order", "over one user's limit");
}

std::vector<Harm> calls_over_limit(const Scene& scene) {
  const bool weighted = std::ranges::any_of(scene.events, [](const Event& event) {
    const auto* done = event.as<Complete>();
    return done != nullptr && done->call.op == Op::allow && done->call.items.front().quantity != 1;
  });
  return tallied(scene.violation.excess, weighted ? "unit" : "call", "over the limit");
}

}  // namespace

std::vector<Crowding> crowdings_of(const Scene& scene, const std::vector<Span>& spans) {
  const bool by_lease = scene.check == "lease-exclusion";
  if (!by_lease && scene.check != "mutual-exclusion" && scene.check != "no-lost-update") return {};
  std::multiset<std::pair<Time, bool>> edges;  // true: an end. Spans that touch did overlap, for an instant.
  for (const Span& span : spans) {
    if (!span.culprit || span.kind != (by_lease ? Span::Kind::lease : Span::Kind::hold)) continue;
    edges.insert({{span.from, false}, {span.to, true}});
  }
  std::vector<Crowding> crowdings;
  int holders = 0;
  for (const auto& [time, is_end] : edges) {
    if (is_end && holders == scene.rules.permits + 1) crowdings.back().to = time;
    holders += is_end ? -1 : 1;
    if (!is_end && holders == scene.rules.permits + 1) crowdings.push_back({time, never});
  }
  return crowdings;
}

std::vector<Harm> damage_of(const Scene& scene, const std::vector<Crowding>& crowdings) {
  if (scene.check == "no-overdraft") return units_oversold(scene);
  if (scene.check == "conservation") return units_unexplained(scene);
  if (scene.check == "per-user-limit") return orders_over_limit(scene);
  if (scene.check == "rate-bound") return calls_over_limit(scene);
  if (scene.check == "no-lost-task") return tallied(1, "task", "lost");
  std::vector<Harm> harms = scene.check == "no-lost-update" ? updates_lost(scene) : std::vector<Harm>();
  for (Harm& harm : time_crowded(scene, crowdings)) harms.push_back(std::move(harm));
  return harms;
}

}  // namespace lockstep
