#include <set>

#include "claims_unavailable.hpp"
#include "lock_stories.hpp"
#include "side_by_side.hpp"
#include "support/property.hpp"

namespace lockstep::testing::locks {
namespace {

constexpr Ms slack_ms = whole_ms(clock_slack);
constexpr std::array every_key{Key{0}, Key{1}, Key{2}};

// An instant: an event's, or one between two milliseconds.
using Moment = double;
bool within(Moment moment, Ms from, Ms to) {
  return static_cast<Moment>(from) <= moment && moment <= static_cast<Moment>(to);
}

template <typename Counts>
bool ever_too_many(const Stories& run, Counts counts) {
  for (Ms now = 0; now <= run.end; ++now) {
    for (const Key key : every_key) {
      const auto holds = [&](const Story& story) {
        return story.granted() && story.has(key) && story.answered <= now && now < story.hold_ended &&
               counts(story, now);
      };
      if (std::ranges::count_if(run.all, holds) > run.permits) return true;
    }
  }
  return false;
}

bool holds_overlap(const Stories& run) {
  return ever_too_many(run, [](const Story&, Ms) { return true; });
}

bool leases_overlap(const Stories& run) {
  return ever_too_many(run, [](const Story& story, Ms now) {
    return std::ranges::any_of(story.promises, [&](const Promise& promise) {
      return promise.made <= now && now < promise.withdrawn && now < promise.until - slack_ms;
    });
  });
}

bool an_update_is_lost(const Stories& run) {
  if (run.permits > 1) return false;
  for (const Story& one : run.all) {
    for (const Story& other : run.all) {
      if (one.wrote && one.keys[0] == other.keys[0] && one.read < other.wrote && other.wrote < one.wrote) {
        return true;
      }
    }
  }
  return false;
}

// Whether a grant had its keys to itself while its lease ran, up to its answer.
bool kept_until_answered(const Stories& run, const Story& story) {
  const auto may_take_keys = [&](const Injection& injection) {
    return injection.client == 0 && injection.from <= story.answered && story.asked <= injection.to;
  };
  return run.permits == 1 && std::ranges::none_of(run.injections, may_take_keys);
}

bool answered_in_time(const Story& story) { return story.answered + slack_ms < story.promises.front().until; }

// Tries every order in which the grants could have taken effect.
bool fences_can_rise(const Stories& run, const std::vector<const Story*>& grants) {
  for (const Story* first : grants) {
    std::vector<const Story*> rest = grants;
    std::erase(rest, first);
    const auto must_precede = [&](const Story* other) {
      const bool share = std::ranges::any_of(first->keys, [&](Key key) { return other->has(key); });
      const bool took_turns = other->answered < first->answered && answered_in_time(*other) &&
                              answered_in_time(*first) && kept_until_answered(run, *first);
      return other->answered < first->asked || (share && (took_turns || other->fence <= first->fence));
    };
    if (std::ranges::none_of(rest, must_precede) && fences_can_rise(run, rest)) return true;
  }
  return grants.empty();
}

bool fences_fall(const Stories& run) {
  std::vector<const Story*> grants;
  for (const Story& story : run.all) {
    if (story.granted()) grants.push_back(&story);
  }
  return !fences_can_rise(run, grants);
}

// In doubt, tries every instant at which a command could have given the keys a fresh TTL.
bool may_have_keys(const Story& story, Moment moment) {
  if (within(moment, story.asked, story.closed)) return true;
  if (!story.doubtful || story.outcome == Outcome::fail) return false;
  const Ms last = story.lingering > 0 ? endless : std::max(story.closed, story.last_quiet);
  for (Ms ran = story.asked; ran <= last && static_cast<Moment>(ran) <= moment; ++ran) {
    if (within(moment, ran, ran + ttl_ms + slack_ms)) return true;
  }
  return false;
}

bool could_be_refused(const Stories& run, const Story& refused) {
  for (Ms half = 2 * refused.asked; half <= 2 * refused.answered; ++half) {
    for (const Key key : refused.keys) {
      const auto blocks = [&](const Story& other) {
        return &other != &refused && other.has(key) && may_have_keys(other, static_cast<Moment>(half) / 2);
      };
      if (std::ranges::count_if(run.all, blocks) >= run.permits) return true;
    }
  }
  return false;
}

bool a_refusal_is_false(const Stories& run) {
  return std::ranges::any_of(run.all, [&](const Story& story) {
    if (story.outcome != Outcome::fail) return false;
    const auto answer =
        std::ranges::find(run.history.events, std::chrono::milliseconds(story.answered), &Event::time);
    return claims_unavailable(run.history, *answer->as<Complete>()) && !could_be_refused(run, story);
  });
}

// Whether anything keeps a waiter from `key`, directly or through a joint waiter that may have it.
bool blocked(const Stories& run, Key key, Moment moment, std::set<Key>& seen) {
  if (!seen.insert(key).second) return false;
  const auto faulted = [&](auto selected) {
    return std::ranges::any_of(run.injections, [&](const Injection& injection) {
      return within(moment, injection.from, injection.to) && selected(injection);
    });
  };
  if (faulted(
          [&](const Injection& s) { return s.client == 0 && (s.keys.empty() || contains(s.keys, key)); })) {
    return true;
  }
  int taken = 0;
  for (const Story& story : run.all) {
    if (!story.has(key)) continue;
    if (within(moment, story.asked, story.answered)) {
      if (faulted([&](const Injection& s) { return s.client == story.client; })) return true;
      if (std::ranges::any_of(story.keys, [&](Key next) { return blocked(run, next, moment, seen); })) {
        return true;
      }
    } else if (may_have_keys(story, moment)) {
      taken += story.granted() ? 1 : run.permits;
    }
  }
  return taken >= run.permits;
}

bool a_wait_is_idle(const Stories& run) {
  for (const Story& waiter : run.all) {
    Ms idle = 0;
    for (Ms now = waiter.asked; now < std::min(waiter.answered, run.end); ++now) {
      const auto granted_now = [&](const Story& story) {
        return story.granted() && story.answered == now && story.has(waiter.keys[0]);
      };
      if (std::ranges::any_of(run.all, granted_now)) idle = 0;
      std::set<Key> seen;
      idle = blocked(run, waiter.keys[0], static_cast<Moment>(now) + 0.5, seen) ? 0 : idle + 1;
      if (idle > grant_within_ms + slack_ms) return true;
    }
  }
  return false;
}

enum class Exact : std::uint8_t { always, without_joint_locks };

void compare(const MakeCheck& make, bool (*oracle)(const Stories&), Exact exact) {
  constexpr int cases = 2000;
  std::map<Result, int> results;
  check_property(cases, [&] {
    const Stories run(drawn_seed());
    RC_ASSERT(same_side_by_side(run.history));
    const Result result = run.history.judge(make).result;
    ++results[result];
    const bool violated = result == Result::violated;
    if (violated || exact == Exact::always || !run.joint) RC_ASSERT(violated == oracle(run));
  });
  EXPECT_GT(results[Result::violated], cases / 50);
  EXPECT_GT(results[Result::held], cases / 50);
}

TEST(LockOracle, LeaseExclusion) { compare(lock::lease_exclusion().make, leases_overlap, Exact::always); }
TEST(LockOracle, MutualExclusion) { compare(lock::mutual_exclusion().make, holds_overlap, Exact::always); }
TEST(LockOracle, NoLostUpdate) { compare(lock::no_lost_update().make, an_update_is_lost, Exact::always); }
TEST(LockOracle, FenceOrder) { compare(lock::fence_order().make, fences_fall, Exact::without_joint_locks); }
TEST(LockOracle, NoFalseRefusal) { compare(lock::make_no_false_refusal, a_refusal_is_false, Exact::always); }
TEST(LockOracle, PromptGrant) {
  compare(lock::prompt_grant().make, a_wait_is_idle, Exact::without_joint_locks);
}

}  // namespace
}  // namespace lockstep::testing::locks
