// What the checks do at the limits of their memory, and the containers that keep them fast.

#include "any_workload.hpp"
#include "base/hash.hpp"
#include "check/judge.hpp"
#include "check/lingering.hpp"
#include "check/tolerance.hpp"
#include "support/property.hpp"
#include "support/written_history.hpp"
#include "workloads/limiter/admissions.hpp"

namespace lockstep::testing {
namespace {

using enum Outcome;

// Feeds a judge as it goes, because these histories are too long to keep. Each event takes a microsecond.
class Soak {
 public:
  explicit Soak(Rules rules, Policy policy = {})
      : header_{.rules = std::move(rules)},
        policy_(std::move(policy)),
        judge_(header_, checks_of(header_), policy_) {}

  void add(int client, Event::Body body) {
    add_effects(body);
    judge_.feed({now += 1us, Process{client}, std::move(body)});
  }

  // Each further call has the next subject.
  void perform(int client, const Call& call, Complete done, std::size_t times = 1) {
    done.call = call;
    Event first{.process = Process{client}, .body = Invoke{call}};
    Event second{.process = Process{client}, .body = std::move(done)};
    Call& invoked = std::get<Invoke>(first.body).call;
    auto& completed = std::get<Complete>(second.body);
    const Duration step = 1us;
    for (; times > 0; --times, completed.call.subject = ++invoked.subject) {
      completed.call.id = invoked.id = CallId{++calls_};
      completed.started = first.time = now += step;
      second.time = now += step;
      judge_.feed(first);
      judge_.feed(second);
    }
  }

  void inject(int client, const std::string& name) {
    add(client, FaultStart{FaultId{++faults_}, name});
    add(0, FaultEnd{FaultId{faults_}});
  }

  Findings findings(std::string_view check) {
    if (findings_.empty()) findings_ = judge_.finish();
    return *std::ranges::find(findings_, check, [](const Findings& each) { return each.kind->name; });
  }
  bool gave_up(std::string_view check) { return findings(check).conclusion.unjudged; }
  [[nodiscard]] bool demand_exceeded() const { return judge_.demand_exceeded(); }

  Time now{};

