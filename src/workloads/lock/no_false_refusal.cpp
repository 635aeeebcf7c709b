#include <fmt/format.h>

#include "check/refusal_context.hpp"
#include "check/words.hpp"
#include "workloads/lock/takers.hpp"

namespace lockstep::inline workloads::lock {
namespace {

struct Departure {
  Party by;
  boost::container::small_vector<Key, 1> other_keys;
  Time at{};
  bool granted = false;
  bool doubtful = false;
};

// A refusal is false if at no moment of the call had others possibly taken every permit of one of its keys.
// Readers that have been granted take nothing from another reader.
class LockRefusals final : public CheckBase, public Tracking<Takers>, private Takers::Listener {
 public:
  explicit LockRefusals(CheckContext context) : CheckBase(context), takers_(rules_, *this), locks_(rules_) {}

  Takers& tracker() override { return takers_; }

  void feed(const Event& event) override {
    // A shared tracker tells of an answer before this check is fed it, which neither of these needs.
    test_.feed(event);
    hit_calls_.feed(event);
    takers_.advance(event.time);
    takers_.feed(event);
  }

  Conclusion finish() override {
    if (takers_.overflowed()) return too_many_lingered();
    return refused_ ? Conclusion::held() : Conclusion::no_evidence("no acquire was refused");
  }

 private:
  struct Lock {
    std::int64_t takers = 0;
    // The latest acquire to start while there were more takers than permits, its own call among them. Every
    // acquire of the key that is in flight and no younger has met a full lock too.
    std::optional<CallId> last_crowded;
    std::int64_t readers = 0;  // the granted ones among the takers
    std::optional<CallId> last_crowded_without_readers;
    Time writer_left = -never;
    std::optional<Departure> suspect;  // the last that may have left the key behind
    std::optional<Departure> claim;    // if that is a refused attempt, the last that was not refused
    bool claim_explains = false;       // a fault on it counts towards tolerating a violation
  };

  void asked(const Taker& taker) override {
    for (const Key key : taker.keys) {
      Lock& lock = locks_[key];
      if (++lock.takers > rules_[permits]) lock.last_crowded = taker.call;
      if (lock.takers - lock.readers > 1) lock.last_crowded_without_readers = taker.call;
    }
  }

  bool met_full(const Taker& taker, Key key) {
    const Lock& lock = locks_[key];
    if (!is_reader(taker)) return lock.last_crowded >= taker.call;
    // The mark by which a writer kept new readers out may outlast it a little.
    return lock.last_crowded_without_readers >= taker.call ||
           lock.writer_left + reaction_time(rules_) >= taker.started;
  }

  void answered(const Taker& taker, const Complete& done, Time now) override {
    if (taker.granted && is_reader(taker)) {
      for (const Key key : taker.keys) ++locks_[key].readers;
    }
    if (done.outcome != Outcome::fail) return;
    const bool refusal = test_.is_refusal(done);
    refused_ = refused_ || refusal;
    if (refusal && std::ranges::none_of(taker.keys, [&](Key key) { return met_full(taker, key); })) {
      report(taker, done.cause, now);
      // A victim is no suspect: the next false refusal has the same cause as this one.
      for (const Key key : taker.keys) --locks_[key].takers;
    } else {
      gone(taker, now);
    }
  }

  void gone(const Taker& taker, Time at) override {
    for (const Key key : taker.keys) {
      Lock& lock = locks_[key];
      --lock.takers;
      if (taker.granted && is_reader(taker)) --lock.readers;
      if (is_writer(taker)) lock.writer_left = at;
      keep_claim(lock, taker);
      Departure& suspect = lock.suspect ? *lock.suspect : lock.suspect.emplace();
      suspect.by = taker.party();
      suspect.at = at;
      suspect.granted = taker.granted;
      suspect.doubtful = taker.doubtful;
      suspect.other_keys.clear();
      for (const Key other : taker.keys) {
        if (other != key) suspect.other_keys.push_back(other);
      }
    }
  }

  static void keep_claim(Lock& lock, const Taker& next) {
    if (next.granted || next.doubtful) {
      lock.claim.reset();
    } else if (lock.suspect) {
      if (lock.suspect->granted || lock.suspect->doubtful) {
        lock.claim = lock.suspect;
        lock.claim_explains = lock.suspect->doubtful;
      }
      // After a gap, or with a second key, the attempt itself may have left the key behind.
      if (next.keys.size() > 1 || next.started > lock.suspect->at) lock.claim_explains = false;
    }
  }

  void describe(Violation& violation, Key key, const Departure& last) const {
    violation.summary +=
        fmt::format(" The last {} on {}, by {}, {} {}.", last.granted || last.doubtful ? "claim" : "attempt",
                    keys_text(rules_, {key}), clients_text({last.by.process}),
                    last.doubtful ? "should have expired by" : "was over at", show_time(last.at));
  }

  void report(const Taker& taker, Cause cause, Time now) {
    Violation violation{.since = never, .at = now, .keys = {taker.keys.begin(), taker.keys.end()}};
    violation.summary =
        fmt::format("{} was refused {} at {}, although {} during the whole call.",
                    clients_text({taker.process}, true), keys_text(rules_, violation.keys), show_time(now),
                    is_reader(taker)      ? "it wanted to read, and no writer had a claim"
                    : rules_[permits] > 1 ? "a permit was free"
                                          : "no other client had a claim");
    explain_reason(violation, cause);
    // A short timeout of the recipe's own makes a fault of a stall.
    violation.stall_explains = true;
    taker.join(violation);
    for (const Key key : taker.keys) {
      hit_calls_.join(violation, key, taker.started - takers_.life() - clock_slack);
      const std::optional<Departure>& suspect = locks_[key].suspect;
      if (!suspect) continue;
      if (const std::optional<Departure>& claim = locks_[key].claim) {
        describe(violation, key, *claim);
        add_once(violation.calls, claim->by.call);
        if (locks_[key].claim_explains) claim->by.join(violation);
      }
      suspect->by.join(violation);
      violation.keys.insert(violation.keys.end(), suspect->other_keys.begin(), suspect->other_keys.end());
      describe(violation, key, *suspect);
    }
    context_.report(without_repeats(std::move(violation)));
  }

  Takers takers_;
  PerKey<Lock> locks_;
  RefusalTest test_;
  HitCalls hit_calls_{rules_};
  bool refused_ = false;
};

}  // namespace

std::unique_ptr<Check> make_no_false_refusal(CheckContext context) {
  return make_check<LockRefusals>(context);
}

}  // namespace lockstep::inline workloads::lock
