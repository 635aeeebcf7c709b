#include "check/stock_ledger.hpp"

#include <fmt/format.h>

namespace lockstep::stock {
namespace {

bool moves_stock(const Call& call) {
  return call.op == Op::deduct || call.op == Op::transfer || call.op == Op::refund;
}

bool counts_stock(const Call& call) { return call.op == Op::fill || (call.op == Op::read && !call.probe); }

Items changes_of(const Call& call) {
  Items changes = call.items;
  if (call.op == Op::deduct) {
    for (Item& item : changes) item.quantity = -item.quantity;
  } else if (call.op == Op::transfer && !changes.empty()) {
    changes.front().quantity = -changes.front().quantity;
  }
  return changes;
}

void sum_up_attempts(Wave& wave) {
  for (std::size_t index = 0; index < wave.attempts.size(); ++index) {
    const Attempt& attempt = wave.attempts[index];
    if (attempt.outcome == Outcome::fail) continue;
    Order& order = wave.orders[attempt.order];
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

std::int64_t Order::change(Key key) const {
  std::int64_t sum = 0;
  for (const Item& item : changes) sum += item.key == key ? item.quantity : 0;
  return sum;
}

void Ledger::feed(const Event& event) {
  now_ = Moment{number(now_) + 1};
  if (const auto* change = event.as<PhaseChange>()) {
    if (change->phase == Phase::settled) close_wave();
  } else if (full_) {
    return;
  } else if (const auto* invoke = event.as<Invoke>()) {
    invoked(event, invoke->call);
  } else if (const auto* complete = event.as<Complete>()) {
    completed(event.time, *complete);
  } else if (const auto* quiet = event.as<Quiet>()) {
    if (Attempt* attempt = find_attempt(quiet->call)) attempt->quiet = now_;
  }
}

Conclusion Ledger::finish() {
  close_wave();
  if (!left_unjudged_)
    return judged_ ? Conclusion::held() : Conclusion::no_evidence(std::string(want_of_evidence_));
  return Conclusion::gave_up(
      fmt::format("a wave had over {} calls or {} units of stock, and the rest of it was not judged",
                  most_calls_in_a_wave, most_units_in_a_wave));
}

void Ledger::invoked(const Event& event, const Call& call) {
  if (!moves_stock(call) && !counts_stock(call)) return;
  if (!has_room_for(call)) {
    full_ = left_unjudged_ = true;
    return;
  }
  if (counts_stock(call)) {
    counts_in_flight_[call.id] = now_;
    return;
  }
  const std::size_t index = wave_.attempts.size();
  const std::size_t known_orders = wave_.orders.size();
  const std::size_t order = order_of(call);
  wave_.attempts.push_back(
      {.id = call.id, .order = order, .process = event.process, .started = event.time, .began = now_});

  const auto extend = [&](Trail& trail) {
    if (!trail.attempts.empty() && trail.attempts.back() == index) return;
    trail.attempts.push_back(index);
    if (order == known_orders) trail.orders.push_back(order);
  };
  for (const Item& item : call.items) extend(account(item.key).trail);
  if (context_.header.rules.per_user > 0 && call.user != 0 && call.op != Op::transfer) {
    extend(wave_.users[call.user]);
  }
}

void Ledger::completed(Time time, const Complete& complete) {
  if (counts_stock(complete.call)) {
    counted(time, complete);
  } else if (Attempt* attempt = find_attempt(complete.call.id)) {
    attempt->outcome = complete.outcome;
    attempt->cause = complete.cause;
    attempt->completed = time;
    attempt->ended = now_;
    if (!complete.lingers) attempt->quiet = now_;
  }
}

void Ledger::counted(Time time, const Complete& complete) {
  const auto began = counts_in_flight_.extract(complete.call.id);
  if (began.empty() || complete.call.items.empty()) return;
  const Item& item = complete.call.items.front();
  Account& counted = account(item.key);
  Count count{.call = complete.call.id, .started = complete.started, .completed = time};
  count.began = began.mapped();
  if (complete.call.op == Op::fill) {
    count.stock = item.quantity;
    // What a fill amid orders overwrote is not known.
    const bool clean = complete.outcome == Outcome::ok && counted.trail.attempts.empty();
    counted.fill = clean ? std::optional(count) : std::nullopt;
    counted.final_read.reset();
  } else if (complete.outcome == Outcome::ok) {
    count.stock = complete.value.value_or(0);  // a key that is gone holds nothing
    counted.final_read = count;
  }
}

std::size_t Ledger::order_of(const Call& call) {
  auto& known = call.op == Op::refund ? refunds_ : orders_;
  const auto [entry, fresh] = known.try_emplace(call.subject, wave_.orders.size());
  if (fresh) {
    wave_.orders.push_back(
        {.op = call.op, .subject = call.subject, .user = call.user, .changes = changes_of(call)});
  }
  return entry->second;
}

Attempt* Ledger::find_attempt(CallId id) {
  const auto found = std::ranges::lower_bound(wave_.attempts, id, {}, &Attempt::id);
  return found != wave_.attempts.end() && found->id == id ? &*found : nullptr;
}

Account& Ledger::account(Key key) {
  while (wave_.accounts.size() < context_.header.rules.keys.size()) {
    wave_.accounts.push_back({.key = static_cast<Key>(wave_.accounts.size())});
  }
  return wave_.accounts.at(static_cast<std::size_t>(key));
}

bool Ledger::has_room_for(const Call& call) {
  for (const Item& item : call.items) {
    if (item.quantity < 0 || item.quantity > most_units_in_a_wave - units_) return false;
    units_ += item.quantity;
  }
  return !moves_stock(call) || wave_.attempts.size() < most_calls_in_a_wave;
}

void Ledger::close_wave() {
  sum_up_attempts(wave_);
  if (judge_(wave_, context_)) judged_ = true;
  wave_.attempts.clear();
  wave_.orders.clear();
  wave_.accounts.clear();
  wave_.users.clear();
  orders_.clear();
  refunds_.clear();
  counts_in_flight_.clear();
  units_ = 0;
  full_ = false;
}

}  // namespace lockstep::stock
