#include <boost/histogram/axis/regular.hpp>

#include "report/json_values.hpp"
#include "support/property.hpp"
#include "support/written_history.hpp"
#include "verdict/latency.hpp"
#include "verdict/load.hpp"

namespace lockstep::testing {
namespace {

TEST(Latency, IsWithinOnePercentHoweverItWasSplit) {
  check_property(100, [] {
    auto samples = *rc::gen::nonEmpty(
        rc::gen::container<std::vector<std::int64_t>>(rc::gen::inRange<std::int64_t>(1000, 1LL << 40)));
    std::array<Latency, 2> parts;
    for (const std::int64_t sample : samples)
      parts.at(static_cast<std::size_t>(sample % 2)).add(Duration(sample));
    parts[0].absorb(parts[1]);
    const Percentiles percentiles = parts[0].percentiles();

    std::ranges::sort(samples);
    const std::int64_t median = samples[(samples.size() - 1) / 2];
    RC_ASSERT(std::abs(percentiles.at(number(Percentile::p50)).count() - median) <= median / 100);
    RC_ASSERT(percentiles.at(number(Percentile::max)).count() == samples.back());
  });
}

// Shards store the bins' numbers.
TEST(Latency, ItsBinsAreThoseOfTheLogarithmicAxis) {
  namespace axis = boost::histogram::axis;
  const axis::regular<double, axis::transform::log> nanoseconds(4166, 1, 1e18);
  for (std::int64_t ns = 1; ns < std::int64_t{1} << 59; ns += 1 + ns / 997) {
    Latency latency;
    latency.add(Duration(ns));
    ASSERT_EQ(latency.bins(), (Latency::Bins{{nanoseconds.index(static_cast<double>(ns)), 1}})) << ns;
  }
  EXPECT_THROW(Latency({{-1, 1}}, 1ms), std::invalid_argument);
}

Load load_of(const WrittenHistory& history) {
  LoadMeter meter;
  for (const Event& event : history.events) meter.feed(event);
  return meter.load();
}

TEST(Load, OneOfTwoClientsGettingAllIsAFairnessOfOneHalf) {
  WrittenHistory history({.schema = &limiter::schema});
  history.invoke(0, 1, call(limiter::ops::allow)).invoke(0, 2, call(limiter::ops::allow)).ok(1, 1).fail(1, 2);
  history.invoke(2, 2, call(limiter::ops::allow)).info(3, 2).add(500, 0, PhaseChange{Phase::recovery});
  history.invoke(501, 2, call(limiter::ops::allow)).ok(502, 2);
  EXPECT_EQ(load_of(history).fairness, 0.5);
  EXPECT_EQ(load_of(history).calls_per_s, 4);
}

TEST(Load, AClientThatCrashedHalfwayIsOwedHalf) {
  WrittenHistory history({.schema = &limiter::schema});
  history.invoke(0, 1, call(limiter::ops::allow))
      .invoke(0, 2, call(limiter::ops::allow))
      .ok(1, 1)
      .ok(1, 2)
      .add(500, 2, Crashed{});
  history.invoke(600, 1, call(limiter::ops::allow)).ok(601, 1).add(1000, 0, PhaseChange{Phase::recovery});
  EXPECT_EQ(load_of(history).fairness, 1);
}

Duration longest(const std::optional<Percentiles>& times) {
  return times.value().at(number(Percentile::max));
}

Exchange sent(int call, std::vector<std::string> words) {
  return {.call = CallId{call}, .words = std::move(words)};
}

// Client 2 polls while client 1 holds the lock, and dies holding it; client 3 gets it when that has lapsed.
WrittenHistory a_waiting_lock() {
  WrittenHistory history({.schema = &lock::schema});
  history.add(0, 0, Reading{}).add(0, 0, Reading{.server_cpu = 5ms});
  history.invoke(0, 1, call(lock::ops::acquire, 1)).add(1, 1, sent(1, {"SET", "k"})).ok(1, 1);
  history.invoke(10, 2, call(lock::ops::acquire, 2)).add(11, 2, sent(2, {"SET", "k"}));
  history.invoke(50, 1, call(lock::ops::release, 1))
      .add(51, 1, sent(3, {"GET", "k"}))
      .add(52, 1, sent(3, {"DEL", "k"}))
      .ok(52, 1);
  history.add(80, 2, sent(2, {"SET", "k"})).ok(80, 2);
  history.add(100, 2, FaultStart{FaultId{1}, "client-crash"})
      .add(100, 2, Crashed{})
      .add(100, 2, FaultEnd{FaultId{1}});
  history.invoke(110, 3, call(lock::ops::acquire, 3)).add(111, 3, sent(4, {"SET", "k"})).fail(111, 3);
  history.invoke(399, 3, call(lock::ops::acquire, 4)).add(400, 3, sent(5, {"SET", "k"})).ok(400, 3);
  history.add(500, 0, Reading{.harness_busy = 50ms}).add(500, 0, PhaseChange{Phase::recovery});
  return history.add(500, 0, Reading{.server_cpu = 11ms});
}

TEST(Load, OfAWaitingLock) {
  const Load load = load_of(a_waiting_lock());
  EXPECT_EQ(load.calls_per_s, 10);
  EXPECT_EQ(load.successes_per_s, 6);
  EXPECT_EQ(load.operations.at("acquire").calls_per_s, 8);
  EXPECT_EQ(load.operations.at("release").commands_per_ok, 2);
  EXPECT_EQ(load.operations.at("release").retries_per_ok, 0);
  EXPECT_EQ(load.commands_per_success, 7.0 / 3);
  EXPECT_EQ(load.retries_per_success, 2.0 / 3);
  EXPECT_EQ(longest(load.time_to_acquire), 70ms);
  EXPECT_EQ(longest(load.hand_over), 30ms);
  EXPECT_EQ(load.longest_wait, 290ms);
  EXPECT_EQ(longest(load.recovery.at("client-crash").time), 300ms);
  EXPECT_EQ(load.server_cpu_per_success, 2ms);
  EXPECT_EQ(load.harness_busy, 0.1);
}

TEST(Load, SurvivesItsJson) {
  Load load = load_of(a_waiting_lock());
  load.open_loop = {9, 8, 7, 6, load.hand_over, {{1s, 5, 4, load.time_to_acquire, Bottleneck::clients}}};
  report::Json first;
  report::Json second;
  report::write_load(load, first);
  report::write_load(report::read_load(report::Json::parse(first.dump())), second);
  EXPECT_EQ(first, second);
  EXPECT_EQ(second["load"]["open_loop"]["steps"][0]["bottleneck"], "clients");
  EXPECT_EQ(second["load"]["recovery"]["client-crash"]["time_ms"]["max"], 300);
}

TEST(Load, LeavesOutWhatCameBeforeTheFirstReading) {
  Call warming = call(limiter::ops::allow);
  warming.warm_up = true;
  WrittenHistory history({.schema = &limiter::schema});
  history.invoke(0, 1, warming).ok(900, 1);
  EXPECT_FALSE(load_of(WrittenHistory(history).add(901, 0, PhaseChange{Phase::recovery})).measured);
  history.add(1000, 0, Reading{}).invoke(1000, 1, call(limiter::ops::allow)).ok(1002, 1);
  history.add(1500, 0, Reading{}).add(1500, 0, PhaseChange{Phase::recovery});
  EXPECT_EQ(load_of(history).calls_per_s, 2);
  EXPECT_EQ(load_of(history).longest_wait, 2ms);
}

TEST(Load, WhatIsStillOpenAtTheEndCountsUntilThen) {
  WrittenHistory history({.schema = &lock::schema});
  history.invoke(0, 1, call(lock::ops::acquire, 1))
      .fail(1, 1)
      .add(100, 0, FaultStart{FaultId{1}, "script-flush"});
  history.add(100, 0, FaultEnd{FaultId{1}}).add(1000, 0, PhaseChange{Phase::recovery});
  const Load load = load_of(history);
  EXPECT_EQ(load.longest_wait, 1s);
  EXPECT_EQ(load.recovery.at("script-flush").unrecovered, 1);
  EXPECT_EQ(longest(load.recovery.at("script-flush").time), 900ms);
  EXPECT_FALSE(load.commands_per_success);
}

TEST(Load, ALockThatNobodyWaitsForIsNotHandedOverAndANestedAcquireIsNoSuccess) {
  WrittenHistory history({.schema = &lock::schema});
  history.invoke(0, 1, call(lock::ops::acquire, 1))
      .ok(1, 1)
      .invoke(2, 1, call(lock::ops::acquire, 1))
      .ok(3, 1);
  history.invoke(4, 2, call(lock::ops::acquire, 2))
      .invoke(5, 1, call(lock::ops::release, 1))
      .fail(6, 2)
      .ok(6, 1);
  history.invoke(700, 2, call(lock::ops::acquire, 3)).ok(701, 2).add(1000, 0, PhaseChange{Phase::recovery});
  EXPECT_FALSE(load_of(history).hand_over);
  EXPECT_EQ(load_of(history).successes_per_s, 2);
}

TEST(Load, WarnsOfTheTimeSpentOnReplacingStock) {
  WrittenHistory history({.schema = &stock::schema});
  history.invoke(0, 0, call(stock::ops::fill))
      .ok(100, 0)
      .invoke(100, 1, call(stock::ops::deduct, 1))
      .ok(101, 1);
  history.invoke(200, 0, call(stock::ops::read)).ok(201, 0).invoke(300, 0, call(stock::ops::fill)).ok(301, 0);
  history.invoke(450, 1, call(stock::ops::deduct, 2)).ok(451, 1).add(1000, 0, PhaseChange{Phase::recovery});
  EXPECT_EQ(load_of(history).restocking, 0.35);
  EXPECT_EQ(load_warnings(load_of(history), workload_of(stock::schema)).size(), 1U);
}

}  // namespace
}  // namespace lockstep::testing
