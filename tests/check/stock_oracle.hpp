#pragma once

#include <bit>
#include <set>

#include "claims_unavailable.hpp"

namespace lockstep::testing::sale {

// Tries every reading of a small round. Each order and refund takes effect once at most, at an instant at
// which an attempt of it that does not fail is running; it has done so by the time that one ends ok.
class StockOracle {
 public:
  explicit StockOracle(const WrittenHistory& history) : history_(history) {
    for (const Event& event : history.events) {
      const auto* complete = event.as<Complete>();
      if (complete == nullptr) continue;
      const Call& call = complete->call;
      if (call.op == stock::ops::fill) initial_[call.items[0].key] = call.items[0].quantity;
      if (call.op == stock::ops::fill || call.op == stock::ops::read || complete->outcome == Outcome::fail)
        continue;
      if (bit_of(call) == 0) effects_.push_back(call);
      effect_of_[call.id] = bit_of(call);
      if (complete->outcome == Outcome::ok) confirmed_ |= bit_of(call);
    }
  }

  [[nodiscard]] bool explains_without_overdraft() const {
    const auto covered = [&](Done done, Done /*last*/) {
      return std::ranges::all_of(initial_, [&](const auto& entry) { return stock(done, entry.first) >= 0; });
    };
    return some_reading(covered,
                        [](Done /*done*/, const Complete& end) { return end.value.value_or(0) >= 0; });
  }

  [[nodiscard]] bool explains_final_reads() const {
    return some_reading([](Done /*done*/, Done /*last*/) { return true; },
                        [&](Done done, const Complete& end) {
                          return !end.value || *end.value == stock(done, end.call.items[0].key);
                        });
  }

  [[nodiscard]] bool explains_within_user_limit() const {
    return some_reading(
        [&](Done done, Done last) { return held_by(done, stock::user_of(effect(last))) <= per_user(); },
        [](Done /*done*/, const Complete& /*end*/) { return true; });
  }

  // Each refusal may have a reading of its own. An unknown order takes effect only where it fits.
  [[nodiscard]] bool explains_refusals() const {
    const auto fits = [&](Done done, Done last) {
      return (last & confirmed_) != 0 || !lacks_stock(done & ~last, effect(last));
    };
    return std::ranges::all_of(history_.events, [&](const Event& event) {
      const auto* end = event.as<Complete>();
      if (end == nullptr || !claims_unavailable(history_, *end)) return true;
      const Complete& first = first_attempt(
          end->call.op == stock::ops::refund ? stock::ops::deduct : end->call.op, end->call.subject);
      // The order's record may have expired, or its first answer may have been kept for its duplicates.
      if (end->call.op == stock::ops::refund
              ? event.time + clock_slack >= first.started + history_.header.rules.ttl
              : &first != end && claims_unavailable(history_, first))
        return true;
      return some_reading(
          fits, [&](Done done, const Complete& other) { return &other != end || (done & had_reason) != 0; },
          &end->call);
    });
  }

 private:
  // A bit for each effect that has taken place, and one for: the refusal in question has had a reason.
  using Done = std::uint32_t;
  static constexpr Done had_reason = 1U << 31U;
  using Allowed = std::function<bool(Done done, Done last)>;
  using Agrees = std::function<bool(Done done, const Complete& end)>;

  [[nodiscard]] bool some_reading(const Allowed& allowed, const Agrees& agrees,
                                  const Call* refused = nullptr) const {
    std::set<Done> readings = {0};
    std::set<CallId> running;
    for (const Event& event : history_.events) {
      if (const auto* invoke = event.as<Invoke>()) running.insert(invoke->call.id);
      if (const auto* quiet = event.as<Quiet>()) running.erase(quiet->call);
      if (const auto* end = event.as<Complete>()) {
        if (!end->lingers) running.erase(end->call.id);
        const Done due = end->outcome == Outcome::ok ? bit_of(end->call) : 0;
        std::erase_if(readings, [&](Done done) { return (done & due) != due || !agrees(done, *end); });
      }
      // A step only sets bits, so the walk meets every reading that it adds.
      for (const Done done : readings) {
        for (const CallId id : running) {
          if (refused != nullptr && id == refused->id && has_reason(done, *refused)) {
            readings.insert(done | had_reason);
          }
          const auto next = effect_of_.find(id);
          if (next == effect_of_.end() || (done & next->second) != 0) continue;
          if (allowed(done | next->second, next->second)) readings.insert(done | next->second);
        }
      }
    }
    return !readings.empty();
  }

  [[nodiscard]] const Complete& first_attempt(Op op, std::int64_t subject) const {
    std::map<CallId, const Complete*> attempts;
    for (const Event& event : history_.events) {
      const auto* end = event.as<Complete>();
      if (end != nullptr && end->call.op == op && end->call.subject == subject) attempts[end->call.id] = end;
    }
    return *attempts.begin()->second;
  }

  [[nodiscard]] bool has_reason(Done done, const Call& call) const {
    if (call.op == stock::ops::refund) {
      return (done & bit_of(call)) != 0 ||
             (done & bit_of({.op = stock::ops::deduct, .subject = call.subject})) == 0;
    }
    const bool at_limit =
        stock::user_of(call) != 0 && per_user() > 0 && held_by(done, stock::user_of(call)) >= per_user();
    return at_limit || (done & bit_of(call)) != 0 || lacks_stock(done, call);
  }

  [[nodiscard]] bool lacks_stock(Done done, const Call& call) const {
    return std::ranges::any_of(call.items, [&](const Item& item) {
      return takes(call, item) && stock(done, item.key) < item.quantity;
    });
  }

  static bool takes(const Call& call, const Item& item) {
    return call.op == stock::ops::deduct ||
           (call.op == stock::ops::transfer && item.key == call.items[0].key);
  }

  [[nodiscard]] std::int64_t stock(Done done, Key key) const {
    std::int64_t left = initial_.at(key);
    for (std::size_t index = 0; index < effects_.size(); ++index) {
      if ((done & (1U << index)) == 0) continue;
      for (const Item& item : effects_[index].items) {
        if (item.key == key) left += takes(effects_[index], item) ? -item.quantity : item.quantity;
      }
    }
    return left;
  }

  [[nodiscard]] std::int64_t held_by(Done done, std::int64_t user) const {
    std::int64_t held = 0;
    for (std::size_t index = 0; index < effects_.size(); ++index) {
      if (user == 0 || stock::user_of(effects_[index]) != user || (done & (1U << index)) == 0) continue;
      held += effects_[index].op == stock::ops::refund ? -1 : 1;
    }
    return held;
  }

  [[nodiscard]] Done bit_of(const Call& call) const {
    for (std::size_t index = 0; index < effects_.size(); ++index) {
      if (effects_[index].op == call.op && effects_[index].subject == call.subject) return 1U << index;
    }
    return 0;
  }
  [[nodiscard]] const Call& effect(Done bit) const { return effects_.at(std::bit_width(bit) - 1); }
  [[nodiscard]] std::int64_t per_user() const { return history_.header.rules[stock::per_user]; }

  const WrittenHistory& history_;
  std::map<Key, std::int64_t> initial_;
  std::vector<Call> effects_;
  std::map<CallId, Done> effect_of_;
  Done confirmed_ = 0;
};

}  // namespace lockstep::testing::sale
