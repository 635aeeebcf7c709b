#include "side_by_side.hpp"
#include "support/dice.hpp"
#include "support/property.hpp"

namespace lockstep::testing {
namespace {

// Client 1 holds "a" from the start. At `ms` client 2 is granted it too, and client 1 overwrites its update.
WrittenHistory overrun_until(std::int64_t ms, Duration ttl = 30s) {
  WrittenHistory h({.schema = &lock::schema, .keys = {"a"}, .ttl = ttl});
  h.invoke(0, 1, call(lock::ops::acquire, 1)).ok(0, 1).invoke(ms, 2, call(lock::ops::acquire, 2)).ok(ms, 2);
  for (const int client : {2, 1})
    h.add(ms, client, lock::CounterAccess{.token = client, .write = true, .value = 1}.note());
  return h;
}

bool overrun_tolerated(const WrittenHistory& h) {
  const std::vector<std::string> tolerated{"delay", "gc-pause", "server-pause", "ttl-expiry"};
  const Findings overlap = findings_under(h, "mutual-exclusion", tolerated);
  const Findings update = findings_under(h, "no-lost-update", tolerated);
  EXPECT_EQ(std::tuple(overlap.violations, update.violations, update.tolerated),
            std::tuple(1, 1, overlap.tolerated));
  return !overlap.untolerated();
}

TEST(OverrunTolerance, AFaultMustCostAQuarterOfTheLeaseOrTheWholeOverrun) {
  EXPECT_FALSE(overrun_tolerated(overrun_until(40'000).fault(1000, 7000, 1, "delay")));
  EXPECT_TRUE(overrun_tolerated(overrun_until(40'000).fault(1000, 8500, 1, "delay")));
  EXPECT_TRUE(overrun_tolerated(overrun_until(36'000).fault(1000, 7000, 1, "delay")));
}

TEST(OverrunTolerance, ToleratedFaultsOnTheHolderAndTheServersAddUp) {
  const auto delayed = [] { return overrun_until(40'000).fault(1000, 7000, 1, "delay"); };
  EXPECT_TRUE(overrun_tolerated(delayed().fault(8000, 10'000, 0, "server-pause")));
  EXPECT_FALSE(overrun_tolerated(delayed().fault(8000, 10'000, 1, "partition")));
  EXPECT_FALSE(overrun_tolerated(delayed().fault(8000, 39'000, 2, "gc-pause")));
}

TEST(OverrunTolerance, AFaultThatTakesTheKeyIsNotWeighed) {
  EXPECT_TRUE(overrun_tolerated(overrun_until(40'000).fault(1000, 1000, 0, "ttl-expiry", {Key{0}})));
}

TEST(OverrunTolerance, AStallMayMakeUpTheRest) {
  EXPECT_TRUE(overrun_tolerated(overrun_until(40'000).fault(1000, 7000, 1, "delay").stall(8000, 8100)));
}

TEST(OverrunTolerance, AgreesWithCountingEveryMillisecond) {
  std::map<bool, int> answers;
  check_property(1000, [&] {
    Dice dice(drawn_seed());
    const std::int64_t overrun = 1 + dice.below(20);
    WrittenHistory h = overrun_until(40 + overrun, 40ms);
    std::map<std::int64_t, int> faults_at;  // the tolerated ones that kept client 1 from its work
    for (int faults = 1 + dice.below(4); faults > 0; --faults) {
      const std::int64_t from = 1 + dice.below(50);
      const std::int64_t to = from + dice.below(12);
      const int victim = dice.one_of(std::array{0, 1, 1, 2});
      const bool tolerated = !dice.one_in(5);
      h.fault(from, to, victim, !tolerated ? "partition" : victim == 0 ? "server-pause" : "delay");
      for (auto ms = from; tolerated && victim != 2 && ms < std::min(to, 40 + overrun); ++ms) ++faults_at[ms];
    }
    const bool enough = std::ssize(faults_at) >= std::min<std::int64_t>(10, overrun);
    // The judge counts twice the time in which two faults overlap.
    const bool overlap = std::ranges::any_of(faults_at, [](const auto& entry) { return entry.second > 1; });
    if (enough || !overlap) RC_ASSERT(overrun_tolerated(h) == enough);
    ++answers[enough];
  });
  EXPECT_GT(answers[true], 200);
  EXPECT_GT(answers[false], 200);
}

}  // namespace
}  // namespace lockstep::testing
