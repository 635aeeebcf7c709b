#include "check/stock_history.hpp"
#include "check/stock_oracle.hpp"
#include "side_by_side.hpp"
#include "support/dice.hpp"
#include "support/property.hpp"
#include "workloads/stock/subset_sum.hpp"

namespace lockstep::testing::sale {
namespace {

struct Features {
  bool transfers = true;
  bool unknowns = true;
  bool late_effects = true;  // a call may linger past the final reads
  std::int64_t per_user = 0;
  int blind_refusal_odds = 12;  // one call in so many fails without a look at the stock
  bool refunds_only = false;    // no other call fails so, and most are refunds
};

// A small round of carts, transfers, retries, duplicates and refunds against a shop that sometimes errs.
class RandomSale {
 public:
  RandomSale(std::uint64_t seed, Features features)
      : dice_(seed),
        features_(features),
        stock_{2 + dice_.below(5), 2 + dice_.below(5), dice_.below(5)},
        history_(stock_, features.per_user) {
    history_.header.rules.ttl = std::chrono::milliseconds(4 + dice_.below(16));
    for (int calls = 3 + dice_.below(7); calls > 0;) {
      const int client = 1 + dice_.below(3);
      if (!lingering_.empty() && dice_.below(4) == 0) fall_quiet();
      if (in_flight_.contains(client)) {
        end(client);
      } else {
        begin(client);
        --calls;
      }
    }
    while (!in_flight_.empty()) end(in_flight_.begin()->first);
    while (!lingering_.empty() && (!features.late_effects || dice_.below(2) == 0)) fall_quiet();
    for (const Key key : {a, b, c}) {
      if (dice_.below(10) == 0) {
        history_.read(key, std::nullopt, Outcome::info);
      } else {
        history_.read(key, stock(key));
      }
      if (!lingering_.empty()) fall_quiet();
    }
  }

  [[nodiscard]] const StockHistory& history() const { return history_; }

 private:
  std::int64_t& stock(Key key) { return stock_[static_cast<std::size_t>(key)]; }

  Call next_call() {
    if (!sent_.empty() && dice_.below(4) == 0) return dice_.one_of(sent_);
    if (!confirmed_.empty() && (features_.refunds_only || dice_.below(3) == 0))
      return refund(dice_.one_of(confirmed_));
    const std::int64_t subject = std::ssize(sent_) + 1;
    const Key key{dice_.below(3)};
    const Key other{(number(key) + 1 + dice_.below(2)) % 3};
    if (features_.transfers && dice_.below(3) == 0) return transfer(subject, key, other, 1 + dice_.below(4));
    Items cart = {{key, 1 + dice_.below(4)}};
    if (dice_.below(3) == 0) cart.push_back({other, 1 + dice_.below(3)});
    return order(subject, cart, 1 + dice_.below(2));
  }

  void begin(int client) {
    sent_.push_back(next_call());
    history_.begin(client, sent_.back());
    in_flight_[client] = history_.events.back().as<Invoke>()->call;
  }

  void end(int client) {
    const Call call = in_flight_.extract(client).mapped();
    if (features_.unknowns && dice_.below(3) == 0) {
      const bool lingers = dice_.below(2) == 0;
      if (lingers) lingering_.push_back(call);
      if (!lingers && dice_.below(2) == 0) serve(call);
      history_.end(client, Outcome::info, {.lingers = lingers});
    } else if ((call.op == stock::ops::refund || !features_.refunds_only) &&
               dice_.one_in(features_.blind_refusal_odds)) {
      history_.end(client, Outcome::fail, {.cause = dice_.below(3) == 0 ? Cause::gave_up : Cause::none});
    } else {
      const bool served = serve(call);
      if (served && call.op == stock::ops::deduct) confirmed_.push_back(call);
      history_.end(client, served ? Outcome::ok : Outcome::fail);
    }
  }

  void fall_quiet() {
    if (dice_.below(2) == 0) serve(lingering_.back());
    history_.then(Quiet{lingering_.back().id});
    lingering_.pop_back();
  }

  bool serve(const Call& call) {
    if (served_.contains({call.op, call.subject}) && dice_.below(5) != 0) return dice_.below(2) == 0;
    Items changes = call.items;
    bool fits = call.op != stock::ops::deduct || features_.per_user == 0 ||
                held_[stock::user_of(call)] < features_.per_user;
    for (Item& item : changes) {
      if (call.op == stock::ops::refund || (call.op == stock::ops::transfer && item.key != call.items[0].key))
        continue;
      fits = fits && stock(item.key) >= item.quantity;
      item.quantity = -item.quantity;
    }
    if (!fits && dice_.below(5) < 3) return false;
    if (dice_.below(8) == 0) changes.pop_back();
    for (const Item& item : changes) stock(item.key) += item.quantity;
    held_[stock::user_of(call)] += call.op == stock::ops::refund ? -1 : 1;
    served_.insert({call.op, call.subject});
    return true;
  }

