#include "side_by_side.hpp"
#include "support/dice.hpp"
#include "support/property.hpp"

namespace lockstep::testing {
namespace {

// Each call is on "a", takes 2 ms, and ends as if it had left nothing in the way of a later one.
class LeftBehind : public WrittenHistory {
 public:
  explicit LeftBehind(Workload workload)
      : WrittenHistory(
            {.workload = workload, .keys = {"a", "b"}, .ttl = 100ms, .limit = 50, .window = 100ms}) {
    if (workload == Workload::stock) invoke(0, 9, call(Op::fill, 0, {{Key{0}, 50}})).ok(0, 9);
    if (workload == Workload::cas_register) invoke(0, 9, call(Op::write, 1)).ok(0, 9);
    if (workload == Workload::queue) invoke(0, 9, call(Op::put, 1)).ok(0, 9);
  }

  LeftBehind& used(std::int64_t ms, int client, bool lingers = false) {
    const Workload workload = header.rules.workload;
    invoke(ms, client, request(client));
    ok(ms + 2, client,
       {.lingers = lingers,
        .value = workload == Workload::queue ? std::optional(100 + client) : std::nullopt});
    if (workload == Workload::lock) invoke(ms + 2, client, call(Op::release, client)).ok(ms + 2, client);
    return *this;
  }
  LeftBehind& refused(std::int64_t ms) {
    invoke(ms, 8, request(8)).fail(ms + 2, 8);
    return *this;
  }

