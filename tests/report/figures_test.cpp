#include "report/latency.hpp"
#include "report/load.hpp"
#include "support/property.hpp"
#include "support/written_history.hpp"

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

Load load_of(const WrittenHistory& history) {
  LoadMeter meter;
  for (const Event& event : history.events) meter.feed(event);
  return meter.load();
}

TEST(Load, OneOfTwoClientsGettingAllIsAFairnessOfOneHalf) {
  WrittenHistory history({});
  history.invoke(0, 1, call(Op::allow)).invoke(0, 2, call(Op::allow)).ok(1, 1).fail(1, 2);
  history.invoke(2, 2, call(Op::allow)).info(3, 2).add(500, 0, PhaseChange{Phase::calm});
  history.invoke(501, 2, call(Op::allow)).ok(502, 2);
  EXPECT_EQ(load_of(history).fairness, 0.5);
  EXPECT_EQ(load_of(history).calls_per_s, 4);
}

TEST(Load, AClientThatCrashedHalfwayIsOwedHalf) {
  WrittenHistory history({});
  history.invoke(0, 1, call(Op::allow))
      .invoke(0, 2, call(Op::allow))
      .ok(1, 1)
      .ok(1, 2)
      .add(500, 2, Crashed{});
  history.invoke(600, 1, call(Op::allow)).ok(601, 1).add(1000, 0, PhaseChange{Phase::calm});
  EXPECT_EQ(load_of(history).fairness, 1);
}

}  // namespace
}  // namespace lockstep::testing
