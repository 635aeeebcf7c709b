#include <cmath>

#include "check/containers.hpp"
#include "check/lingering.hpp"
#include "check/per_key.hpp"
#include "check/refusal_context.hpp"
#include "check/words.hpp"
#include "workloads/limiter/contract.hpp"

namespace lockstep::inline workloads::limiter {
namespace {

// While all keys together hold more charges than this, each lapses with its neighbours, a little later.
constexpr std::size_t most_exact_charges = 1'000'000;
constexpr std::int64_t coarse_charges_per_window = 32;

// The most that can be charged to one key, with every call taken to run as late as it could.
//
// Sound limiters may charge the calls that they refuse. A sliding log or a weighted pair of counters may
// count them like any other, and a bucket may be emptied by them, but not run into debt. A counter that
// starts each window at zero refuses nothing until the admitted calls and one more exceed the limit, so there
// only the costliest refusal counts.
class Charges {
 public:
  // `kept` counts the charges of all keys.
  Charges(const Header& header, std::size_t& kept) : header_(&header), kept_(&kept) {}

  void call_began(std::int64_t cost) {
    running_ += cost;
    ever_begun_ += cost;
  }

  void call_ended(Time now, std::int64_t cost, bool refused) {
    advance(now);
    running_ -= cost;
    const Contract kind = header_->rules[contract];
    // An oversized one may fill such a counter by itself. It is charged in full, so that it lapses on time.
    if (refused && (kind == Contract::fixed || kind == Contract::aligned) &&
        cost <= limiter_capacity(header_->rules)) {
      costliest_refusal_ = {lapse(now), std::max(costliest_refusal_.cost, cost)};
      return;
    }
    if (const Time until = lapse(now); !recent_.empty() && recent_.back().until >= until) {
      recent_.back().cost += cost;
    } else {
      const bool crowded = ++*kept_ > most_exact_charges;
      recent_.push_back(
          {crowded ? until + (header_->rules[window] / coarse_charges_per_window) : until, cost});
    }
    recent_cost_ += cost;
    // To bound memory: while the newer ones fill the limiter by themselves, the oldest is charged with the
    // next.
    while (recent_.size() > 1 && recent_cost_ - recent_.front().cost >= limiter_capacity(header_->rules)) {
      recent_[1].cost += recent_.front().cost;
      drop_oldest();
    }
  }

  // What may stand in the way of a call of this cost that begins now.
  std::int64_t against(Time now, std::int64_t cost) {
    advance(now);
    if (header_->rules[contract] == Contract::weighted) return running_ + weighted_cost(now);
    const auto missing = missing_ > 0 ? static_cast<std::int64_t>(std::ceil(missing_at(now))) : 0;
    return running_ + recent_cost_ + missing + std::max<std::int64_t>(costliest_refusal_.cost - cost, 0);
  }

  [[nodiscard]] std::int64_t ever_begun() const { return ever_begun_; }

 private:
  struct Charge {
    Time until{};
    std::int64_t cost = 0;
  };

  // Until when a call that ends now counts. After that a bucket begins to make it up.
  [[nodiscard]] Time lapse(Time now) const {
    const Rules& rules = header_->rules;
    const Duration blur = clock_error(rules);
    if (rules[contract] == Contract::bucket) return now + blur;
    if (rules[contract] == Contract::aligned || rules[contract] == Contract::weighted) {
      const int windows = rules[contract] == Contract::weighted ? 2 : 1;
      return aligned_window_start(*header_, now + blur) + (windows * rules[window]) + blur;
    }
    return now + rules[window] + blur;
  }

  // A charge fades during the last window before it lapses.
  [[nodiscard]] std::int64_t weighted_cost(Time now) const {
    std::int64_t cost = 0;
    for (const Charge& charge : recent_) {
      const double share =
          std::min(1.0, std::chrono::duration<double>(charge.until - now) / header_->rules[window]);
      cost += static_cast<std::int64_t>(std::ceil(share * static_cast<double>(charge.cost)));
    }
    return cost;
  }

  void drop_oldest() {
    recent_.pop_front();
    --*kept_;
  }

  void advance(Time now) {
    if (costliest_refusal_.until < now) costliest_refusal_ = {};
    while (!recent_.empty() && recent_.front().until < now) {
      if (const Charge oldest = recent_.front(); header_->rules[contract] == Contract::bucket) {
        missing_ = std::min(missing_at(oldest.until) + static_cast<double>(oldest.cost),
                            static_cast<double>(limiter_capacity(header_->rules)));
        missing_since_ = oldest.until;
      }
      recent_cost_ -= recent_.front().cost;
      drop_oldest();
    }
  }

