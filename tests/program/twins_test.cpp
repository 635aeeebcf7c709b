// In both worlds, broken recipes are caught and their sound twins pass.
#include "program/scenario_fixture.hpp"

namespace lockstep::testing {
namespace {

class Twins : public WorldTest {
 protected:
  static std::string scenario(const std::string& recipe) {
    const std::string family = recipe.substr(0, recipe.find('/'));
    return "workload = '" + (family == "joint" ? "lock" : family) + "'\nrecipes = '" + recipe + "'\n";
  }

  // The search in `sim` gets no help. A short `live` run has selectors, so that a busy machine cannot make it
  // miss.
  static std::string fault(const std::string& name, const std::string& selector) {
    return "faults = [{ name = '" + name + "'" + (live() ? ", " + selector : "") + " }]\n";
  }

  void expect_caught(const std::string& recipe, const std::string& broken, const std::string& more = "",
                     int iterations = 1500) {
    const Ran ran = run(scenario(recipe) + sized(150, iterations) + "require = '" + broken + "'\n" + more);
    ASSERT_EQ(ran.status, 1) << ran.out << ran.err;
    EXPECT_EQ(check(broken)["result"], "violated");
    EXPECT_FALSE(check(broken)["witness"]["story"].empty());
  }

  void expect_late_del_caught(const std::string& recipe) {
    expect_caught(recipe, "lease-exclusion",
                  fault("gc-pause", "command = 'DEL', at = 'request', chance = 0.5, duration = '50ms'") +
                      (live() ? "lock.ttl = '40ms'\nthink = '1ms'" : ""),
                  8000);
  }

  // A stall of a quarter of the TTL would leave a violation's cause in doubt, so the TTL is long, and the
  // pauses many.
  void expect_two_holders(const std::string& recipe) {
    expect_caught(recipe, "mutual-exclusion",
                  fault("gc-pause", "at = 'section', chance = 1, duration = '600ms'") +
                      (live() ? "lock.ttl = '400ms'\nthink = '10ms'" : ""));
  }

  void expect_survives(const std::string& recipe, const std::string& tables, int iterations = 1000,
                       bool has_ttls = true) {
    Words faults = {"gc-pause", "connection-kill", "script-flush"};
    if (has_ttls) faults.emplace_back("ttl-expiry");
    const Ran ran = run(scenario(recipe) + sized(50, iterations, "1500ms") +
                        "faults = " + nlohmann::json(faults).dump() + "\n" + tables);
    ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
    for (const std::string& name : faults) EXPECT_GT(first_run()["faults"][name], 0) << name;
  }

  // An iteration of a lock that waits takes as long as many refusals.
  static constexpr int waits = 80;
  static inline const std::string early_expiry = "tolerate.lease-exclusion = 'ttl-expiry'\n";
};

INSTANTIATE_TEST_SUITE_P(Worlds, Twins, worlds, world_name);

TEST_P(Twins, PlainSetGrantsEverybody) { expect_caught("lock/plain-set", "lease-exclusion", "", 200); }

TEST_P(Twins, NoTtlOutlivesItsHolder) {
  expect_caught("lock/no-ttl", "progress", fault("client-crash", "at = 'section', nth = 1"));
}

TEST_P(Twins, BlindDelRemovesARivalsKey) { expect_late_del_caught("lock/blind-del"); }
TEST_P(Twins, GetThenDelRemovesARivalsKey) { expect_late_del_caught("lock/get-then-del"); }

TEST_P(Twins, LoadOnceNeverRecovers) {
  expect_caught("lock/load-once", "progress", fault("script-flush", "at = 'section', nth = 1"));
}

TEST_P(Twins, SetNxHasTwoHoldersUnderAPause) { expect_two_holders("lock/set-nx"); }
TEST_P(Twins, AWatchdogPausesWithItsClient) { expect_two_holders("lock/watchdog"); }

TEST_P(Twins, SetnxAndKeepsItsFirstKey) { expect_caught("joint/setnx-and", "progress"); }

TEST_P(Twins, GetThenDecrOverdraws) { expect_caught("stock/get-then-decr", "no-overdraft"); }

TEST_P(Twins, AScriptDeductsTwiceWhenResent) {
  expect_caught("stock/lua", "conservation",
                fault("connection-kill", "at = 'reply', client = 1, nth = 2") +
                    "stock.retry_unknown = true\n" + (live() ? "stock.initial = 1000000" : ""));
}

TEST_P(Twins, IncrThenExpireLosesItsExpiry) {
  expect_caught("limiter/incr-then-expire", "progress",
                fault("connection-kill", "command = 'PEXPIRE', at = 'request', nth = 1"));
}

TEST_P(Twins, AFixedWindowDoesNotSlide) {
  // Only a window that opens quietly leaves room for a burst on both sides of its edge.
  const std::string scattered =
      "think = '5ms'\nlimiter.window = '50ms'\nlimiter.limit = 2\nlimiter.keys = 16\n";
  expect_caught("limiter/fixed-window", "rate-bound",
                (live() ? scattered : "") + "limiter.contract = 'sliding'", 2400);
}

TEST_P(Twins, SetNxSurvives) { expect_survives("lock/set-nx", early_expiry); }
TEST_P(Twins, AWatchdogSurvives) { expect_survives("lock/watchdog", early_expiry); }
TEST_P(Twins, APollingLockSurvives) { expect_survives("lock/polling", early_expiry, waits); }
TEST_P(Twins, APubSubLockSurvives) { expect_survives("lock/pubsub", early_expiry, waits); }
TEST_P(Twins, ABlockingLockSurvives) { expect_survives("lock/blocking", early_expiry, waits); }
TEST_P(Twins, AnAtomicJointLockSurvives) { expect_survives("joint/atomic", early_expiry, 300); }

TEST_P(Twins, AFenceLosesNoUpdate) {
  expect_survives("lock/fenced", "require = ['no-lost-update', 'fence-order', 'progress']");
}

TEST_P(Twins, WatchSurvives) { expect_survives("stock/watch", "", 500, false); }
TEST_P(Twins, AScriptSurvives) { expect_survives("stock/lua", "", 1000, false); }
TEST_P(Twins, AScriptWithMarkersSurvives) { expect_survives("stock/lua-idempotent", ""); }

TEST_P(Twins, AFixedWindowSurvives) {
  expect_survives("limiter/fixed-window", "tolerate.rate-bound = 'ttl-expiry'");
}

TEST_P(Twins, ASlidingLogSurvives) {
  expect_survives("limiter/sliding-log", "tolerate.rate-bound = 'ttl-expiry'");
}

}  // namespace
}  // namespace lockstep::testing
