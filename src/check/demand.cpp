#include "check/demand.hpp"

#include <deque>
#include <map>
#include <unordered_map>
#include <unordered_set>

namespace lockstep {
namespace {

// Each gauge's feed() says whether the event took demand above supply.

const Call* invoked(const Event& event) {
  const auto* invoke = event.as<Invoke>();
  return invoke != nullptr && !invoke->call.probe ? &invoke->call : nullptr;
}

const Complete* completed(const Event& event) {
  const auto* done = event.as<Complete>();
  return done != nullptr && !done->call.probe ? done : nullptr;
}

class LockGauge {
 public:
  bool feed(const Rules& rules, const Event& event) {
    if (const Call* call = invoked(event); call != nullptr && call->op == Op::acquire) {
      Want& want = wants_[{event.process, call->subject}];
      if (++want.depth > 1) return false;
      want.items = call->items;
      return std::ranges::any_of(want.items,
                                 [&](const Item& item) { return ++tokens_[item.key] > rules.permits; });
    }
    if (const Complete* done = completed(event)) {
      const Op op = done->call.op;
      if (op != Op::release && (op != Op::acquire || done->outcome == Outcome::ok)) return false;
      const auto want = wants_.find({event.process, done->call.subject});
      if (want != wants_.end() && --want->second.depth == 0) drop(want);
    } else if (event.as<Crashed>() != nullptr) {
      auto want = wants_.lower_bound({event.process, 0});
      while (want != wants_.end() && want->first.first == event.process) drop(want++);
    }
    return false;
  }

 private:
  struct Want {
    Items items;
    int depth = 0;
  };
  using Wants = std::map<std::pair<Process, std::int64_t>, Want>;

  void drop(Wants::iterator want) {
    for (const Item& item : want->second.items) --tokens_[item.key];
    wants_.erase(want);
  }

  Wants wants_;
  std::unordered_map<Key, int> tokens_;
};

class StockGauge {
 public:
  bool feed(const Rules& rules, const Event& event) {
    if (const auto* done = event.as<Complete>(); done != nullptr && done->call.op == Op::fill) {
      if (done->outcome == Outcome::ok)
        left_[done->call.items.front().key] = done->call.items.front().quantity;
    } else if (const auto* change = event.as<PhaseChange>();
               change != nullptr && change->phase == Phase::settled) {
      *this = {};
    } else if (const Call* call = invoked(event)) {
      if ((call->op != Op::deduct && call->op != Op::transfer) || !orders_.insert(call->subject).second)
        return false;
      if (call->op == Op::transfer) return overdraws(call->items.front());
      if (rules.per_user > 0 && call->user != 0 && ++orders_of_[call->user] > rules.per_user) return true;
      return std::ranges::any_of(call->items, [&](const Item& item) { return overdraws(item); });
    }
    return false;
  }

 private:
  bool overdraws(const Item& item) {
    const auto left = left_.find(item.key);
    if (left == left_.end()) return false;
    left->second -= item.quantity;
    return left->second < 0;
  }

  std::unordered_map<Key, std::int64_t> left_;
  std::unordered_set<std::int64_t> orders_;
  std::unordered_map<std::int64_t, std::int64_t> orders_of_;  // by user
};

class WindowGauge {
 public:
  bool feed(const Rules& rules, const Event& event) {
    const Call* call = invoked(event);
    if (call == nullptr || call->op != Op::allow) return false;
    for (; !recent_.empty() && recent_.front().first <= event.time - rules.window; recent_.pop_front()) {
      asked_[recent_.front().second.key] -= recent_.front().second.quantity;
    }
    const Item& item = recent_.emplace_back(event.time, call->items.front()).second;
    return (asked_[item.key] += item.quantity) > rules.limit;
  }

