#include <fmt/format.h>

#include "base/text.hpp"
#include "check/words.hpp"
#include "workloads/stock/blame.hpp"
#include "workloads/stock/level.hpp"

namespace lockstep::inline workloads::stock {
namespace {

// For each order, the first moment at which it can have taken effect. An unknown one must wait until each of
// its keys can have held enough; if that was never so while it ran, it explains no refusal.
std::vector<Moment> earliest_effects(const Round& round) {
  std::vector<Moment> earliest;
  earliest.reserve(round.orders.size());
  for (const Order& order : round.orders) earliest.push_back(order.possible);

  const auto unknown = [&](std::size_t index) { return round.orders[index].unknown(); };
  for (const Account& account : round.accounts) {
    if (!account.fill || std::ranges::none_of(account.trail.orders, unknown)) continue;
    std::vector<Level::Step> steps;
    for (const std::size_t index : account.trail.orders) {
      const Level::Step step = generous_step(round.orders[index], round.orders[index].change(account.key));
      steps.push_back({step.moment, -step.change});
    }
    const Level minus_most(-account.fill->stock, std::move(steps));
    for (const std::size_t index : account.trail.orders) {
      const Order& order = round.orders[index];
      const std::int64_t debit = -order.change(account.key);
      if (!order.unknown() || debit <= 0) continue;
      const Moment fits = minus_most.first_below(1 - debit, order.possible);
      earliest[index] = std::max(earliest[index], fits <= order.quiet ? fits : Moment::never);
    }
  }
  return earliest;
}

// The least that each key's stock and each user's allowance can have been: debits come as early, and credits
// as late, as the history allows. Each is worked out when it is first asked for.
class Floors {
 public:
  Floors(const Round& round, const Rules& rules)
      : round_(round),
        rules_(rules),
        earliest_(earliest_effects(round)),
        stocks_(round.accounts.size()),
        allowances_(round.buyers.size()) {}

  const Level& stock(Key key, std::int64_t initial) {
    return floor(stocks_[static_cast<std::size_t>(key)], initial, round_.account(key).trail,
                 [key](const Order& order) { return order.change(key); });
  }
  const Level& allowance(Index buyer) {
    return floor(allowances_[buyer], rules_[own_user_limit] ? 1 : rules_[per_user],
                 round_.buyers[buyer].trail, allowance_change);
  }

 private:
  using Levels = std::vector<std::optional<Level>>;

  template <typename Change>
  const Level& floor(std::optional<Level>& known, std::int64_t initial, const Trail& trail,
                     const Change& change_of) const {
    if (known) return *known;
    std::vector<Level::Step> steps;
    steps.reserve(trail.orders.size());
    for (const std::size_t index : trail.orders) {
      const std::int64_t change = change_of(round_.orders[index]);
      steps.push_back({change < 0 ? earliest_[index] : round_.orders[index].sure, change});
    }
    return known.emplace(initial, std::move(steps));
  }

  const Round& round_;
  const Rules& rules_;
  std::vector<Moment> earliest_;
  Levels stocks_;
  Levels allowances_;
};

class Refusals {
 public:
  Refusals(const Round& round, const CheckContext& context)
      : round_(round),
        context_(context),
        floors_(round, context.header.rules),
        named_(round.accounts.size()) {}

  // Returns whether the attempt is a refusal that can be judged.
  bool judge(const Attempt& attempt) {
    if (!attempt.refusal) return false;
    if (round_.orders[attempt.order].op == ops::refund) return judge_refund(attempt);
    const Wants wants = wants_of(round_.orders[attempt.order]);
    if (wants.empty()) return false;
    // One report per key is enough: later refusals of it have much the same suspects.
    const bool news = std::ranges::any_of(wants, [&](const Want& want) { return !named(want.key); });
    if (news && !is_justified(attempt, wants)) report(attempt, wants);
    return true;
  }

 private:
  struct Want {
    Key key{};
    std::int64_t quantity = 0;
    std::int64_t initial = 0;
  };
  using Wants = boost::container::small_vector<Want, 2>;

  const Level& floor_of(const Want& want) { return floors_.stock(want.key, want.initial); }

  // None if a key's stock is not known.
  Wants wants_of(const Order& order) {
    Wants wants;
    for (const Item& item : order.changes) {
      if (item.quantity >= 0) continue;
      const std::optional<Count>& fill = round_.account(item.key).fill;
      if (!fill) return {};
      wants.push_back({item.key, -item.quantity, fill->stock});
    }
    return wants;
  }

