#include "check/demand.hpp"

#include "check/fifo.hpp"
#include "workloads/limiter/contract.hpp"
#include "check/lease/lock_attempt.hpp"
#include "workloads/stock/ledger.hpp"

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
      if (Want* nesting = wants_.find(call->subject)) {
        ++nesting->depth;
        return false;
      }
      return std::ranges::any_of(wants_.add(event, *call).keys,
                                 [&](Key key) { return ++tokens_[key] > rules.permits; });
    }
    if (const Complete* done = completed(event)) {
      const Op op = done->call.op;
      if (op != Op::release && (op != Op::acquire || done->outcome == Outcome::ok)) return false;
      Want* want = wants_.find(done->call.subject);
      if (want != nullptr && --want->depth == 0) drop(*want);
    } else if (event.as<Crashed>() != nullptr) {
      for (const std::int64_t token : wants_.orphan(event.process)) drop(*wants_.find(token));
    }
    return false;
  }

 private:
  struct Want : LockAttempt {
    int depth = 1;
  };

  void drop(const Want& want) {
    for (const Key key : want.keys) --tokens_[key];
    wants_.erase(want);
  }

  LockAttempts<Want> wants_;
  IdMap<Key, int> tokens_;
};

class StockGauge {
 public:
  bool feed(const Rules& rules, const Event& event) {
    if (const auto* done = event.as<Complete>(); done != nullptr && done->call.op == Op::fill) {
      if (done->outcome == Outcome::ok)
        left_[done->call.items.front().key] = done->call.items.front().quantity;
    } else if (const auto* change = event.as<PhaseChange>();
               change != nullptr && change->phase == Phase::settled) {
      left_.clear();
      orders_.clear();
      orders_of_.clear();
      calls_ = 0;
    } else if (const Call* call = invoked(event)) {
      if (call->op != Op::deduct && call->op != Op::transfer) return false;
      // The checks do not judge the rest of such a wave either.
      if (++calls_ > stock::most_calls_in_a_wave || !orders_.insert(call->subject)) return false;
      if (call->op == Op::transfer) return overdraws(call->items.front());
      if (rules.per_user > 0 && call->user != 0 && ++orders_of_[call->user] > rules.per_user) return true;
      return std::ranges::any_of(call->items, [&](const Item& item) { return overdraws(item); });
    }
    return false;
  }

 private:
  bool overdraws(const Item& item) {
    std::int64_t* left = left_.find(item.key);
    return left != nullptr && (*left -= item.quantity) < 0;
  }

  IdMap<Key, std::int64_t> left_;
  IdSet orders_;
  IdMap<std::int64_t, std::int32_t> orders_of_;  // by user
  std::size_t calls_ = 0;
};

class WindowGauge {
 public:
  bool feed(const Rules& rules, const Event& event) {
    const Call* call = invoked(event);
    if (call == nullptr || call->op != Op::allow) return false;
    for (; !recent_.empty() && recent_.front().time <= event.time - rules.window; recent_.pop_front()) {
      keys_[recent_.front().item.key].asked -= recent_.front().item.quantity;
      ++lapsed_;
    }
    const Item& item = call->items.front();
    Asked& key = keys_[item.key];
    // To bound memory, a call then counts as made with a slightly earlier one, which can only hide demand.
    if (recent_.size() >= most_exact && key.latest >= lapsed_ &&
        event.time - request(key.latest).time < rules.window / 32) {
      request(key.latest).item.quantity += item.quantity;
    } else {
      key.latest = lapsed_ + static_cast<std::int64_t>(recent_.size());
      recent_.push_back({event.time, item});
    }
    return (key.asked += item.quantity) > rules.limit;
  }

 private:
  struct Request {
    Time time{};
    Item item;
  };
  struct Asked {
    std::int64_t asked = 0;
    std::int64_t latest = -1;  // its request, counting from the trial's first
  };
  static constexpr std::size_t most_exact = 250'000;

  Request& request(std::int64_t number) { return recent_[static_cast<std::size_t>(number - lapsed_)]; }

  Fifo<Request> recent_;
  std::int64_t lapsed_ = 0;
  IdMap<Key, Asked> keys_;
};

struct Bucket {
  double spent = 0;
  Time at{};
};

class BucketGauge {
 public:
  bool feed(const Rules& rules, const Event& event) {
    const Call* call = invoked(event);
    if (call == nullptr || call->op != Op::allow) return false;
    Bucket& bucket = buckets_[call->items.front().key];
    const double refill = bucket_refill(rules, event.time - bucket.at);
    bucket = {std::max(0.0, bucket.spent - refill) + static_cast<double>(call->items.front().quantity),
              event.time};
    return bucket.spent > static_cast<double>(limiter_capacity(rules));
  }

 private:
  IdMap<Key, Bucket> buckets_;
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

  IdMap<Key, InFlight> in_flight_;
};

class QueueGauge {
 public:
  bool feed(const Rules& /*rules*/, const Event& event) {
    if (const Call* call = invoked(event); call != nullptr && call->op == Op::claim) {
      leave(event.process);
      working_on_.emplace(event.process, call->items.front().key);
      return std::exchange(busy_[call->items.front().key], true);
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
    if (const std::optional<Key> key = working_on_.take(process)) busy_[*key] = false;
  }

  IdMap<Process, Key> working_on_;
  IdMap<Key, bool> busy_;
};

using Gauge = std::variant<LockGauge, StockGauge, WindowGauge, BucketGauge, RegisterGauge, QueueGauge>;

Gauge gauge_for(const Rules& rules) {
  switch (rules.workload) {
    case Workload::lock:
      return Gauge(std::in_place_type<LockGauge>);
    case Workload::stock:
      return Gauge(std::in_place_type<StockGauge>);
    case Workload::limiter:
      if (rules.contract == Contract::bucket) return Gauge(std::in_place_type<BucketGauge>);
      return Gauge(std::in_place_type<WindowGauge>);
    case Workload::cas_register:
      return Gauge(std::in_place_type<RegisterGauge>);
    case Workload::queue:
      break;
  }
  return Gauge(std::in_place_type<QueueGauge>);
}

}  // namespace

struct Demand::State {
  explicit State(const Rules& rules) : rules(rules), gauge(gauge_for(rules)) {}

  const Rules& rules;
  Gauge gauge;
};

Demand::Demand(const Rules& rules) : state_(std::make_unique<State>(rules)) {}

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
      return "no key was ever wanted by more clients than it has permits; "
             "raise clients or lock.hold, or lower lock.keys or think";
    case Workload::stock:
      return "the orders never asked for more than the stock; "
             "lower stock.initial or stock.keys, or raise clients, calls or duration";
    case Workload::limiter:
      return "the requests never asked for more than the limit; "
             "lower limiter.limit, limiter.keys or think, or raise clients or calls";
    case Workload::cas_register:
      return "no write or cas ever overlapped another call on its key; "
             "raise clients, or lower register.keys or think";
    case Workload::queue:
      break;
  }
  return "no two clients ever claimed from one queue or worked on it at the same time; "
         "raise clients, or lower queue.keys or think";
}

}  // namespace lockstep