  Dice dice_;
  Features features_;
  std::vector<std::int64_t> stock_;
  StockHistory history_;
  std::vector<Call> sent_;
  std::vector<Call> confirmed_;
  std::vector<Call> lingering_;
  std::map<int, Call> in_flight_;
  std::set<std::pair<Op, std::int64_t>> served_;
  std::map<std::int64_t, std::int64_t> held_;
};

enum class Claim : std::uint8_t { sound, exact };

void compare(const MakeCheck& make, bool (StockOracle::*explains)() const, Features features, Claim claim) {
  constexpr int cases = 1000;
  std::map<Result, int> results;
  check_property(cases, [&] {
    const RandomSale sale(drawn_seed(), features);
    RC_ASSERT(same_side_by_side(sale.history()));
    const Result result = sale.history().judge(make).result;
    const bool explained = (StockOracle(sale.history()).*explains)();
    ++results[result];
    if (explained) RC_ASSERT(result != Result::violated);
    if (!explained && claim == Claim::exact) RC_ASSERT(result == Result::violated);
  });
  EXPECT_GT(results[Result::held], cases / 10);
  EXPECT_GT(results[Result::violated], cases / 10);
}

TEST(StockProperty, NoOverdraftIsSoundAndWithoutTransfersExact) {
  const auto make = stock::no_overdraft().make;
  compare(make, &StockOracle::explains_without_overdraft, {}, Claim::sound);
  compare(make, &StockOracle::explains_without_overdraft, {.transfers = false}, Claim::exact);
}

TEST(StockProperty, ConservationIsSoundAndOnceAllIsQuietExact) {
  const auto make = stock::conservation().make;
  compare(make, &StockOracle::explains_final_reads, {}, Claim::sound);
  compare(make, &StockOracle::explains_final_reads, {.late_effects = false}, Claim::exact);
}

TEST(StockProperty, PerUserLimitIsExact) {
  for (const Features features : {Features{.per_user = 1}, Features{.transfers = false, .per_user = 1}}) {
    compare(stock::per_user_limit().make, &StockOracle::explains_within_user_limit, features, Claim::exact);
  }
}

TEST(StockProperty, RefusalsAreSoundAndWithoutUnknownOutcomesExact) {
  for (const std::int64_t per_user : {0, 2}) {
    Features features{.per_user = per_user, .blind_refusal_odds = 3};
    compare(stock::make_no_false_refusal, &StockOracle::explains_refusals, features, Claim::sound);
    features.unknowns = false;
    compare(stock::make_no_false_refusal, &StockOracle::explains_refusals, features, Claim::exact);
  }
}

TEST(StockProperty, RefusedRefundsAreJudgedExactly) {
  const Features features{
      .transfers = false, .unknowns = false, .blind_refusal_odds = 3, .refunds_only = true};
  compare(stock::make_no_false_refusal, &StockOracle::explains_refusals, features, Claim::exact);
}

TEST(SubsetSum, IsExactWithinItsBudgetAndSoundPastIt) {
  std::map<bool, int> answers;
  check_property(1000, [&] {
    std::vector<stock::SparseVector> terms;
    std::set<std::vector<std::int64_t>> sums = {{0, 0}};
    for (std::int64_t count = between(0, 9); count > 0; --count) {
      terms.push_back({{1, between(-5, 5)}, {0, between(-5, 5)}});
      for (const auto& sum : std::set(sums)) {
        sums.insert({sum[0] + terms.back()[1].value, sum[1] + terms.back()[0].value});
      }
    }
    const std::vector<std::int64_t> target = {between(-4, 4), between(-4, 4)};
    const bool impossible = !sums.contains(target);
    ++answers[impossible];
    RC_ASSERT(stock::no_subset_sums_to(target, terms) == impossible);
    if (!impossible)
      RC_ASSERT(!stock::no_subset_sums_to(target, terms, static_cast<std::size_t>(between(0, 60))));
  });
  EXPECT_GT(answers[true], 100);
  EXPECT_GT(answers[false], 100);
}

}  // namespace
}  // namespace lockstep::testing::sale
