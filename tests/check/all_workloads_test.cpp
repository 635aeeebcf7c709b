#include "every_order.hpp"

namespace lockstep::testing::orders {
namespace {

WrittenHistory history(const Schema* workload = &lock::schema) {
  return WrittenHistory({.schema = workload, .keys = {"a", "b"}, .ttl = 100ms, .verifies = true});
}
Call acquire() { return call(lock::ops::acquire, 1); }
Call probe(Op op) { return {.op = op, .probe = true, .items = {Item{}}, .subject = 9}; }
Call verify() { return call(Op::verify, 0, {}); }
Complete server_error(std::string text) { return {.cause = Cause::server, .detail = std::move(text)}; }
// Client 1 has taken and released the lock.
WrittenHistory used() {
  return history().invoke(5, 1, acquire()).ok(6, 1).invoke(7, 1, call(lock::ops::release, 1)).ok(8, 1);
}

WrittenHistory refused_probe(WrittenHistory written, Op op = lock::ops::acquire) {
  for (const int ms : {100, 200, 300}) written.invoke(ms, 9, probe(op)).fail(ms, 9);
  return written.add(300, 9, Probed{{Key{}}, 100ms, false});
}

TEST(Progress, HoldsOnlyWithAServedProbe) {
  EXPECT_EQ(used().judge("progress").result, Result::unknown);
  EXPECT_EQ(used().add(9, 1, Probed{{Key{}}, 5ms, true}).judge("progress").result, Result::held);
}

TEST(Progress, AnUnservedProbeReachesBackToTheLastSuccessAndTheUnknownCallsSince) {
  auto h = history().invoke(0, 4, acquire()).info(1, 4).invoke(5, 1, acquire()).ok(6, 1);
  h.invoke(10, 2, acquire()).info(11, 2).invoke(12, 3, call(lock::ops::acquire, 3, {{Key{1}}})).info(13, 3);
  const Judged judged = refused_probe(h).judge("progress");
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_EQ(judged.violations[0].summary,
            "After the faults had ended, client 9 tried \"a\" for 200ms and was not served: it was refused 3 "
            "times.");
  EXPECT_EQ(judged.violations[0].since, 5ms);
  EXPECT_EQ(sorted_numbers(judged.violations[0].processes), (std::vector{1, 2, 9}));
  EXPECT_EQ(sorted_numbers(judged.violations[0].calls), (std::vector{2, 3, 5, 7}));
}

TEST(Progress, ACallThatLingersPastASuccessStaysASuspect) {
  auto h = history().invoke(0, 4, acquire()).info(1, 4, {.cause = Cause::timeout, .lingers = true});
  const Judged judged = refused_probe(h.invoke(5, 1, acquire()).ok(6, 1)).judge("progress");
  EXPECT_EQ(sorted_numbers(judged.violations.at(0).processes), (std::vector{1, 4, 9}));
}

TEST(Progress, ALimiterGoesOnServingAfterTheCallThatBrokeIt) {
  auto h = history(&limiter::schema)
               .invoke(0, 4, call(limiter::ops::allow))
               .info(1, 4)
               .invoke(5, 1, call(limiter::ops::allow))
               .ok(6, 1);
  const Judged judged = refused_probe(h, limiter::ops::allow).judge("progress");
  EXPECT_EQ(sorted_numbers(judged.violations.at(0).processes), (std::vector{1, 4, 9}));
}

TEST(Progress, SaysWhatTheProbeGot) {
  auto h =
      used().invoke(100, 9, probe(lock::ops::acquire)).ok(101, 9).invoke(102, 9, probe(lock::ops::release));
  h.info(103, 9, server_error("NOSCRIPT"))
      .invoke(104, 9, probe(lock::ops::acquire))
      .info(105, 9, {.cause = Cause::timeout});
  EXPECT_EQ(h.add(105, 9, Probed{{Key{}}, 100ms, false}).judge("progress").violations.at(0).summary,
            "After the faults had ended, client 9 tried \"a\" for 5ms and was not served: 1 attempt failed "
            "(timeout) and its release failed (NOSCRIPT).");
}

TEST(Progress, ALockThatNeverGrantsIsNoEvidence) {
  auto h = refused_probe(history().invoke(0, 1, call(Op::setup, 0, {})).ok(1, 1));
  const Judged judged = h.judge("progress");
  EXPECT_EQ(judged.result, Result::unknown);
  EXPECT_FALSE(judged.conclusion.unjudged);
  EXPECT_EQ(h.invoke(400, 8, probe(lock::ops::acquire)).ok(401, 8).judge("progress").result,
            Result::violated);
}

TEST(Progress, AStuckCallIsAlwaysAViolation) {
  EXPECT_EQ(history().invoke(0, 1, acquire()).info(900, 1, {.cause = Cause::stuck}).judge("progress").result,
            Result::violated);
}

TEST(NoUnexplainedError, ReportsEachErrorBeforeTheFirstFaultOnce) {
  auto h = used().invoke(10, 1, acquire()).info(11, 1, server_error("ERR one"));
  h.invoke(12, 2, acquire()).info(13, 2, server_error("ERR one"));
  h.add(14, 1, TaskFailed{CallId{1}, Cause::server, "ERR two"})
      .add(15, 0, FaultStart{.name = "script-flush"});
  const Judged judged =
      h.invoke(16, 1, acquire()).info(17, 1, server_error("NOSCRIPT")).judge("no-unexplained-error");
  ASSERT_EQ(judged.violations.size(), 2U);
  EXPECT_EQ(judged.violations[0].summary,
            "Client 1's acquire ended on an error from the server before any fault was injected: ERR one");
  EXPECT_EQ(judged.violations[1].at, 14ms);
}

TEST(NoUnexplainedError, OtherUnknownOutcomesAreNeitherErrorsNorEvidence) {
  EXPECT_EQ(used().invoke(10, 1, acquire()).info(11, 1).judge("no-unexplained-error").result, Result::held);
  EXPECT_EQ(history().invoke(10, 1, acquire()).info(11, 1).judge("no-unexplained-error").result,
            Result::unknown);
}

TEST(Verify, AFindingCoversItsOwnRound) {
  auto h = used().add(50, 0, PhaseChange{Phase::settled}).invoke(51, 9, verify()).ok(52, 9);
  EXPECT_EQ(h.judge("verify").result, Result::held);
  h.invoke(60, 2, acquire()).ok(61, 2).add(90, 0, PhaseChange{Phase::settled});
  const Judged judged = h.invoke(91, 9, verify()).fail(92, 9, {.detail = "one\ntwo\x1b\n"}).judge("verify");
  ASSERT_EQ(judged.violations.size(), 1U);
  EXPECT_EQ(judged.violations[0].summary, "The recipe's verify function found 2 problems: one; two\\x1b.");
  EXPECT_EQ(judged.violations[0].since, 50ms);
  EXPECT_EQ(sorted_numbers(judged.violations[0].processes), (std::vector{2, 9}));
  EXPECT_EQ(sorted_numbers(judged.violations[0].keys), (std::vector{0, 1}));
}

TEST(Verify, IsNeverAPassUnlessItAlwaysRanToItsEnd) {
  auto h = used();
  EXPECT_TRUE(h.judge("verify").conclusion.unjudged);
  h.invoke(10, 9, verify()).info(11, 9, server_error("WRONGTYPE")).invoke(12, 9, verify()).ok(13, 9);
  EXPECT_TRUE(h.judge("verify").conclusion.unjudged);
  EXPECT_EQ(h.judge("verify").conclusion.reason, "verify did not run to its end: WRONGTYPE");
  h.header.rules.verifies = false;
  EXPECT_EQ(h.judge("verify").result, Result::skipped);
}

// These three have no readings to try, so the oracle is their definition, applied to a list of steps.
enum class Step : std::uint8_t { grant, refusal, stuck, error, fault, served, unserved, finding, clean };

void take(WrittenHistory& written, Step step) {
  if (step == Step::grant) written.invoke(0, 1, acquire()).ok(0, 1);
  if (step == Step::refusal) written.invoke(0, 1, acquire()).fail(0, 1);
  if (step == Step::stuck) written.invoke(0, 1, acquire()).info(0, 1, {.cause = Cause::stuck});
  if (step == Step::error) written.invoke(0, 1, acquire()).info(0, 1, server_error("ERR"));
  if (step == Step::fault) written.add(0, 2, FaultStart{.name = "gc-pause"});
  if (step == Step::served || step == Step::unserved)
    written.add(0, 1, Probed{{Key{}}, 0ms, step == Step::served});
  if (step == Step::finding) written.invoke(0, 1, verify()).fail(0, 1, {.detail = "wrong"});
  if (step == Step::clean) written.invoke(0, 1, verify()).ok(0, 1);
}

TEST(ChecksOfAllWorkloads, AgreeWithTheirDefinitions) {
  std::array<Verdicts, 3> verdicts;
  check_property(1000, [&] {
    Dice dice(drawn_seed());
    WrittenHistory written = history();
    std::vector<Step> steps;
    while (!dice.one_in(6)) take(written, steps.emplace_back(static_cast<Step>(dice.below(9))));
    const auto has = [&](Step step) { return contains(steps, step); };
    RC_ASSERT(verdicts[0].count(written.judge("progress")) ==
              (has(Step::stuck) || (has(Step::unserved) && has(Step::grant))));
    const bool error_first = std::ranges::find(steps, Step::error) < std::ranges::find(steps, Step::fault);
    RC_ASSERT(verdicts[1].count(written.judge("no-unexplained-error")) == error_first);
    RC_ASSERT(verdicts[2].count(written.judge("verify")) == has(Step::finding));
  });
  for (const Verdicts& each : verdicts) each.expect_plenty_of_both();
}

}  // namespace
}  // namespace lockstep::testing::orders
