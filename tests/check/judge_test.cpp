#include "check/judge.hpp"

#include <gtest/gtest.h>

#include "support/written_history.hpp"

namespace lockstep::testing {
namespace {

// Clients 1 and 2 hold key 0 together at 50 ms, and client 1's hold began at 20 ms. `before` and `during` add
// events before that hold and inside it.
Findings judged(std::string_view check, const std::vector<Event>& before, const std::vector<Event>& during) {
  WrittenHistory history({.schema = &lock::schema, .keys = {"a", "b"}, .ttl = 100ms});
  history.events = before;
  history.invoke(20, 1, call(lock::ops::acquire, 1)).ok(21, 1);
  history.events.insert(history.events.end(), during.begin(), during.end());
  history.invoke(49, 2, call(lock::ops::acquire, 2)).ok(50, 2);

  const Policy policy{.tolerate = {{"lease-exclusion", {"gc-pause", "ttl-expiry"}}}};
  Judge judge(history.header, checks_of(history.header), policy);
  for (const Event& event : history.events) judge.feed(event);
  const std::vector<Findings> all = judge.finish();
  const Findings findings =
      *std::ranges::find(all, check, [](const Findings& each) { return each.kind->name; });
  EXPECT_EQ(findings.violations, 1);
  return findings;
}

bool tolerated(const std::vector<Event>& before, const std::vector<Event>& during) {
  return !judged("lease-exclusion", before, during).untolerated();
}

Event start(Time time, int client, std::string name, std::vector<Key> keys = {}) {
  Event event{time, Process{client}, FaultStart{FaultId{1}, std::move(name), std::move(keys)}};
  add_effects(event.body);
  return event;
}

Event end(Time time, bool missed = false) { return {time, Process::harness, FaultEnd{FaultId{1}, missed}}; }

TEST(Judge, ToleratesAViolationUnderAListedFaultOnItsClientsOrKeys) {
  EXPECT_TRUE(tolerated({}, {start(30ms, 1, "gc-pause"), end(40ms)}));
  EXPECT_TRUE(tolerated({}, {start(30ms, 0, "ttl-expiry", {Key{0}}), end(30ms)}));
  EXPECT_TRUE(tolerated({start(10ms, 2, "gc-pause")}, {end(30ms)}));
}

TEST(Judge, ToleratesNoOtherFault) {
  EXPECT_FALSE(tolerated({}, {}));
  EXPECT_FALSE(tolerated({}, {start(30ms, 1, "delay"), end(40ms)}));
  EXPECT_FALSE(tolerated({}, {start(30ms, 3, "gc-pause"), end(40ms)}));
  EXPECT_FALSE(tolerated({}, {start(30ms, 0, "ttl-expiry", {Key{1}}), end(30ms)}));
  EXPECT_FALSE(tolerated({}, {start(30ms, 0, "ttl-expiry", {Key{0}}), end(30ms, true)}));
  EXPECT_FALSE(tolerated({start(10ms, 1, "gc-pause"), end(19ms)}, {}));
}

TEST(Judge, AStallIsToleratedOnlyByChecksThatNeedTimelyClients) {
  const Event stall{40ms, Process::harness, Stall{25ms}};
  EXPECT_FALSE(judged("mutual-exclusion", {}, {stall}).untolerated());
  EXPECT_TRUE(judged("mutual-exclusion", {{19ms, Process::harness, Stall{1ms}}}, {}).untolerated());
  EXPECT_FALSE(tolerated({}, {stall}));
}

TEST(Judge, AStallDoesNotHideWhatAFaultDid) {
  const auto with_stall_of = [](Duration length) {
    return judged("mutual-exclusion", {},
                  {start(22ms, 1, "gc-pause"), {23ms + length, Process::harness, Stall{23ms}}, end(49ms)});
  };
  EXPECT_TRUE(with_stall_of(24ms).untolerated());
  EXPECT_FALSE(with_stall_of(25ms).untolerated());
  EXPECT_TRUE(with_stall_of(25ms).conclusion.unjudged);
}

TEST(Judge, TheExampleIsOfTheLowestTrialThatIsNotTolerated) {
  const auto found = [](std::int64_t trial, std::int64_t tolerated) {
    return Findings{.violations = 1, .tolerated = tolerated, .example = Violation(), .example_trial = trial};
  };
  Findings sum;
  EXPECT_TRUE(sum.absorb(found(1, 1)));
  EXPECT_TRUE(sum.absorb(found(9, 0)));
  EXPECT_FALSE(sum.absorb(found(0, 1)));
  EXPECT_TRUE(sum.absorb(found(5, 0)));
  EXPECT_FALSE(sum.absorb(found(7, 0)));
  EXPECT_EQ(std::tuple(sum.example_trial, sum.violations, sum.tolerated), std::tuple(5, 5, 2));
}

}  // namespace
}  // namespace lockstep::testing
