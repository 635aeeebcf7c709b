#pragma once

#include "support/written_history.hpp"

namespace lockstep::testing::sale {

inline constexpr Key a{0};
inline constexpr Key b{1};
inline constexpr Key c{2};

inline Call order(std::int64_t number, Items cart, std::int64_t user = 0) {
  return {.op = stock::ops::deduct, .items = std::move(cart), .subject = number, .values = {user}};
}
inline Call refund(Call order) {
  order.op = stock::ops::refund;
  return order;
}
inline Call transfer(std::int64_t number, Key from, Key to, std::int64_t quantity) {
  return call(stock::ops::transfer, number, {{from, quantity}, {to, quantity}});
}

// A written history of stock, with a word for each kind of call. Each event comes a millisecond after the
// last.
class StockHistory : public WrittenHistory {
 public:
  explicit StockHistory(const std::vector<std::int64_t>& initial, std::int64_t per_user = 0)
      : WrittenHistory(
            with({.schema = &stock::schema, .keys = {"a", "b", "c"}, .ttl = 1s}, stock::per_user, per_user)) {
    fill(initial);
  }

  StockHistory& begin(int client, Call call) {
    invoke(now(), client, std::move(call));
    return *this;
  }
  StockHistory& end(int client, Outcome outcome, Complete extra = {}) {
    complete(now(), client, outcome, std::move(extra));
    return *this;
  }
  StockHistory& whole(int client, Call call, Outcome outcome, Complete extra = {}) {
    return begin(client, std::move(call)).end(client, outcome, std::move(extra));
  }
  StockHistory& then(Event::Body body) {
    add(now(), 0, std::move(body));
    return *this;
  }

  // These give the keys in turn, from `a`.
  StockHistory& fill(const std::vector<std::int64_t>& initial) {
    int key = 0;
    for (const auto stock : initial)
      whole(admin, call(stock::ops::fill, 0, {{Key{key++}, stock}}), Outcome::ok);
    return *this;
  }
  StockHistory& ends_at(const std::vector<std::int64_t>& stocks) {
    int key = 0;
    for (const auto stock : stocks) read(Key{key++}, stock);
    return then(PhaseChange{Phase::settled});
  }
  StockHistory& read(Key key, std::optional<std::int64_t> stock, Outcome outcome = Outcome::ok) {
    return whole(admin, call(stock::ops::read, 0, {{key}}), outcome, {.value = stock});
  }

 private:
  static constexpr int admin = 9;
  [[nodiscard]] std::int64_t now() const { return std::ssize(events); }
};

}  // namespace lockstep::testing::sale