 private:
  [[nodiscard]] Call request(int client) const {
    constexpr std::array by_workload{Op::acquire, Op::deduct, Op::allow, Op::cas, Op::claim};
    return {.op = by_workload.at(static_cast<std::size_t>(header.rules.workload)),
            .items = {Item{}},
            .subject = client,
            .expected = 1};
  }
};

constexpr std::array leaving_workloads{Workload::lock, Workload::stock, Workload::limiter, Workload::queue};

bool refusal_tolerated(const WrittenHistory& h) {
  const Findings findings =
      findings_under(h, "no-false-refusal", {"connection-kill", "script-flush", "ttl-expiry"});
  EXPECT_EQ(findings.violations, 1);
  return !findings.untolerated();
}

TEST(ToleratedRefusal, AFaultHitTheCallItself) {
  for (const Workload workload :
       {Workload::lock, Workload::stock, Workload::limiter, Workload::cas_register, Workload::queue}) {
    const LeftBehind h = LeftBehind(workload).refused(50);
    EXPECT_FALSE(refusal_tolerated(h));
    EXPECT_TRUE(refusal_tolerated(LeftBehind(h).fault(51, 51, 8, "connection-kill")));
    EXPECT_FALSE(refusal_tolerated(LeftBehind(h).fault(51, 51, 7, "connection-kill")));
    EXPECT_FALSE(refusal_tolerated(LeftBehind(h).fault(51, 51, 0, "ttl-expiry", {Key{1}})));
  }
}

TEST(ToleratedRefusal, AFaultHitAnEarlierCallOnTheKey) {
  for (const Workload workload : leaving_workloads) {
    LeftBehind h = LeftBehind(workload).used(10, 1).used(20, 2).refused(50);
    EXPECT_FALSE(refusal_tolerated(h));
    EXPECT_TRUE(refusal_tolerated(h.fault(11, 11, 1, "connection-kill"))) << name_of(workload);
  }
}

TEST(ToleratedRefusal, ACancelDoesNotExcuseAReleaseThatReportedSuccess) {
  for (const bool succeeded : {true, false}) {
    LeftBehind h(Workload::lock);
    h.invoke(10, 1, call(Op::acquire, 1)).ok(12, 1).invoke(20, 1, call(Op::release, 1));
    if (succeeded) h.ok(22, 1);
    if (!succeeded) h.info(22, 1);
    h.refused(50).fault(21, 21, 1, "cancel");
    EXPECT_EQ(findings_under(h, "no-false-refusal", {"cancel"}).untolerated(), succeeded);
  }
}

TEST(ToleratedRefusal, WhatACallLeftBehindExpires) {
  for (const Workload workload : {Workload::lock, Workload::limiter}) {
    const auto after = [&](bool lingers) {
      return LeftBehind(workload)
          .used(10, 1, lingers)
          .used(20, 2)
          .refused(300)
          .fault(11, 11, 1, "connection-kill");
    };
    EXPECT_FALSE(refusal_tolerated(after(false))) << name_of(workload);
    EXPECT_TRUE(refusal_tolerated(after(true))) << name_of(workload);
  }
}

TEST(ToleratedRefusal, AHarmlessEventDoesNotHideTheCallThatWasHit) {
  for (const Workload workload : leaving_workloads) {
    LeftBehind h = LeftBehind(workload).used(10, 1).used(20, 2).refused(50);
    h.fault(11, 11, 1, "connection-kill");
    EXPECT_TRUE(refusal_tolerated(LeftBehind(h).fault(21, 21, 0, "ttl-expiry", {Key{1}})))
        << name_of(workload);
    EXPECT_TRUE(refusal_tolerated(LeftBehind(h).fault(21, 21, 0, "script-flush", {}, true)))
        << name_of(workload);
    EXPECT_TRUE(refusal_tolerated(LeftBehind(h).stall(20, 21))) << name_of(workload);
  }
}

// Where the faults of a random history fell.
struct Nearness {
  bool must_excuse = false;  // one hit the refusal, or a call whose key, charge or task can still be there
  bool may_excuse = false;   // one hit the key or a client of it, while any of that can have mattered
};

// Client N calls at 40 N ms, and the refusal comes 40 ms after the last.
Nearness injection_at_random(LeftBehind& h, Dice& dice, int clients) {
  const Workload workload = h.header.rules.workload;
  const bool expires = workload == Workload::lock || workload == Workload::limiter;
  Nearness near;
  for (int faults = dice.below(4); faults > 0; --faults) {
    const int turn = 1 + dice.below(clients + 1);
    const int caller = turn > clients ? 8 : turn;
    const bool in_call = !dice.one_in(4);
    const std::int64_t ms = (40 * turn) + (in_call ? 1 : -20);
    const int victim = dice.one_of(std::array{caller, caller, 7, 0, 0});
    const std::vector<Key> keys =
        victim == 0 && dice.one_in(2) ? std::vector{Key{dice.below(2)}} : std::vector<Key>{};
    const bool flush = victim == 0 && keys.empty();
    const bool missed = flush && dice.one_in(2);
    h.fault(ms, ms, victim,
            victim != 0 ? "connection-kill"
            : flush     ? "script-flush"
                        : "ttl-expiry",
            keys, missed);
    if (missed || victim == 7 || contains(keys, Key{1})) continue;
    const std::int64_t age = (40 * (clients + 1)) - ms;
    near.must_excuse = near.must_excuse || (in_call && (!expires || age <= 100));
    near.may_excuse = near.may_excuse || !expires || age <= (workload == Workload::lock ? 110 : 210);
  }
  return near;
}

TEST(ToleratedRefusal, AgreesWithWhereTheFaultsFell) {
  for (const Workload workload : leaving_workloads) {
    int near_ones = 0;
    int far_ones = 0;
    check_property(500, [&] {
      Dice dice(drawn_seed());
      LeftBehind h(workload);
      const int clients = 1 + dice.below(6);
      for (int client = 1; client <= clients; ++client) h.used(40 * client, client);
      const Nearness near = injection_at_random(h.refused(40 * (clients + 1)), dice, clients);
      if (near.must_excuse) RC_ASSERT(refusal_tolerated(h));
      if (!near.may_excuse) RC_ASSERT(!refusal_tolerated(h));
      near_ones += near.must_excuse ? 1 : 0;
      far_ones += near.may_excuse ? 0 : 1;
    });
    EXPECT_GT(near_ones, 100) << name_of(workload);
    EXPECT_GT(far_ones, 100) << name_of(workload);
  }
}

}  // namespace
}  // namespace lockstep::testing
