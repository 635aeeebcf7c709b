#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lock_history.hpp"
#include "support/property.hpp"

namespace lockstep::testing::locks {
namespace {

using enum Result;
using lock::Access;
using ::testing::HasSubstr;

// The TTL is 1000 ms and grant_within 250 ms. A client's token is its number.
class SharedHistory : public LockHistory {
 public:
  SharedHistory() { header.rules.parameters.set(lock::shared, true); }
  WrittenHistory& ask(std::int64_t ms, int client, Access access) {
    Call acquire = call(lock::ops::acquire, client);
    set_access(acquire, access);
    acquire.wait = 2s;
    return invoke(ms, client, acquire);
  }
  WrittenHistory& read(std::int64_t ms, int client) { return ask(ms, client, Access::read); }
  WrittenHistory& write(std::int64_t ms, int client) { return ask(ms, client, Access::write); }
  [[nodiscard]] Result result(std::string_view check) const { return judge(check).result; }
};

// Client 1 reads.
SharedHistory being_read() {
  SharedHistory h;
  h.read(0, 1).ok(1, 1);
  return h;
}

TEST(ReadWriteLock, ReadersOverlapAndAWriterExcludesAll) {
  for (const char* check : {"lease-exclusion", "mutual-exclusion"}) {
    for (const Access first : {Access::read, Access::write}) {
      for (const Access second : {Access::read, Access::write}) {
        SharedHistory h;
        h.ask(0, 1, first).ok(1, 1);
        h.ask(2, 2, second).ok(3, 2);
        EXPECT_EQ(h.result(check), first == Access::read && second == Access::read ? held : violated);
      }
    }
  }
}

TEST(ReadWriteLock, AWriterIsFoundBehindLaterReaders) {
  SharedHistory h;
  h.write(0, 1).ok(1, 1);
  h.read(2, 2).ok(3, 2);
  h.read(4, 3).ok(5, 3);
  const auto found = h.judge("lease-exclusion").violations;
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[1].processes, clients({1, 3}));
  EXPECT_THAT(found[1].summary, HasSubstr("one of them to write"));
}

TEST(ReadWriteLock, EachReaderBesideAWriterIsAViolation) {
  SharedHistory h = being_read();
  h.read(2, 2).ok(3, 2);
  h.write(4, 3).ok(5, 3);
  const auto found = h.judge("mutual-exclusion").violations;
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].processes, clients({1, 3}));
  EXPECT_EQ(found[1].processes, clients({2, 3}));
}

TEST(ReadWriteLock, ATokenThatChangesItsModeIsNotJudged) {
  SharedHistory h = being_read();
  h.write(2, 1).ok(3, 1);
  EXPECT_EQ(h.result("lease-exclusion"), unknown);
}

TEST(ReadWriteLock, DemandTakesReadersThatHoldTogetherAndAWriter) {
  const auto in_demand = [](const WrittenHistory& h) {
    const auto demand = checks_of(h.header).demand(h.header.rules);
    return std::ranges::any_of(h.events,
                               [&](const Event& event) { return demand->feed(h.header.rules, event); });
  };
  SharedHistory together = being_read();
  EXPECT_FALSE(in_demand(together.read(2, 2).ok(3, 2)));
  EXPECT_TRUE(in_demand(together.write(4, 3)));

  SharedHistory in_turn = being_read();
  in_turn.read(2, 2);
  in_turn.write(3, 3);
  EXPECT_FALSE(in_demand(in_turn.release(4, 1).ok(5, 2).ok(6, 1)));

  SharedHistory overstayed = being_read();
  overstayed.write(2, 3);
  SharedHistory expired = overstayed;
  EXPECT_FALSE(in_demand(overstayed.read(3, 2).ok(1001, 2)));
  expired.fault(3, 4, 0, "ttl-expiry");
  EXPECT_FALSE(in_demand(expired.read(5, 2).ok(6, 2)));

  SharedHistory told_late;
  told_late.read(0, 2);
  told_late.write(1, 3);
  EXPECT_FALSE(in_demand(told_late.read(1001, 1).ok(1002, 1).ok(1003, 2)));
}

