#include "every_order.hpp"
#include "lock_history.hpp"

namespace lockstep::testing::locks {
namespace {

// The TTL is 1000 ms, so a new leader is due within 2000 ms. Client 1 leads from the start.
struct Election : LockHistory {
  Election() {
    header.rules.parameters.set(lock::election, true);
    campaign(0, 1).ok(1, 1);
  }

  Election& campaign(std::int64_t ms, int client) {
    Call acquire = call(lock::ops::acquire, client);
    acquire.wait = 8s;
    invoke(ms, client, acquire);
    return *this;
  }
};

Election with_rival() { return Election().campaign(10, 2); }
Result succession(const WrittenHistory& h) { return h.judge(lock::new_leader()).result; }
Result stepping_down(const WrittenHistory& h) { return h.judge(lock::steps_down()).result; }

TEST(NewLeader, IsDueAfterADeathALossOrAResignation) {
  for (const auto& [elected, result] : {std::pair{2502, Result::held}, std::pair{2503, Result::violated}}) {
    EXPECT_EQ(succession(with_rival().add(500, 1, Crashed{}).ok(elected, 2)), result);
    EXPECT_EQ(succession(with_rival().add(500, 1, Lost{1}).ok(elected, 2)), result);
    EXPECT_EQ(succession(with_rival().release(500, 1).ok(501, 1).ok(elected, 2)), result);
    EXPECT_EQ(succession(with_rival().ok(elected, 2).fault(500, 9000, 1, "gc-pause")), result);
  }
}

TEST(NewLeader, TheScenarioSetsTheBound) {
  WrittenHistory h = with_rival().add(500, 1, Crashed{}).ok(1700, 2);
  h.header.rules.parameters.set(lock::elect_within, 1100ms);
  const Judged judged = h.judge(lock::new_leader());
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_EQ(
      judged.violations[0].summary,
      "\"a\" had no leader for 1.2s from 0.500s, although client 2 campaigned all that time and no fault "
      "stood in the way; elect_within is 1.1s. The last leader was client 1.");
}

TEST(NewLeader, ALeaderNeedNotReportItsRenewals) {
  EXPECT_EQ(succession(with_rival().release(7000, 1).ok(7001, 1).ok(7100, 2)), Result::held);
}

TEST(NewLeader, ACommandThatMayStillRunPutsItOff) {
  const auto elected_at = [](int ms) {
    return succession(with_rival()
                          .release(500, 1)
                          .info(600, 1, {.cause = Cause::timeout, .lingers = true})
                          .add(3000, 1, Quiet{CallId{3}})
                          .ok(ms, 2));
  };
  EXPECT_EQ(elected_at(5002), Result::held);
  EXPECT_EQ(elected_at(5003), Result::violated);
}

TEST(NewLeader, SingleAttemptsAreOneCampaignIfTheyFollowClosely) {
  for (const auto& [interval, result] : {std::pair{250, Result::violated}, std::pair{300, Result::unknown}}) {
    Election h;
    h.add(5, 1, Crashed{});
    for (int ms = 10; ms < 3000; ms += interval) h.acquire(ms, 2).fail(ms + 1, 2);
    EXPECT_EQ(succession(h), result);
  }
}

TEST(NewLeader, NeedsASuccessionAndAnElection) {
  EXPECT_EQ(succession(with_rival().fail(8010, 2)), Result::unknown);
  EXPECT_EQ(succession(LockHistory().acquire(0, 1).ok(1, 1)), Result::skipped);
}

TEST(StepsDown, TwoLeadersLastNoLongerThanALease) {
  EXPECT_EQ(stepping_down(with_rival().ok(500, 2).add(1752, 1, Lost{1})), Result::held);
  EXPECT_EQ(stepping_down(with_rival().ok(500, 2).add(1753, 1, Lost{1})), Result::violated);
  EXPECT_EQ(stepping_down(with_rival().ok(500, 2, {.lease = 5s}).add(1753, 1, Lost{1})), Result::held);
  EXPECT_EQ(stepping_down(LockHistory().acquire(0, 1).ok(1, 1)), Result::skipped);
}

TEST(StepsDown, ReportsEachPairOnce) {
  const Judged judged = with_rival()
                            .ok(500, 2)
                            .add(2500, 2, Renewed{2, 3500ms})
                            .add(9000, 1, Lost{1})
                            .judge(lock::steps_down());
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_EQ(judged.violations[0].summary,
            "Client 1 went on leading \"a\" after client 2 was elected at 0.500s. Both still led at 2.500s, "
            "although no fault had hit either for over 1.252s, and a lease lasts only 1s.");
}

// Client 1 leads until `resigned`, and client 2 campaigns from `asked` until it is elected. Their ends are
// multiples of 10 ms, and those of faults lie between. Each millisecond is then judged by itself.
struct RandomElection {
  struct Fault {
    std::int64_t from = 0;
    std::int64_t to = 0;
    int victim = 0;
    std::string name;
  };

