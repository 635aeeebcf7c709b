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
  static bool was_granted(const Seat& slot, Op op) {
    return slot.last.call.op == op && slot.last.outcome == Outcome::ok;
  }
  static Call follow(const Seat& slot, Op op) {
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

  Call next_call(const Seat& slot) override {
    if (was_granted(slot, Op::acquire)) return follow(slot, Op::release);
    if (shape.scarce) return fresh(Op::acquire);
    return fresh(Op::acquire, slot.index + (shape.clients * dice.below(shape.keys / shape.clients)));
  }

  void run(Complete& done, Time now) override {
    if (done.call.op == Op::verify) return;
    Lock& lock = state_of(done.call);
    if (done.call.op == Op::release) {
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

  Call next_call(const Seat& slot) override {
    if (was_granted(slot, Op::deduct) && dice.one_in(20)) return follow(slot, Op::refund);
    Call order = fresh(Op::deduct);
    order.items.front().quantity = 1 + dice.below(3);
    order.user = 1 + dice.below(users);
    return order;
  }

  void run(Complete& done, Time /*now*/) override {
    if (done.call.op == Op::verify) return;
    std::int64_t& stock = state_of(done.call);
    const std::int64_t quantity = done.call.items.front().quantity;
    std::int64_t& orders = orders_of_[static_cast<std::size_t>(done.call.user)];
    if (done.call.op == Op::fill) {
      stock = quantity;
    } else if (done.call.op == Op::read) {
      done.value = stock;
    } else if (done.call.op == Op::refund) {
      stock += quantity;
      --orders;
    } else if (answer(done, stock >= quantity && orders < rules.per_user)) {
      stock -= quantity;
      ++orders;
    }
  }

  std::optional<Call> next_opening() override {
    if (next_key_ == 0) orders_of_.assign(users + 1, 0);
    std::optional<Call> fill = on_next_key(Op::fill);
    if (fill) fill->items.front().quantity = shape.scarce ? 20'000 / shape.keys : huge;
    return fill;
  }
  std::optional<Call> next_closing(const Seat& /*slot*/) override { return on_next_key(Op::read); }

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

  Call next_call(const Seat& /*slot*/) override { return fresh(Op::allow); }

  void run(Complete& done, Time now) override {
    if (done.call.op == Op::verify) return;
    Limiter& key = state_of(done.call);
    const auto limit = static_cast<double>(rules.limit);
    if (rules.contract == Contract::sliding) {
      for (; !key.log.empty() && key.log.front() <= now - rules.window; key.log.pop_front()) --key.spent;
    } else if (rules.contract == Contract::bucket) {
      key.spent = std::max(0.0, key.spent - (limit * (now - key.since) / rules.window));
      key.since = now;
    } else if (now >= key.since + rules.window) {
      key.since = rules.contract == Contract::fixed ? now : now - now % rules.window;
      key.spent = 0;
    }
    if (!answer(done, key.spent + 1 <= limit)) return;
    ++key.spent;
    if (rules.contract == Contract::sliding) key.log.push_back(now);
  }
};

class Registers final : public Keyed<std::optional<std::int64_t>> {
 public:
  using Keyed::Keyed;

  Call next_call(const Seat& slot) override {
    if (!was_granted(slot, Op::read) || !slot.last.value) return fresh(dice.one_in(4) ? Op::write : Op::read);
    Call cas = fresh(Op::cas, number(slot.last.call.items.front().key));
    cas.expected = *slot.last.value;
    return cas;
  }

  void run(Complete& done, Time /*now*/) override {
    if (done.call.op == Op::verify) return;
    std::optional<std::int64_t>& value = state_of(done.call);
    if (done.call.op == Op::read) {
      done.value = value;
    } else if (answer(done, done.call.op == Op::write || value == done.call.expected)) {
      value = done.call.subject;
    }
  }
};

class Queues final : public Keyed<std::deque<std::int64_t>> {
 public:
  using Keyed::Keyed;

  Call next_call(const Seat& slot) override {
    if (const std::optional<Call> finish = owed_by(slot)) return *finish;
    if (dice.one_in(10)) return fresh(Op::sweep);
    return fresh(dice.below(100) < (shape.scarce ? 10 : 48) ? Op::put : Op::claim);
  }

  void run(Complete& done, Time /*now*/) override {
    if (done.call.op == Op::put) state_of(done.call).push_back(done.call.subject);
    if (done.call.op != Op::claim) return;
    std::deque<std::int64_t>& tasks = state_of(done.call);
    if (!answer(done, !tasks.empty())) return;
    done.value = tasks.front();
    tasks.pop_front();
  }

  std::optional<Call> owed_by(const Seat& slot) override {
    if (!was_granted(slot, Op::claim)) return std::nullopt;
    Call finish = follow(slot, Op::finish);
    finish.subject = slot.last.value.value_or(0);
    return finish;
  }

  std::optional<Call> next_closing(const Seat& slot) override {
    if (std::optional<Call> finish = owed_by(slot)) return finish;
    while (drained_ < shape.keys && states[static_cast<std::size_t>(drained_)].empty()) ++drained_;
    return drained_ < shape.keys ? std::optional(fresh(Op::claim, drained_)) : std::nullopt;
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
  Rules rules{.workload = shape.workload,
              .ttl = ttl,
              .verifies = true,
              .grant_within = ttl / 4,
              .per_user = shape.endless ? huge : (shape.scarce ? 2 : 8),
              .contract = shape.contract,
              .limit = shape.endless ? huge : limit,
              .window = shape.endless ? 1h : 500ms};
  for (int key = 0; key < shape.keys; ++key) rules.keys.push_back("key:" + std::to_string(key));
  return rules;
}

std::unique_ptr<Service> service_of(const Shape& shape, const Rules& rules) {
  switch (shape.workload) {
    case Workload::lock:
      return std::make_unique<Locks>(shape, rules);
    case Workload::stock:
      return std::make_unique<Stocks>(shape, rules);
    case Workload::limiter:
      return std::make_unique<Limiters>(shape, rules);
    case Workload::cas_register:
      return std::make_unique<Registers>(shape, rules);
    case Workload::queue:
      break;
  }
  return std::make_unique<Queues>(shape, rules);
}

}  // namespace lockstep::bench