TEST(ReadWriteLock, ExclusionAgreesWithEveryPairOfHolds) {
  struct Held {
    Access access;
    std::int64_t granted, lease_end, released;
  };
  check_property(500, [] {
    SharedHistory h;
    std::vector<Held> holds;
    std::int64_t now = 0;
    for (std::int64_t steps = between(2, 10); steps > 0; --steps) {
      now += between(1, 4);
      const auto index = static_cast<std::size_t>(below(std::ssize(holds) + 1));
      const int client = static_cast<int>(index) + 1;
      if (index == holds.size()) {
        holds.push_back({below(3) == 0 ? Access::write : Access::read, now, now + below(12), 1000});
        h.ask(now, client, holds.back().access)
            .ok(now, client, {.lease = std::chrono::milliseconds(holds.back().lease_end - now)});
      } else if (holds[index].released == 1000) {
        holds[index].released = now;
        h.release(now, client).ok(now, client);
      }
    }
    bool holds_clash = false;
    bool leases_clash = false;
    for (const Held& early : holds) {
      for (const Held& late : holds) {
        if (early.granted >= late.granted || late.granted > early.released) continue;
        if (early.access == Access::read && late.access == Access::read) continue;
        holds_clash = true;
        leases_clash |= late.granted + whole_ms(clock_slack) < std::min(early.lease_end, late.lease_end);
      }
    }
    RC_ASSERT((h.result("mutual-exclusion") == violated) == holds_clash);
    RC_ASSERT((h.result("lease-exclusion") == violated) == leases_clash);
  });
}

TEST(ReadWriteLock, ReadersMayShareAFence) {
  SharedHistory h;
  h.write(0, 1).ok(1, 1, {.fence = 5});
  h.release(2, 1).ok(3, 1);
  h.read(4, 2).ok(5, 2, {.fence = 5});
  h.release(6, 2).ok(7, 2);
  EXPECT_NE(h.result("fence-order"), violated);
  h.write(8, 3).ok(9, 3, {.fence = 5});
  EXPECT_EQ(h.result("fence-order"), violated);
}

Result refusal_of(SharedHistory h, std::int64_t ms, Access access) {
  h.ask(ms, 9, access).fail(ms + 1, 9);
  return h.result("no-false-refusal");
}

TEST(ReadWriteLock, AReaderExplainsTheRefusalOfAWriterOnly) {
  SharedHistory h = being_read();
  EXPECT_EQ(refusal_of(h, 5, Access::write), held);
  EXPECT_EQ(refusal_of(h, 5, Access::read), violated);
  h.release(10, 1).ok(11, 1);
  EXPECT_EQ(refusal_of(h, 12, Access::write), violated);
}

TEST(ReadWriteLock, AWaitingWriterKeepsReadersOutUntilSoonAfterItHasLeft) {
  SharedHistory h = being_read();
  h.write(10, 2);
  EXPECT_EQ(refusal_of(h, 20, Access::read), held);
  h.fail(100, 2);
  EXPECT_EQ(refusal_of(h, 352, Access::read), held);
  EXPECT_EQ(refusal_of(h, 353, Access::read), violated);
}

TEST(ReadWriteLock, AReaderMustNotWaitForReaders) {
  SharedHistory alone = being_read();
  alone.read(10, 3).ok(400, 3);
  EXPECT_EQ(alone.result("prompt-grant"), violated);

  for (const auto& [granted, result] : {std::pair(650, held), std::pair(660, violated)}) {
    SharedHistory h = being_read();
    h.write(5, 2);
    h.read(10, 3).fail(400, 2).ok(granted, 3);
    EXPECT_EQ(h.result("prompt-grant"), result);
  }
}

// Client 2 waits to write from 10 ms on, and client 3 asks to read.
SharedHistory with_reader_at(std::int64_t ms) {
  SharedHistory h = being_read();
  h.write(10, 2);
  h.read(ms, 3);
  return h;
}

