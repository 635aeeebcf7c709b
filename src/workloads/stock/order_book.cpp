#include "workloads/stock/order_book.hpp"

#include "workload/driver.hpp"

namespace lockstep::inline workloads::stock {
namespace {

constexpr Topic duplicating{"duplicate", Nature::input};
constexpr Topic refunding{"refund", Nature::input};
constexpr Topic transferring{"transfer", Nature::input};
constexpr Topic quantity_choice{"quantity", Nature::input};
constexpr Topic user_choice{"user", Nature::input};

constexpr int candidates = 4;  // for a duplicate or a refund, among the newest
constexpr std::int64_t spare_refusals = 8;
// A refusal with a reason, such as a busy lock, says little of the stock: one sale may cause several per
// rival.
constexpr std::int64_t plain_refusal_weight = 16;
// The checks keep a round in memory, and refunds may keep it from ever selling out.
constexpr std::int64_t most_calls_per_round = 100'000;

int as_options(std::int64_t count) { return static_cast<int>(std::min<std::int64_t>(count, INT32_MAX)); }

}  // namespace

Call OrderBook::next_call(Iteration& iteration) {
  const Settings& settings = pool_->settings;
  if (auto orphan = orphans_.extract(iteration.slot())) return std::move(orphan.mapped());

  // A double click comes soon: an order's marker need not outlive the TTL to catch it.
  const Time now = pool_->context.now();
  while (!recent_.empty() &&
         (recent_.size() > candidates || now - recent_.back().first > settings.rules.ttl / 2)) {
    recent_.pop_back();
  }
  const auto duplicate =
      static_cast<std::size_t>(iteration.draw(duplicating, 1 + candidates, settings.rules[duplicate_share]));
  if (duplicate > 0 && !recent_.empty()) return recent_[(duplicate - 1) % recent_.size()].call;

  const auto refund =
      static_cast<std::size_t>(iteration.draw(refunding, 1 + candidates, settings.rules[refund_share]));
  if (refund > 0 && !refundable_.empty()) {
    const auto chosen =
        refundable_.end() - 1 - static_cast<std::ptrdiff_t>((refund - 1) % refundable_.size());
    recent_.push_front({std::move(*chosen), now});
    refundable_.erase(chosen);
    recent_.front().call.op = ops::refund;
  } else {
    recent_.push_front({new_order(iteration), now});
  }
  return recent_.front().call;
}

Call OrderBook::new_order(Iteration& iteration) {
  const Settings& settings = pool_->settings;
  const RecipeTraits& traits = pool_->traits();
  const std::int64_t user =
      settings.rules[users] == 0
          ? next_user_++
          : first_user_ + iteration.pick(user_choice, as_options(settings.rules[users]));
  if (traits.has(ops::transfer) && (!traits.has(ops::deduct) || iteration.pick(transferring, 2) == 0)) {
    Items accounts = iteration.pick_keys(2);
    accounts.front().quantity = accounts.back().quantity = quantity(iteration, 0);
    return order(ops::transfer, std::move(accounts), user);
  }
  Items cart = iteration.pick_keys(settings.keys_per_call);
  for (std::size_t item = 0; item < cart.size(); ++item)
    cart[item].quantity = quantity(iteration, static_cast<int>(item));
  return order(ops::deduct, std::move(cart), user);
}

std::int64_t OrderBook::quantity(Iteration& iteration, int item) const {
  if (quantities_.empty()) return 1 + iteration.pick(quantity_choice, as_options(sizes.max_quantity), item);
  return quantities_[static_cast<std::size_t>(iteration.phase() + item) % quantities_.size()];
}

Call OrderBook::probe_order(Key key) {
  const Settings& settings = pool_->settings;
  const bool deducts = pool_->traits().has(ops::deduct);
  Items items = neighbouring_keys(settings.rules, key, deducts ? settings.keys_per_call : 2);
  for (Item& item : items) item.quantity = quantities_.empty() ? 1 : std::ranges::min(quantities_);
  return order(deducts ? ops::deduct : ops::transfer, std::move(items), next_user_++);
}

Call OrderBook::order(Op op, Items items, std::int64_t user) {
  return {.op = op, .items = std::move(items), .subject = pool_->next_subject(), .values = {user}};
}

void OrderBook::note(const Iteration& iteration, const Complete& result) {
  const Call& call = result.call;
  const Settings& settings = pool_->settings;
  ++calls_;
  if (result.cause == Cause::crash && settings.rules[retry_unknown]) orphans_[iteration.slot()] = call;
  if (result.outcome == Outcome::fail && call.op != ops::refund)
    refusals_ += result.cause == Cause::gave_up ? 1 : plain_refusal_weight;
  if (result.outcome != Outcome::ok || !answered_.emplace(call.subject, call.op).second) return;
  for (const Item& item : call.items)
    sold_ += static_cast<double>(call.op == ops::refund ? -item.quantity : item.quantity);
  if (sold_ > most_sold_) {
    most_sold_ = sold_;
    refusals_ = 0;
  }
  if (call.op == ops::deduct && settings.rules[refund_share] > 0) refundable_.push_back(call);
}

bool OrderBook::sold_out() const {
  const Settings& settings = pool_->settings;
  const double stock = static_cast<double>(sizes.initial) * static_cast<double>(settings.rules.keys.size());
  // Each rival may lose to one sale, so it takes more refusals than there are clients to show a standstill.
  const bool standstill = refusals_ >= plain_refusal_weight * (settings.clients + spare_refusals);
  const bool never_refuses = sold_ > 1.5 * stock && calls_ >= settings.clients;
  return standstill || never_refuses || calls_ >= most_calls_per_round;
}

}  // namespace lockstep::inline workloads::stock