 private:
  Header header_;
  Policy policy_;
  Judge judge_;
  std::vector<Findings> findings_;
  std::int64_t calls_ = 0;
  std::int64_t faults_ = 0;
};

const Rules lock_rules{.schema = &lock::schema, .keys = {"a", "b"}, .ttl = 1h, .grant_within = 1h};
const Complete lost_reply{.outcome = info, .cause = Cause::timeout, .lingers = true};

// Client 1 is granted the lock before or after many faults on client 3, and client 2 after them.
Findings overlap_after_many_faults(bool granted_early, const std::function<void(Soak&)>& meanwhile) {
  Soak soak(lock_rules, {.tolerate = {{"lease-exclusion", {"gc-pause"}}}});
  if (granted_early) soak.perform(1, call(lock::ops::acquire, 1), {});
  meanwhile(soak);
  for (std::size_t fault = 0; fault <= most_faults_kept; ++fault) soak.inject(3, "delay");
  if (!granted_early) soak.perform(1, call(lock::ops::acquire, 1), {});
  soak.perform(2, call(lock::ops::acquire, 2), {});
  return soak.findings("lease-exclusion");
}

TEST(Bounds, AForgottenFaultLeavesInDoubtOnlyWhatItCouldExplain) {
  const auto pause = [](Soak& soak) { soak.inject(1, "gc-pause"); };
  const Findings doubtful = overlap_after_many_faults(true, pause);
  EXPECT_EQ(std::pair(doubtful.violations, doubtful.tolerated), std::pair(1L, 1L));
  EXPECT_TRUE(doubtful.conclusion.unjudged);
  EXPECT_TRUE(overlap_after_many_faults(false, pause).untolerated());
  EXPECT_TRUE(overlap_after_many_faults(true, [](Soak& soak) { soak.inject(1, "delay"); }).untolerated());
}

TEST(Bounds, AFaultThatStillLastsIsNotForgotten) {
  const Findings findings =
      overlap_after_many_faults(false, [](Soak& soak) { soak.add(1, FaultStart{FaultId{-1}, "gc-pause"}); });
  EXPECT_EQ(findings.tolerated, 1);
  EXPECT_FALSE(findings.conclusion.unjudged);
}

TEST(Bounds, AForgottenStallLeavesInDoubtOnlyChecksThatNeedTimelyClients) {
  Soak soak(lock_rules);
  soak.perform(1, call(lock::ops::acquire, 1), {});
  for (std::size_t stall = 0; stall <= most_stalls_kept; ++stall) soak.add(0, Stall{soak.now});
  soak.perform(2, call(lock::ops::acquire, 2), {});
  EXPECT_TRUE(soak.gave_up("mutual-exclusion"));
  EXPECT_TRUE(soak.findings("lease-exclusion").untolerated());
}

TEST(Bounds, TooManyCallsThatMayStillLandRaiseNoAlarmAndGiveNoPass) {
  const std::array<std::pair<const Schema*, Op>, 4> workloads{
      {{&lock::schema, lock::ops::acquire},
       {&limiter::schema, limiter::ops::allow},
       {&cas_register::schema, cas_register::ops::write},
       {&queue::schema, queue::ops::claim}}};
  for (const auto& [workload, op] : workloads) {
    for (const std::size_t calls : {most_lingering_calls, most_lingering_calls + 1}) {
      Rules rules = two_key_rules(workload, 1h, 1, 1s);
      rules.grant_within = 1h;
      Soak soak(rules);
      soak.perform(1, call(op, 1), lost_reply, most_lingering_calls);
      if (calls > most_lingering_calls) {
        soak.perform(1, call(op, 1'000'000, {{Key{1}}}), lost_reply);
        soak.now += 3h;
        soak.perform(2, call(op, 1'000'001, {{Key{1}}}), {.outcome = fail});
      }
      EXPECT_EQ(soak.findings("no-false-refusal").violations, 0) << workload->name;
      EXPECT_EQ(soak.gave_up("no-false-refusal"), calls > most_lingering_calls) << workload->name;
    }
  }
}

TEST(Bounds, TooManyOpenTasksGiveNoPass) {
  Soak soak({.schema = &queue::schema, .keys = {"a"}, .ttl = 1h});
  soak.perform(1, call(queue::ops::put, 1), {}, queue::most_open_tasks + 1);
  EXPECT_TRUE(soak.gave_up("no-lost-task"));
  EXPECT_TRUE(soak.gave_up("no-false-refusal"));
}

// More than are remembered, within five seconds.
constexpr std::int64_t flood = 2'100'000;

Rules sliding_limit(std::int64_t limit, Duration window) {
  return with({.schema = &limiter::schema, .keys = {"a"}}, limiter::limit, limit, limiter::window, window);
}

TEST(Bounds, RateBoundGivesUpWhenItForgetsPartOfAWindowThatMayBeTooFull) {
  Soak soak(sliding_limit(flood - 1, 1h));
  soak.perform(1, call(limiter::ops::allow), {}, flood);
  EXPECT_TRUE(soak.gave_up("rate-bound"));
  EXPECT_TRUE(soak.demand_exceeded());
}

TEST(Bounds, RateBoundStillJudgesWhileAWindowFits) {
  Soak soak(sliding_limit(500'000, 1s));
  soak.perform(1, call(limiter::ops::allow), {}, flood);
  soak.perform(1, call(limiter::ops::allow, 0, {{Key{}, 2000}}), {});
  EXPECT_EQ(soak.findings("rate-bound").violations, 1);
  EXPECT_FALSE(soak.gave_up("rate-bound"));
}

TEST(Admissions, AnswerAsIfEachCallWereSortedInAtOnce) {
  check_property(200, [] {
    const Rules rules = sliding_limit(*rc::gen::inRange(1, 40), 1h);
    limiter::Admissions admissions(rules);
    std::multimap<Time, std::int64_t, std::greater<>> costs;
    const int longest = *rc::gen::inRange(1, 100);
    for (Time now = 100ms; now < 300ms; now += 1ms) {
      const Time started = now - (*rc::gen::inRange(0, longest) * 1ms);
      const std::int64_t cost = *rc::gen::inRange(1, 4);
      admissions.add({.started = started, .cost = cost}, now);
      costs.emplace(started, cost);

      const std::int64_t windows = *rc::gen::inRange<std::int64_t>(0, limiter::windows_in_view + 1);
      std::int64_t left = windows * rules[limiter::limit];
      const auto last =
          std::ranges::find_if(costs, [&](const auto& entry) { return (left -= entry.second) < 0; });
      RC_ASSERT(admissions.exceeding(windows).value_or(never) == (last == costs.end() ? never : last->first));
    }
  });
}

TEST(IdMap, AgreesWithStdMapAndNeverMovesAValue) {
  IdMap<std::int64_t, std::int64_t> map;
  std::map<std::int64_t, const std::int64_t*> places;
  for (std::uint64_t step = 0; step < 60'000; ++step) {
    const auto id = (static_cast<std::int64_t>(mix(1, step) % 5000) - 2500) << (mix(2, step) % 2 * 32);
    ASSERT_EQ(map.find(id), places.contains(id) ? places[id] : nullptr);
    if (step == 30'000) {
      map.clear();
      places.clear();
    } else if (mix(3, step) % 3 == 0) {
      ASSERT_EQ(map.take(id), places.erase(id) == 1 ? std::optional(-id) : std::nullopt);
    } else {
      places.emplace(id, &map.emplace(id, -id));
    }
    ASSERT_EQ(map.size(), places.size());
  }
  EXPECT_EQ(map.sorted(), (decltype(map.sorted()){places.begin(), places.end()}));
}

TEST(IdSet, ListsWhatWasInserted) {
  IdSet set;
  for (const std::int64_t id : {64, -1, 63, 1'000'000, 0}) EXPECT_TRUE(set.insert(id));
  EXPECT_FALSE(set.insert(63));
  EXPECT_EQ(set.sorted(), (std::vector<std::int64_t>{-1, 0, 63, 64, 1'000'000}));
}

}  // namespace
}  // namespace lockstep::testing