  explicit RandomElection(Dice& dice)
      : asked(10 + (20 * dice.below(50))),
        resigned(20 + (20 * dice.below(300))),
        elected(asked + 20 + (20 * dice.below(300))) {
    std::map<std::int64_t, std::function<void()>> steps;
    steps[asked] = [&] { history.campaign(asked, 2); };
    steps[resigned] = [&] { history.release(resigned, 1).ok(resigned, 1); };
    steps[elected] = [&] { history.ok(elected, 2); };
    for (const auto& [ms, step] : steps) step();
    for (int victim = 0; victim < 4; ++victim) {
      if (!dice.one_in(3)) continue;
      const std::int64_t from = 5 + (10 * dice.below(600));
      const Fault& fault = faults.emplace_back(
          Fault{from, from + (10 * dice.below(dice.one_in(2) ? 10 : 400)), victim,
                victim == 0 ? "server-pause" : dice.one_of(std::array{"delay", "gc-pause", "overstay"})});
      history.fault(fault.from, fault.to, victim, fault.name);
    }
  }

  [[nodiscard]] bool freezes_leader(const Fault& fault) const {
    return fault.victim == 1 && fault.name == "gc-pause" && fault.from < resigned;
  }

  // The longest run of undisturbed milliseconds for which `holds` is true. Client 3 can disturb only a
  // vacancy, and only there is a frozen leader as good as dead.
  [[nodiscard]] std::int64_t longest(bool of_vacancy, const auto& holds) const {
    std::int64_t most = 0;
    for (std::int64_t ms = 1, run = 0; ms < 8000; ++ms) {
      bool disturbed = false;
      bool frozen = false;
      for (const Fault& fault : faults) {
        if (fault.name == "overstay" || (!of_vacancy && fault.victim == 3)) continue;
        if (ms == fault.from || ms == fault.to) run = 0;
        (of_vacancy && freezes_leader(fault) ? frozen : disturbed) |= fault.from <= ms && ms < fault.to;
      }
      run = !disturbed && holds(ms, frozen) ? run + 1 : 0;
      most = std::max(most, run);
    }
    return most;
  }

  std::int64_t asked;
  std::int64_t resigned;
  std::int64_t elected;
  std::vector<Fault> faults;
  Election history;
};

TEST(NewLeader, AgreesWithJudgingEachMillisecond) {
  orders::Verdicts verdicts;
  check_property(1000, [&] {
    Dice dice(drawn_seed());
    const RandomElection e(dice);
    const std::int64_t vacant = e.longest(true, [&](std::int64_t ms, bool frozen) {
      return e.asked <= ms && ms < e.elected && (frozen || ms >= e.resigned);
    });
    RC_ASSERT(verdicts.count(e.history.judge(lock::new_leader())) == (vacant > 2002));
  });
  verdicts.expect_plenty_of_both();
}

TEST(StepsDown, AgreesWithJudgingEachMillisecond) {
  orders::Verdicts verdicts;
  check_property(1000, [&] {
    Dice dice(drawn_seed());
    const RandomElection e(dice);
    const std::int64_t split = e.longest(
        false, [&](std::int64_t ms, bool /*frozen*/) { return e.elected <= ms && ms < e.resigned; });
    RC_ASSERT(verdicts.count(e.history.judge(lock::steps_down())) == (split > 1252));
  });
  verdicts.expect_plenty_of_both();
}

}  // namespace
}  // namespace lockstep::testing::locks
