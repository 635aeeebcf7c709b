#include "workloads/stock/ledger.hpp"
#include "workloads/stock/stock.hpp"

namespace lockstep::inline workloads::stock {

namespace {

class StockDemand final : public Demand {
 public:
  bool feed(const Rules& rules, const Event& event) override {
    if (const auto* done = event.as<Complete>(); done != nullptr && done->call.op == ops::fill) {
      if (done->outcome == Outcome::ok) left_[key_of(done->call)] = done->call.items.front().quantity;
    } else if (is_settled(event)) {
      left_.clear();
      orders_.clear();
      orders_of_.clear();
      calls_ = 0;
    } else if (const Call* call = invoked(event)) {
      if (call->op != ops::deduct && call->op != ops::transfer) return false;
      // The checks do not judge the rest of such a round either.
      if (++calls_ > most_calls_in_a_round || !orders_.insert(call->subject)) return false;
      if (call->op == ops::transfer) return overdraws(call->items.front());
      if (rules[per_user] > 0 && user_of(*call) != 0 && ++orders_of_[user_of(*call)] > rules[per_user])
        return true;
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

}  // namespace

std::unique_ptr<Demand> make_demand(const Rules& /*rules*/) { return std::make_unique<StockDemand>(); }

}  // namespace lockstep::inline workloads::stock
