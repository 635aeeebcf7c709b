#include "every_order.hpp"
#include "lock_history.hpp"

namespace lockstep::testing::locks {
namespace {

// Client 1 holds "a" until 1100 ms.
LockHistory holding(bool renews = false) {
  LockHistory h;
  h.header.rules.parameters.set(lock::renews, renews);
  h.acquire(100, 1).ok(101, 1);
  return h;
}
Result holds_in(const WrittenHistory& h) { return h.judge(lock::no_lost_hold()).result; }

TEST(NoLostHold, AHolderCanExtendAndEnterAgainWhileItsLeaseRuns) {
  EXPECT_EQ(holds_in(holding().extend(200, 1).fail(1097, 1)), Result::violated);
  EXPECT_EQ(holds_in(holding().extend(200, 1).fail(1098, 1)), Result::held);
  EXPECT_EQ(holds_in(holding().acquire(200, 1).fail(201, 1)), Result::violated);
  EXPECT_EQ(holds_in(holding().extend(200, 1).info(201, 1)), Result::held);
  EXPECT_EQ(holds_in(holding()), Result::skipped);
}

TEST(NoLostHold, OneLossIsReportedOnce) {
  const Judged judged =
      holding().extend(200, 1).fail(201, 1).add(201, 1, Lost{1}).judge(lock::no_lost_hold());
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_EQ(judged.violations[0].summary,
            "Client 1 was refused an extension of \"a\" at 0.201s, although no fault had hit it or a server "
            "since it asked, at 0.100s. Its lease ran until 1.100s.");
}

TEST(NoLostHold, OnlyALockThatDoesNotRenewItselfMayWarnNearTheEnd) {
  EXPECT_EQ(holds_in(holding().add(849, 1, Lost{1})), Result::violated);
  EXPECT_EQ(holds_in(holding().add(850, 1, Lost{1})), Result::held);
  EXPECT_EQ(holds_in(holding(true).add(5000, 1, Lost{1})), Result::violated);
  EXPECT_EQ(holds_in(holding().add(500, 1, Renewed{1, 1500ms}).add(5000, 1, Lost{1})), Result::violated);
}

TEST(NoLostHold, AFaultDuringTheHoldOrAnyWrongClockExplainsIt) {
  const auto lost = [] { return holding(true).add(500, 1, Lost{1}); };
  EXPECT_EQ(holds_in(lost().fault(200, 201, 1, "gc-pause")), Result::held);
  EXPECT_EQ(holds_in(lost().fault(0, 0, 2, "clock-skew")), Result::held);
  EXPECT_EQ(holds_in(lost().fault(200, 201, 2, "gc-pause")), Result::violated);
  EXPECT_EQ(holds_in(lost().fault(200, 400, 1, "overstay")), Result::violated);
  EXPECT_EQ(holds_in(lost().fault(0, 99, 0, "server-pause")), Result::violated);
}

// One hold, up to its first setback, with its own account of what the holder was entitled to.
struct RandomHold {
  explicit RandomHold(Dice& dice) : renews(dice.one_in(4)), history(holding(renews)) {
    for (bool going = true; going; going = going && step(dice)) now += 2 + dice.below(700);
  }

  bool step(Dice& dice) {
    const bool granted = !dice.one_in(3);
    switch (dice.below(6)) {
      case 0:
        renews = true;
        promises.push_back(now + 1000);
        history.add(now, 1, Renewed{1, 1ms * (now + 1000)});
        return true;
      case 1:
        history.add(now, 1, Lost{1});
        wronged = depth > 0 && (renews || promised(now + 250));
        return false;
      case 2:
        if (depth == 0) return false;
        --depth;
        history.release(now, 1).ok(now, 1);
        return true;
      case 3:
        if (depth == 0) return false;
        history.acquire(now, 1);
        depth += granted ? 1 : 0;
        break;
      default:
        history.extend(now, 1);
        if (granted) promises.push_back(now + 1000);
    }
    const Outcome outcome = granted ? Outcome::ok : dice.one_in(4) ? Outcome::info : Outcome::fail;
    history.complete(++now, 1, outcome);
    wronged = depth > 0 && outcome == Outcome::fail && promised(now + whole_ms(clock_slack));
    return granted;
  }

  [[nodiscard]] bool promised(std::int64_t ms) const {
    return std::ranges::any_of(promises, [&](std::int64_t until) { return ms < until; });
  }

  bool renews;
  LockHistory history;
  std::vector<std::int64_t> promises{1100};
  std::int64_t now = 101;
  int depth = 1;
  bool wronged = false;
};

TEST(NoLostHold, AgreesWithWhatTheHolderWasPromised) {
  orders::Verdicts verdicts;
  check_property(2000, [&] {
    Dice dice(drawn_seed());
    RandomHold hold(dice);
    bool explained = false;
    for (int faults = dice.below(3); faults > 0; --faults) {
      const std::int64_t from = dice.below(dice.one_in(2) ? 100 : 2000);
      const std::int64_t to = from + dice.below(100);
      const int victim = dice.below(3);
      const std::string name =
          victim == 0 ? "server-pause" : dice.one_of(std::array{"delay", "delay", "overstay", "clock-skew"});
      hold.history.fault(from, to, victim, name);
      const bool meets_hold = victim != 2 && name != "overstay" && to >= 100;
      explained = explained || (from < hold.now && (meets_hold || name == "clock-skew"));
    }
    RC_ASSERT(verdicts.count(hold.history.judge(lock::no_lost_hold())) == (hold.wronged && !explained));
  });
  verdicts.expect_plenty_of_both();
}

}  // namespace
}  // namespace lockstep::testing::locks
