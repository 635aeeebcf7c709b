#include "workloads/stock/ledger.hpp"

#include <cassert>

#include <fmt/format.h>

namespace lockstep::inline workloads::stock {
namespace {

bool moves_stock(const Call& call) {
  return call.op == ops::deduct || call.op == ops::transfer || call.op == ops::refund;
}

bool counts_stock(const Call& call) { return call.op == ops::fill || (call.op == ops::read && !call.probe); }

template <typename Value>
Value* allocate(std::pmr::memory_resource& memory, std::size_t count) {
  return std::pmr::polymorphic_allocator<Value>(&memory).allocate(count);
}

std::span<const Item> changes_of(const Call& call, std::pmr::memory_resource& memory) {
  const std::span changes(allocate<Item>(memory, call.items.size()), call.items.size());
  std::uninitialized_copy(call.items.begin(), call.items.end(), changes.begin());
  if (call.op == ops::deduct) {
    for (Item& item : changes) item.quantity = -item.quantity;
  } else if (call.op == ops::transfer && !changes.empty()) {
    changes.front().quantity = -changes.front().quantity;
  }
  return changes;
}

// There is room behind it.
void append(std::span<Index>& indices, Index index) {
  if (!indices.empty() && indices.back() == index) return;
  indices = {indices.data(), indices.size() + 1};
  indices.back() = index;
}

void sum_up_attempts(Round& round) {
  for (Index index = 0; index < round.attempts.size(); ++index) {
    const Attempt& attempt = round.attempts[index];
    if (attempt.outcome == Outcome::fail) continue;
    Order& order = round.orders[attempt.order];
    ++order.attempts;
    order.possible = std::min(order.possible, attempt.began);
    order.quiet = std::max(order.quiet, attempt.quiet);
    if (attempt.outcome == Outcome::ok && attempt.ended < order.sure) {
      order.sure = attempt.ended;
      order.confirmed_by = index;
    }
  }
}

}  // namespace

void Ledger::share(std::vector<Check*>& checks) {
  Ledger* leader = nullptr;
  std::vector<Check*> fed;
  for (Check* check : checks) {
    auto* ledger = dynamic_cast<Ledger*>(check);
    if (leader == nullptr) leader = ledger;
    if (ledger == nullptr || ledger == leader) {
      fed.push_back(check);
    } else {
      ledger->leader_ = leader;
      leader->followers_.push_back(ledger);
    }
  }
  checks = std::move(fed);
}

void Ledger::feed(const Event& event) {
  test_.feed(event);
  if (is_settled(event)) {
    close_round();
  } else if (full_) {
    return;
  } else if (const auto* invoke = event.as<Invoke>()) {
    invoked(event, invoke->call);
  } else if (const auto* complete = event.as<Complete>()) {
    completed(event.time, *complete);
  } else if (const auto* quiet = event.as<Quiet>()) {
    if (const std::optional<Index> index = running_.take(quiet->call)) round_.attempts[*index].quiet = tick();
  }
}

Conclusion Ledger::finish() {
  if (leader_->now_ != Moment::first) leader_->close_round();
  if (!leader_->left_unjudged_)
    return judged_ ? Conclusion::held() : Conclusion::no_evidence(std::string(want_of_evidence_));
  return Conclusion::gave_up(
      fmt::format("a restock round had over {} calls or {} units of stock, and the rest of it was not judged",
                  most_calls_in_a_round, most_units_in_a_round));
}

void Ledger::invoked(const Event& event, const Call& call) {
  if (!moves_stock(call) && !counts_stock(call)) return;
  if (!has_room_for(call)) {
    full_ = left_unjudged_ = true;
    return;
  }
  if (counts_stock(call)) {
    ++counts_;
    counts_in_flight_[call.id] = tick();
    return;
  }
  const Index order = order_of(call);
  running_[call.id] = static_cast<Index>(round_.attempts.size());
  Attempt& attempt = round_.attempts.emplace_back();
  attempt.id = call.id;
  attempt.started = event.time;
  attempt.order = order;
  attempt.process = event.process;
  attempt.began = tick();
  for (const Item& item : round_.orders[order].changes) ++account(item.key).trail.room;
}

void Ledger::completed(Time time, const Complete& complete) {
  if (counts_stock(complete.call)) {
    counted(time, complete);
  } else if (const Index* index = running_.find(complete.call.id)) {
    Attempt& attempt = round_.attempts[*index];
    attempt.outcome = complete.outcome;
    attempt.cause = complete.cause;
    attempt.refusal = test_.is_refusal(complete);
    attempt.completed = time;
    attempt.ended = tick();
    if (complete.lingers) return;
    attempt.quiet = attempt.ended;
    running_.erase(complete.call.id);
  }
}

void Ledger::counted(Time time, const Complete& complete) {
  const auto began = counts_in_flight_.take(complete.call.id);
  if (!began || complete.call.items.empty()) return;
  const Item& item = complete.call.items.front();
  Account& counted = account(item.key);
  Count count{.call = complete.call.id, .started = complete.started, .completed = time, .began = *began};
  if (complete.call.op == ops::fill) {
    count.stock = item.quantity;
    // What a fill amid orders overwrote is not known.
    const bool clean = complete.outcome == Outcome::ok && counted.trail.room == 0;
    counted.fill = clean ? std::optional(count) : std::nullopt;
    counted.final_read.reset();
  } else if (complete.outcome == Outcome::ok) {
    count.stock = complete.value.value_or(0);  // a key that is gone holds nothing
    counted.final_read = count;
  }
}

Index Ledger::order_of(const Call& call) {
  const auto fresh = static_cast<Index>(round_.orders.size());
  const Index known = find_or_list(call, fresh);
  if (known != fresh) return known;
  Order& order = round_.orders.emplace_back();
  order.subject = call.subject;
  order.user = user_of(call);
  order.changes = changes_of(call, spans_);
  order.op = call.op;
  order.first_attempt = static_cast<Index>(round_.attempts.size());
  return fresh;
}

Index Ledger::find_or_list(const Call& call, Index fresh) {
  if (call.op == ops::refund) return refunds_.emplace(call.subject, fresh);
  if (rising_orders_.empty() || rising_orders_.back().first < call.subject)
    return rising_orders_.emplace_back(call.subject, fresh).second;
  const auto found = std::ranges::lower_bound(rising_orders_, std::pair(call.subject, Index{0}));
  return found->first == call.subject ? found->second : other_orders_.emplace(call.subject, fresh);
}

Account& Ledger::account(Key key) {
  if (round_.accounts.empty()) {
    round_.accounts.resize(rules_.keys.size());
    std::int32_t next = 0;
    for (Account& each : round_.accounts) each.key = Key{next++};
  }
  return round_.accounts.at(static_cast<std::size_t>(key));
}

bool Ledger::has_room_for(const Call& call) {
  for (const Item& item : call.items) {
    if (item.quantity < 0 || item.quantity > most_units_in_a_round - units_) return false;
    units_ += item.quantity;
  }
  return (moves_stock(call) ? round_.attempts.size() : counts_) < most_calls_in_a_round;
}

void Ledger::list_buyers() {
  if (rules_[per_user] <= 0) return;
  for (const Attempt& attempt : round_.attempts) {
    Order& order = round_.orders[attempt.order];
    if (order.user == 0 || order.op == ops::transfer) continue;
    const Index buyer = buyers_.emplace(order.user, static_cast<Index>(round_.buyers.size()));
    if (buyer == round_.buyers.size()) round_.buyers.push_back({.user = order.user});
    ++round_.buyers[buyer].trail.room;
    order.buyer = buyer;
  }
}

void Ledger::lay_trails() {
  const auto make_room = [&](Trail& trail) {
    if (trail.room == 0) return;
    auto* room = allocate<Index>(spans_, std::size_t{2} * trail.room);
    trail.orders = {room, std::size_t{0}};
    trail.attempts = {room + trail.room, std::size_t{0}};
  };
  for (Account& each : round_.accounts) make_room(each.trail);
  for (Buyer& buyer : round_.buyers) make_room(buyer.trail);
  Index orders_seen = 0;
  for (Index index = 0; index < round_.attempts.size(); ++index) {
    const Index order = round_.attempts[index].order;
    const bool fresh = order == orders_seen;
    if (fresh) ++orders_seen;
    const auto extend = [&](Trail& trail) {
      append(trail.attempts, index);
      if (fresh) append(trail.orders, order);
    };
    for (const Item& item : round_.orders[order].changes) extend(account(item.key).trail);
    if (const auto buyer = round_.orders[order].buyer) extend(round_.buyers[*buyer].trail);
  }
  assert(orders_seen == round_.orders.size());
}

void Ledger::close_round() {
  sum_up_attempts(round_);
  list_buyers();
  lay_trails();
  if (judge_(round_, context_)) judged_ = true;
  for (Ledger* follower : followers_) {
    if (follower->judge_(round_, follower->context_)) follower->judged_ = true;
  }
  round_.attempts.clear();
  round_.orders.clear();
  round_.accounts.clear();
  round_.buyers.clear();
  spans_.release();
  buyers_.clear();
  running_.clear();
  rising_orders_.clear();
  other_orders_.clear();
  refunds_.clear();
  counts_in_flight_.clear();
  counts_ = 0;
  now_ = Moment::first;
  units_ = 0;
  full_ = false;
}

}  // namespace lockstep::inline workloads::stock
