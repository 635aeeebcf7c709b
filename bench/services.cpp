#include "traffic.hpp"

namespace lockstep::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t huge = 1'000'000'000'000;
constexpr std::int64_t users = 20'000;

// A service with a state for each key.
template <typename State>
class Keyed : public Service {
 public:
  Keyed(const Shape& shape, const Rules& rules) : shape(shape), rules(rules), states(rules.keys.size()) {}

 protected:
  Call fresh(Op op, std::int64_t key) {
    return {.op = op, .items = {{static_cast<Key>(key)}}, .subject = ++subjects};
  }
  Call fresh(Op op) { return fresh(op, dice.below(shape.keys)); }
  State& state_of(const Call& call) { return states[static_cast<std::size_t>(call.items.front().key)]; }
  static bool was_granted(const Slot& slot, Op op) {
    return slot.last.call.op == op && slot.last.outcome == Outcome::ok;
  }
  static Call follow(const Slot& slot, Op op) {
    Call call = slot.last.call;
    call.op = op;
    return call;
  }
  static bool answer(Complete& done, bool granted) {
    done.outcome = granted ? Outcome::ok : Outcome::fail;
    return granted;
  }

  const Shape& shape;
  const Rules& rules;
  std::vector<State> states;
  Dice dice;
  std::int64_t subjects = 0;
};

struct Lock {
  std::int64_t token = 0;
  Time until{};
};

class Locks final : public Keyed<Lock> {
 public:
  using Keyed::Keyed;

  Call next_call(const Slot& slot) override {
    if (was_granted(slot, lock::ops::acquire)) return follow(slot, lock::ops::release);
    if (shape.scarce) return fresh(lock::ops::acquire);
    return fresh(lock::ops::acquire, slot.index + (shape.clients * dice.below(shape.keys / shape.clients)));
  }

  void run(Complete& done, Time now) override {
    if (done.call.op == Op::verify) return;
    Lock& lock = state_of(done.call);
    if (done.call.op == lock::ops::release) {
      if (lock.token == done.call.subject) lock = {};
    } else if (answer(done, lock.until <= now)) {
      lock = {done.call.subject, now + rules.ttl};
      done.fence = ++fences_;
    }
  }

 private:
  std::int64_t fences_ = 0;
};

class Stocks final : public Keyed<std::int64_t> {
 public:
  using Keyed::Keyed;

  Call next_call(const Slot& slot) override {
    if (was_granted(slot, stock::ops::deduct) && dice.one_in(20)) return follow(slot, stock::ops::refund);
    Call order = fresh(stock::ops::deduct);
    order.items.front().quantity = 1 + dice.below(3);
    order.values[0] = 1 + dice.below(users);
    return order;
  }

  void run(Complete& done, Time /*now*/) override {
    if (done.call.op == Op::verify) return;
    std::int64_t& stock = state_of(done.call);
    const std::int64_t quantity = done.call.items.front().quantity;
    std::int64_t& orders = orders_of_[static_cast<std::size_t>(stock::user_of(done.call))];
    if (done.call.op == stock::ops::fill) {
      stock = quantity;
    } else if (done.call.op == stock::ops::read) {
      done.value = stock;
    } else if (done.call.op == stock::ops::refund) {
      stock += quantity;
      --orders;
    } else if (answer(done, stock >= quantity && orders < rules[stock::per_user])) {
      stock -= quantity;
      ++orders;
    }
  }

  std::optional<Call> next_opening() override {
    if (next_key_ == 0) orders_of_.assign(users + 1, 0);
    std::optional<Call> fill = on_next_key(stock::ops::fill);
    if (fill) fill->items.front().quantity = shape.scarce ? 20'000 / shape.keys : huge;
    return fill;
  }
  std::optional<Call> next_closing(const Slot& /*slot*/) override { return on_next_key(stock::ops::read); }

 private:
  std::optional<Call> on_next_key(Op op) {
    if (next_key_ < shape.keys) return fresh(op, next_key_++);
    next_key_ = 0;
    return std::nullopt;
  }

  std::vector<std::int64_t> orders_of_;  // by user
  int next_key_ = 0;
};

struct Limiter {
  std::deque<Time> log;
  Time since = -1h;  // the window opened, or the bucket was last looked at
  double spent = 0;
};

class Limiters final : public Keyed<Limiter> {
 public:
  using Keyed::Keyed;

  Call next_call(const Slot& /*slot*/) override { return fresh(limiter::ops::allow); }