 private:
  std::deque<std::pair<Time, Item>> recent_;
  std::unordered_map<Key, std::int64_t> asked_;
};

class BucketGauge {
 public:
  bool feed(const Rules& rules, const Event& event) {
    const Call* call = invoked(event);
    if (call == nullptr || call->op != Op::allow) return false;
    Bucket& bucket = buckets_[call->items.front().key];
    const double refill = static_cast<double>((event.time - bucket.at).count()) *
                          static_cast<double>(rules.limit) / static_cast<double>(rules.window.count());
    bucket = {std::max(0.0, bucket.spent - refill) + static_cast<double>(call->items.front().quantity),
              event.time};
    return bucket.spent > static_cast<double>(rules.burst > 0 ? rules.burst : rules.limit);
  }

 private:
  struct Bucket {
    double spent = 0;
    Time at{};
  };
  std::unordered_map<Key, Bucket> buckets_;
};

class RegisterGauge {
 public:
  bool feed(const Rules& /*rules*/, const Event& event) {
    if (const Call* call = invoked(event)) return count(*call, 1);
    if (const Complete* done = completed(event)) count(done->call, -1);
    return false;
  }

 private:
  struct InFlight {
    int reads = 0;
    int writes = 0;
  };

  bool count(const Call& call, int change) {
    if (call.op != Op::read && call.op != Op::write && call.op != Op::cas) return false;
    InFlight& calls = in_flight_[call.items.front().key];
    (call.op == Op::read ? calls.reads : calls.writes) += change;
    return calls.writes > 0 && calls.reads + calls.writes > 1;
  }

  std::unordered_map<Key, InFlight> in_flight_;
};

class QueueGauge {
 public:
  bool feed(const Rules& /*rules*/, const Event& event) {
    if (const Call* call = invoked(event); call != nullptr && call->op == Op::claim) {
      leave(event.process);
      working_on_.emplace(event.process, call->items.front().key);
      return !busy_.insert(call->items.front().key).second;
    }
    if (const Complete* done = completed(event)) {
      const Op op = done->call.op;
      if (op == Op::finish || (op == Op::claim && done->outcome != Outcome::ok)) leave(event.process);
    } else if (event.as<Crashed>() != nullptr) {
      leave(event.process);
    }
    return false;
  }

 private:
  void leave(Process process) {
    if (const auto work = working_on_.extract(process)) busy_.erase(work.mapped());
  }

  std::unordered_map<Process, Key> working_on_;
  std::unordered_set<Key> busy_;
};

using Gauge = std::variant<LockGauge, StockGauge, WindowGauge, BucketGauge, RegisterGauge, QueueGauge>;

Gauge gauge_for(const Rules& rules) {
  switch (rules.workload) {
    case Workload::lock:
      return LockGauge{};
    case Workload::stock:
      return StockGauge{};
    case Workload::limiter:
      return rules.contract == Contract::bucket ? Gauge(BucketGauge{}) : Gauge(WindowGauge{});
    case Workload::cas_register:
      return RegisterGauge{};
    case Workload::queue:
      break;
  }
  return QueueGauge{};
}

}  // namespace

struct Demand::State {
  const Rules& rules;
  Gauge gauge;
};

Demand::Demand(const Rules& rules) : state_(std::make_unique<State>(State{rules, gauge_for(rules)})) {}

Demand::~Demand() = default;

void Demand::feed(const Event& event) {
  if (exceeded()) return;
  if (std::visit([&](auto& gauge) { return gauge.feed(state_->rules, event); }, state_->gauge))
    state_.reset();
}

bool Demand::exceeded() const { return state_ == nullptr; }

std::string Demand::shortfall(Workload workload) {
  switch (workload) {
    case Workload::lock:
      return "no key was ever wanted by more clients than it has permits; raise clients or lock.hold, or "
             "lower "
             "lock.keys or think";
    case Workload::stock:
      return "the orders never asked for more than the stock; lower stock.initial or stock.keys, or raise "
             "clients, calls or duration";
    case Workload::limiter:
      return "the requests never asked for more than the limit; lower limiter.limit, limiter.keys or think, "
             "or "
             "raise clients or calls";
    case Workload::cas_register:
      return "no write or cas ever overlapped another call on its key; raise clients, or lower register.keys "
             "or "
             "think";
    case Workload::queue:
      break;
  }
  return "no two clients ever claimed from one queue or worked on it at the same time; raise clients, or "
         "lower "
         "queue.keys or think";
}

}  // namespace lockstep