TEST(NoStarvation, ALateReaderMustNotPassAWaitingWriter) {
  SharedHistory passed = with_reader_at(263);
  passed.ok(264, 3).fail(2010, 2);
  const auto found = passed.judge("no-starvation").violations;
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].processes, clients({2, 3}));
  EXPECT_THAT(found[0].summary, HasSubstr("waited 2s to write \"a\", and gave up"));

  SharedHistory kept_out = with_reader_at(263);
  kept_out.release(300, 1).ok(301, 1).ok(302, 2);
  EXPECT_EQ(kept_out.result("no-starvation"), held);
}

TEST(NoStarvation, AnEarlyReaderProvesNothing) {
  SharedHistory h = with_reader_at(262);
  h.ok(263, 3).fail(2010, 2);
  EXPECT_EQ(h.result("no-starvation"), unknown);
}

TEST(NoStarvation, AReaderThatHadNoChanceToPassProvesNothing) {
  SharedHistory paused = with_reader_at(263);
  paused.release(300, 1).ok(301, 1).ok(302, 2).fault(264, 400, 3, "gc-pause");
  EXPECT_EQ(paused.result("no-starvation"), unknown);

  SharedHistory cut_off = with_reader_at(263);
  cut_off.fail(280, 3);
  cut_off.release(300, 1).ok(301, 1).ok(302, 2).fault(264, 270, 3, "connection-kill");
  EXPECT_EQ(cut_off.result("no-starvation"), unknown);

  SharedHistory just_asked = with_reader_at(300);
  just_asked.release(300, 1).ok(301, 1).ok(302, 2);
  EXPECT_EQ(just_asked.result("no-starvation"), unknown);
}

TEST(NoStarvation, AWriterThatMetAFaultOrWasGivingUpIsNotJudged) {
  SharedHistory paused = with_reader_at(300);
  paused.ok(301, 3).fail(2010, 2).fault(100, 290, 2, "gc-pause");
  EXPECT_EQ(paused.result("no-starvation"), unknown);

  SharedHistory slowed = with_reader_at(300);
  slowed.ok(301, 3).fail(2010, 2, {.slowed = 1ms});
  EXPECT_EQ(slowed.result("no-starvation"), unknown);

  SharedHistory leaving = with_reader_at(2005);
  leaving.ok(2006, 3).fail(2010, 2);
  EXPECT_EQ(leaving.result("no-starvation"), unknown);
}

TEST(NoStarvation, AFlushOrALaterFaultChangesNothing) {
  SharedHistory h = with_reader_at(300);
  h.ok(301, 3).ok(900, 2).fault(100, 101, 0, "script-flush").fault(400, 800, 2, "gc-pause");
  EXPECT_EQ(h.result("no-starvation"), violated);
}

TEST(NoStarvation, AReleaseBeforeItsAcquireHasEndedHidesNothing) {
  SharedHistory h = being_read();
  h.write(10, 2).invoke(11, 4, call(lock::ops::release, 2)).ok(12, 4);
  EXPECT_EQ(h.read(300, 3).ok(301, 3).fail(2010, 2).judge("no-starvation").result, violated);
}

TEST(NoStarvation, ReadersMayGoBetweenTwoWriters) {
  SharedHistory h;
  h.write(0, 1).ok(1, 1);
  h.write(10, 2);
  h.read(400, 3);
  h.release(500, 1).ok(501, 1).ok(502, 3);
  h.read(600, 4).ok(601, 4);
  SharedHistory passed = h;
  EXPECT_NE(h.fail(2010, 2).judge("no-starvation").result, violated);
  EXPECT_EQ(passed.read(760, 5).ok(761, 5).fail(2010, 2).judge("no-starvation").result, violated);
}

TEST(NoStarvation, IsSkippedForOtherLocks) {
  LockHistory h;
  EXPECT_EQ(h.acquire(0, 1).ok(1, 1).judge("no-starvation").result, skipped);
}

}  // namespace
}  // namespace lockstep::testing::locks
