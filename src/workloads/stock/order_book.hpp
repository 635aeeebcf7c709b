#pragma once

#include <deque>
#include <map>
#include <set>

#include "workload/iteration.hpp"
#include "workloads/stock/stock.hpp"

namespace lockstep::inline workloads::stock {

// The sizes of one restock round.
struct StockSizes {
  std::int64_t initial = 0;
  std::int64_t max_quantity = 1;
};

// Decides what the buyers of one round send: new orders, refunds, duplicates and retries.
class OrderBook {
 public:
  // Its users are numbered from `first_user`, so that no round meets another's.
  OrderBook(ClientPool& pool, std::int64_t first_user, StockSizes its_sizes)
      : sizes(its_sizes),
        pool_(&pool),
        first_user_(first_user),
        next_user_(first_user + pool.settings.rules[users]) {}

  Call next_call(Iteration& iteration);
  // The smallest order on that key, from a user who has bought nothing.
  Call probe_order(Key key);
  void note(const Iteration& iteration, const Complete& result);

  // The stock or the buyers' allowances have run out, so that more calls would only test refusals.
  [[nodiscard]] bool sold_out() const;
  [[nodiscard]] std::int64_t next_free_user() const { return next_user_; }

  StockSizes sizes;

 private:
  struct Sent {
    Call call;
    Time first{};
  };

  Call new_order(Iteration& iteration);
  Call order(Op op, Items items, std::int64_t user);
  std::int64_t quantity(Iteration& iteration, int item) const;

  ClientPool* pool_;
  std::vector<std::int64_t> quantities_ = pool_->settings.rules[quantities];
  std::int64_t first_user_;
  std::int64_t next_user_;
  std::deque<Sent> recent_;                         // what a duplicate may repeat, newest first
  std::set<std::pair<std::int64_t, Op>> answered_;  // orders and refunds that were accepted
  std::vector<Call> refundable_;
  std::map<int, Call> orphans_;  // by slot: what a crashed client's replacement sends again
  double sold_ = 0;              // in units, less refunds
  double most_sold_ = 0;
  std::int64_t refusals_ = 0;  // since the sales last reached a new height
  std::int64_t calls_ = 0;
};

}  // namespace lockstep::inline workloads::stock
