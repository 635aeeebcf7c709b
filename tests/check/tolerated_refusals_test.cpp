#include "any_workload.hpp"
#include "side_by_side.hpp"
#include "support/dice.hpp"
#include "support/property.hpp"

namespace lockstep::testing {
namespace {

// Each call is on "a", takes 2 ms, and ends as if it had left nothing in the way of a later one.
class LeftBehind : public WrittenHistory {
 public:
  explicit LeftBehind(const Schema* workload) : WrittenHistory(two_key_rules(workload, 100ms, 50, 100ms)) {
    if (workload == &stock::schema) invoke(0, 9, call(stock::ops::fill, 0, {{Key{0}, 50}})).ok(0, 9);
    if (workload == &cas_register::schema) invoke(0, 9, call(cas_register::ops::write, 1)).ok(0, 9);
    if (workload == &queue::schema) invoke(0, 9, call(queue::ops::put, 1)).ok(0, 9);
  }

  LeftBehind& used(std::int64_t ms, int client, bool lingers = false) {
    const Schema* workload = header.rules.schema;
    invoke(ms, client, request(client));
    ok(ms + 2, client,
       {.lingers = lingers,
        .value = workload == &queue::schema ? std::optional(100 + client) : std::nullopt});
    if (workload == &lock::schema)
      invoke(ms + 2, client, call(lock::ops::release, client)).ok(ms + 2, client);
    return *this;
  }
  LeftBehind& refused(std::int64_t ms) {
    invoke(ms, 8, request(8)).fail(ms + 2, 8);
    return *this;
  }

 private:
  [[nodiscard]] Call request(int client) const { return request_in(header.rules.schema, client); }
};

constexpr std::array leaving_workloads{&lock::schema, &stock::schema, &limiter::schema, &queue::schema};

bool refusal_tolerated(const WrittenHistory& h) {
  const Findings findings =
      findings_under(h, "no-false-refusal", {"connection-kill", "script-flush", "ttl-expiry"});
  EXPECT_EQ(findings.violations, 1);
  return !findings.untolerated();
}

TEST(ToleratedRefusal, AFaultHitTheCallItself) {
  for (const Schema* workload :
       {&lock::schema, &stock::schema, &limiter::schema, &cas_register::schema, &queue::schema}) {
    const LeftBehind h = LeftBehind(workload).refused(50);
    EXPECT_FALSE(refusal_tolerated(h));
    EXPECT_TRUE(refusal_tolerated(LeftBehind(h).fault(51, 51, 8, "connection-kill")));
    EXPECT_FALSE(refusal_tolerated(LeftBehind(h).fault(51, 51, 7, "connection-kill")));
    EXPECT_FALSE(refusal_tolerated(LeftBehind(h).fault(51, 51, 0, "ttl-expiry", {Key{1}})));
  }
}

TEST(ToleratedRefusal, AFaultHitAnEarlierCallOnTheKey) {
  for (const Schema* workload : leaving_workloads) {
    LeftBehind h = LeftBehind(workload).used(10, 1).used(20, 2).refused(50);
    EXPECT_FALSE(refusal_tolerated(h));
    EXPECT_TRUE(refusal_tolerated(h.fault(11, 11, 1, "connection-kill"))) << workload->name;
  }
}

TEST(ToleratedRefusal, ACancelDoesNotExplainAReleaseThatReportedSuccess) {
  for (const bool succeeded : {true, false}) {
    LeftBehind h(&lock::schema);
    h.invoke(10, 1, call(lock::ops::acquire, 1)).ok(12, 1).invoke(20, 1, call(lock::ops::release, 1));
    if (succeeded) h.ok(22, 1);
    if (!succeeded) h.info(22, 1);
    h.refused(50).fault(21, 21, 1, "cancel");
    EXPECT_EQ(findings_under(h, "no-false-refusal", {"cancel"}).untolerated(), succeeded);
  }
}

TEST(ToleratedRefusal, WhatACallLeftBehindExpires) {
  for (const Schema* workload : {&lock::schema, &limiter::schema}) {
    const auto after = [&](bool lingers) {
      return LeftBehind(workload)
          .used(10, 1, lingers)
          .used(20, 2)
          .refused(300)
          .fault(11, 11, 1, "connection-kill");
    };
    EXPECT_FALSE(refusal_tolerated(after(false))) << workload->name;
    EXPECT_TRUE(refusal_tolerated(after(true))) << workload->name;
  }
}

TEST(ToleratedRefusal, AHarmlessEventDoesNotHideTheCallThatWasHit) {
  for (const Schema* workload : leaving_workloads) {
    LeftBehind h = LeftBehind(workload).used(10, 1).used(20, 2).refused(50);
    h.fault(11, 11, 1, "connection-kill");
    EXPECT_TRUE(refusal_tolerated(LeftBehind(h).fault(21, 21, 0, "ttl-expiry", {Key{1}}))) << workload->name;
    EXPECT_TRUE(refusal_tolerated(LeftBehind(h).fault(21, 21, 0, "script-flush", {}, true)))
        << workload->name;
    EXPECT_TRUE(refusal_tolerated(LeftBehind(h).stall(20, 21))) << workload->name;
  }
}

// Where the faults of a random history fell.
struct Nearness {
  bool must_tolerate = false;  // one hit the refusal, or a call whose key, charge or task can still be there
  bool may_tolerate = false;   // one hit the key or a client of it, while any of that can have mattered
};

// Client N calls at 40 N ms, and the refusal comes 40 ms after the last.
Nearness injection_at_random(LeftBehind& h, Dice& dice, int clients) {
  const Schema* workload = h.header.rules.schema;
  const bool expires = workload == &lock::schema || workload == &limiter::schema;
  Nearness near;
  for (int faults = dice.below(4); faults > 0; --faults) {
    const int place = 1 + dice.below(clients + 1);
    const int caller = place > clients ? 8 : place;
    const bool in_call = !dice.one_in(4);
    const std::int64_t ms = (40 * place) + (in_call ? 1 : -20);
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
    near.must_tolerate = near.must_tolerate || (in_call && (!expires || age <= 100));
    near.may_tolerate = near.may_tolerate || !expires || age <= (workload == &lock::schema ? 110 : 210);
  }
  return near;
}

TEST(ToleratedRefusal, AgreesWithWhereTheFaultsFell) {
  for (const Schema* workload : leaving_workloads) {
    int near_ones = 0;
    int far_ones = 0;
    check_property(500, [&] {
      Dice dice(drawn_seed());
      LeftBehind h(workload);
      const int clients = 1 + dice.below(6);
      for (int client = 1; client <= clients; ++client) h.used(40 * client, client);
      const Nearness near = injection_at_random(h.refused(40 * (clients + 1)), dice, clients);
      if (near.must_tolerate) RC_ASSERT(refusal_tolerated(h));
      if (!near.may_tolerate) RC_ASSERT(!refusal_tolerated(h));
      near_ones += near.must_tolerate ? 1 : 0;
      far_ones += near.may_tolerate ? 0 : 1;
    });
    EXPECT_GT(near_ones, 100) << workload->name;
    EXPECT_GT(far_ones, 100) << workload->name;
  }
}

}  // namespace
}  // namespace lockstep::testing