  void run(Complete& done, Time now) override {
    if (done.call.op == Op::verify) return;
    Limiter& key = state_of(done.call);
    const auto limit = static_cast<double>(rules[limiter::limit]);
    if (rules[limiter::contract] == Contract::sliding) {
      for (; !key.log.empty() && key.log.front() <= now - rules[limiter::window]; key.log.pop_front())
        --key.spent;
    } else if (rules[limiter::contract] == Contract::bucket) {
      key.spent = std::max(0.0, key.spent - (limit * (now - key.since) / rules[limiter::window]));
      key.since = now;
    } else if (now >= key.since + rules[limiter::window]) {
      key.since = rules[limiter::contract] == Contract::fixed ? now : now - now % rules[limiter::window];
      key.spent = 0;
    }
    if (!answer(done, key.spent + 1 <= limit)) return;
    ++key.spent;
    if (rules[limiter::contract] == Contract::sliding) key.log.push_back(now);
  }
};

class Registers final : public Keyed<std::optional<std::int64_t>> {
 public:
  using Keyed::Keyed;

  Call next_call(const Slot& slot) override {
    if (!was_granted(slot, cas_register::ops::read) || !slot.last.value)
      return fresh(dice.one_in(4) ? cas_register::ops::write : cas_register::ops::read);
    Call cas = fresh(cas_register::ops::cas, number(slot.last.call.items.front().key));
    cas.values[1] = *slot.last.value;
    return cas;
  }

  void run(Complete& done, Time /*now*/) override {
    if (done.call.op == Op::verify) return;
    std::optional<std::int64_t>& value = state_of(done.call);
    if (done.call.op == cas_register::ops::read) {
      done.value = value;
    } else if (answer(done, done.call.op == cas_register::ops::write ||
                                value == cas_register::expected_by(done.call))) {
      value = done.call.subject;
    }
  }
};

class Queues final : public Keyed<std::deque<std::int64_t>> {
 public:
  using Keyed::Keyed;

  Call next_call(const Slot& slot) override {
    if (const std::optional<Call> finish = owed_by(slot)) return *finish;
    if (dice.one_in(10)) return fresh(queue::ops::sweep);
    return fresh(dice.below(100) < (shape.scarce ? 10 : 48) ? queue::ops::put : queue::ops::claim);
  }

  void run(Complete& done, Time /*now*/) override {
    if (done.call.op == queue::ops::put) state_of(done.call).push_back(done.call.subject);
    if (done.call.op != queue::ops::claim) return;
    std::deque<std::int64_t>& tasks = state_of(done.call);
    if (!answer(done, !tasks.empty())) return;
    done.value = tasks.front();
    tasks.pop_front();
  }

  std::optional<Call> owed_by(const Slot& slot) override {
    if (!was_granted(slot, queue::ops::claim)) return std::nullopt;
    Call finish = follow(slot, queue::ops::finish);
    finish.subject = slot.last.value.value_or(0);
    return finish;
  }

  std::optional<Call> next_closing(const Slot& slot) override {
    if (std::optional<Call> finish = owed_by(slot)) return finish;
    while (drained_ < shape.keys && states[static_cast<std::size_t>(drained_)].empty()) ++drained_;
    return drained_ < shape.keys ? std::optional(fresh(queue::ops::claim, drained_)) : std::nullopt;
  }

 private:
  int drained_ = 0;
};

}  // namespace

Rules rules_of(const Shape& shape) {
  // A call takes 10 microseconds for each client, and a TTL must outlast the slowest.
  const Duration ttl = shape.clients * 1ms;
  // A limit is just above what is asked of a key in a window, or far below it.
  const std::int64_t asked = calls_per_second / 2 / shape.keys;
  const std::int64_t limit = shape.scarce ? 1 + (asked / 20) : 5 + asked + (asked / 10);
  Rules rules{.schema = shape.workload, .ttl = ttl, .verifies = true, .grant_within = ttl / 4};
  if (shape.workload == &stock::schema)
    rules.parameters.set(stock::per_user, shape.endless ? huge : (shape.scarce ? 2 : 8));
  if (shape.workload == &limiter::schema) {
    rules = with(rules, limiter::contract, shape.contract, limiter::limit, shape.endless ? huge : limit,
                 limiter::window, shape.endless ? 1h : 500ms);
  }
  for (int key = 0; key < shape.keys; ++key) rules.keys.push_back("key:" + std::to_string(key));
  return rules;
}

std::unique_ptr<Service> service_of(const Shape& shape, const Rules& rules) {
  if (shape.workload == &lock::schema) return std::make_unique<Locks>(shape, rules);
  if (shape.workload == &stock::schema) return std::make_unique<Stocks>(shape, rules);
  if (shape.workload == &limiter::schema) return std::make_unique<Limiters>(shape, rules);
  if (shape.workload == &cas_register::schema) return std::make_unique<Registers>(shape, rules);
  return std::make_unique<Queues>(shape, rules);
}

}  // namespace lockstep::bench