  [[nodiscard]] const Trail* limited_user(const Order& order) const {
    return order.op == ops::deduct && order.buyer ? &round_.buyers[*order.buyer].trail : nullptr;
  }

  std::vector<bool>::reference named(Key key) { return named_[static_cast<std::size_t>(key)]; }

  bool is_justified(const Attempt& refusal, const Wants& wants) {
    const Order& order = round_.orders[refusal.order];
    const auto short_of = [&](const Level& floor, std::int64_t quantity) {
      return floor.first_below(quantity, refusal.began) < refusal.ended;
    };
    if (order.possible < refusal.ended) return true;  // it may have been refused as a duplicate
    // An order's first answer may be kept for its duplicates, a refusal too. That one is judged by itself.
    if (const Attempt& first = round_.attempts[order.first_attempt]; first.id != refusal.id && first.refusal)
      return true;
    if (std::ranges::any_of(wants, [&](const Want& want) { return short_of(floor_of(want), want.quantity); }))
      return true;
    return limited_user(order) != nullptr && short_of(floors_.allowance(order.buyer.value()), 1);
  }

  void report(const Attempt& refusal, const Wants& wants) {
    const Order& order = round_.orders[refusal.order];
    Suspects suspects{.user = limited_user(order), .until = refusal.ended};
    for (const Item& item : order.changes) suspects.keys.push_back(item.key);
    Violation violation = blame(round_, suspects, [&](const Attempt& other) {
      if (other.id == refusal.id) return Interest::most;
      return other.quiet > refusal.began || other.outcome == Outcome::info ? Interest::much : Interest::some;
    });

    std::vector<std::string> asked;
    std::vector<std::string> available;
    for (const Want& want : wants) {
      named(want.key) = true;
      asked.push_back(fmt::format("{} of {}", want.quantity, keys_text(context_.header.rules, {want.key})));
      available.push_back(std::to_string(floor_of(want).lowest(refusal.began, refusal.ended)));
    }
    violation.summary =
        fmt::format("{} was refused {} for {}, although at least {} remained throughout the call.",
                    clients_text({refusal.process}, true), listed(asked),
                    subject_text(order.op, order.subject), listed(available));
    conclude(std::move(violation), refusal);
  }

  // Only soon after its order, of which a recipe need keep no record beyond the TTL.
  bool judge_refund(const Attempt& refusal) {
    const Order& refund = round_.orders[refusal.order];
    if (refund.possible < refusal.ended) return true;
    const Order* order = order_of(refund);
    if (order == nullptr || order->sure > refusal.began) return false;
    const Duration age = refusal.completed - round_.attempts[order->first_attempt].started;
    if (age + clock_slack >= context_.header.rules.ttl) return false;
    if (std::exchange(refund_named_, true)) return true;

    Suspects suspects{.until = refusal.ended};
    for (const Item& item : refund.changes) suspects.keys.push_back(item.key);
    Violation violation = blame(round_, suspects, [&](const Attempt& other) {
      return round_.orders[other.order].subject == refund.subject ? Interest::most : Interest::none;
    });
    violation.summary =
        fmt::format("{} was refused the refund of {}, which was confirmed at {} and had not been refunded.",
                    clients_text({refusal.process}, true), subject_text(order->op, order->subject),
                    show_time(round_.attempts[order->confirmed_by].completed));
    conclude(std::move(violation), refusal);
    return true;
  }

  const Order* order_of(const Order& refund) {
    if (deductions_.size() == 0) {
      for (const Order& order : round_.orders) {
        if (order.op == ops::deduct) deductions_[order.subject] = &order;
      }
    }
    const Order* const* found = deductions_.find(refund.subject);
    return found == nullptr ? nullptr : *found;
  }

  void conclude(Violation violation, const Attempt& refusal) const {
    violation.at = refusal.completed;
    explain_reason(violation, refusal.cause);
    context_.report(std::move(violation));
  }

  const Round& round_;
  const CheckContext& context_;
  Floors floors_;
  std::vector<bool> named_;  // by key: a report has named it
  bool refund_named_ = false;
  IdMap<std::int64_t, const Order*> deductions_;  // by subject
};

bool judge_refusals(const Round& round, const CheckContext& context) {
  if (std::ranges::none_of(round.attempts, &Attempt::refusal)) return false;
  Refusals refusals(round, context);
  bool judged = false;
  for (const Attempt& attempt : round.attempts) judged = refusals.judge(attempt) || judged;
  return judged;
}

}  // namespace

std::unique_ptr<Check> make_no_false_refusal(CheckContext context) {
  return std::make_unique<Ledger>(context, judge_refusals, "no order was refused");
}

}  // namespace lockstep::inline workloads::stock
