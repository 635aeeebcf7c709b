#include "check/fifo.hpp"
#include "check/id_map.hpp"
#include "workloads/limiter/contract.hpp"
#include "workloads/limiter/limiter.hpp"

namespace lockstep::inline workloads::limiter {

namespace {

class WindowDemand final : public Demand {
 public:
  bool feed(const Rules& rules, const Event& event) override {
    const Call* call = invoked(event);
    if (call == nullptr || call->op != ops::allow) return false;
    for (; !recent_.empty() && recent_.front().time <= event.time - rules[window]; recent_.pop_front()) {
      keys_[recent_.front().item.key].asked -= recent_.front().item.quantity;
      ++lapsed_;
    }
    const Item& item = call->items.front();
    Asked& key = keys_[item.key];
    // To bound memory, a call then counts as made with a slightly earlier one, which can only hide demand.
    if (recent_.size() >= most_exact && key.latest >= lapsed_ &&
        event.time - request(key.latest).time < rules[window] / 32) {
      request(key.latest).item.quantity += item.quantity;
    } else {
      key.latest = lapsed_ + static_cast<std::int64_t>(recent_.size());
      recent_.push_back({event.time, item});
    }
    return (key.asked += item.quantity) > rules[limit];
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

class BucketDemand final : public Demand {
 public:
  bool feed(const Rules& rules, const Event& event) override {
    const Call* call = invoked(event);
    if (call == nullptr || call->op != ops::allow) return false;
    Bucket& bucket = buckets_[key_of(*call)];
    const double refill = bucket_refill(rules, event.time - bucket.at);
    bucket = {std::max(0.0, bucket.spent - refill) + static_cast<double>(call->items.front().quantity),
              event.time};
    return bucket.spent > static_cast<double>(limiter_capacity(rules));
  }

 private:
  IdMap<Key, Bucket> buckets_;
};

}  // namespace

std::unique_ptr<Demand> make_demand(const Rules& rules) {
  if (rules[contract] == Contract::bucket) return std::make_unique<BucketDemand>();
  return std::make_unique<WindowDemand>();
}

}  // namespace lockstep::inline workloads::limiter