  [[nodiscard]] double missing_at(Time time) const {
    return std::max(missing_ - bucket_refill(header_->rules, time - missing_since_), 0.0);
  }

  const Header* header_;
  std::size_t* kept_;
  std::int64_t running_ = 0;
  std::int64_t ever_begun_ = 0;
  Fifo<Charge> recent_;
  std::int64_t recent_cost_ = 0;
  Charge costliest_refusal_;
  double missing_ = 0;  // from a bucket, at missing_since_
  Time missing_since_{};
};

class LimiterRefusals final : public CheckBase {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    test_.feed(event);
    hit_calls_.feed(event);
    if (const auto* invoke = event.as<Invoke>()) {
      if (invoke->call.op == ops::allow) invoked(event.time, invoke->call);
    } else if (const auto* complete = event.as<Complete>()) {
      if (complete->call.op == ops::allow) completed(event, *complete);
    } else if (const auto* quiet = event.as<Quiet>()) {
      if (const auto call = lingering_.take(quiet->call)) {
        charges(call->key).call_ended(event.time, call->quantity, false);
      }
    }
  }

  Conclusion finish() override {
    if (lingering_.overflowed()) return too_many_lingered();
    return any_refused_ ? Conclusion::held() : Conclusion::no_evidence("no call was refused");
  }

 private:
  // How things stood when a call began.
  struct Outset {
    std::int64_t charged = 0;
    std::int64_t ever_begun = 0;
  };

  Charges& charges(Key key) { return charges_.emplace(key, context_.header, charges_kept_); }

  void invoked(Time now, const Call& call) {
    const Item item = call.items.front();
    Charges& key = charges(item.key);
    const std::int64_t charged = key.against(now, item.quantity);
    key.call_began(item.quantity);
    if (fits(charged, item)) fitting_.emplace(call.id, Outset{charged, key.ever_begun()});
  }

  void completed(const Event& event, const Complete& complete) {
    const Item item = complete.call.items.front();
    Charges& key = charges(item.key);
    const bool refused = test_.is_refusal(complete);
    any_refused_ = any_refused_ || refused;
    if (const auto outset = fitting_.take(complete.call.id); outset && refused) {
      const std::int64_t charged = outset->charged + key.ever_begun() - outset->ever_begun;
      if (fits(charged, item)) report(event, complete, charged);
    }
    if (complete.lingers) {
      lingering_.add(complete.call.id, item);
    } else {
      key.call_ended(event.time, item.quantity, refused);
    }
  }

  [[nodiscard]] bool fits(std::int64_t charged, Item item) const {
    return charged + item.quantity <= limiter_capacity(rules_);
  }

  // For how long a charge can stand in the way of another call.
  [[nodiscard]] Duration memory() const {
    const double windows =
        std::max(2.0, static_cast<double>(limiter_capacity(rules_)) / static_cast<double>(rules_[limit]));
    return scaled(rules_[window], std::min(windows, 1000.0)) + (2 * clock_error(rules_));
  }

  void report(const Event& event, const Complete& complete, std::int64_t charged) {
    const Item item = complete.call.items.front();
    Violation violation = violation_at(
        event.time, {item.key},
        fmt::format(
            "{} was refused a cost of {} on {}, although {} had room for at least {} from {} to {}, counting "
            "every call that may have been charged.",
            clients_text({event.process}, true), item.quantity, keys_text(rules_, {item.key}),
            contract_text(rules_), limiter_capacity(rules_) - charged, show_time(complete.started),
            show_time(event.time)));
    explain_reason(violation, complete.cause);
    Party::of(event, complete).join(violation);
    hit_calls_.join(violation, item.key, complete.started - memory());
    context_.report(std::move(violation));
  }

  PerKey<Charges> charges_{rules_};
  IdMap<CallId, Outset> fitting_;  // calls in flight whose cost fitted when they began
  Lingering<Item> lingering_;
  RefusalTest test_;
  HitCalls hit_calls_{rules_};
  std::size_t charges_kept_ = 0;
  bool any_refused_ = false;
};

}  // namespace

std::unique_ptr<Check> make_no_false_refusal(CheckContext context) {
  return make_check<LimiterRefusals>(context);
}

}  // namespace lockstep::inline workloads::limiter
