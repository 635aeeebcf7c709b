// The plan of an open loop and its figures, on a clock of the test's own.
#include <cmath>
#include <functional>

#include <gmock/gmock.h>

#include "support/workloads.hpp"
#include "trial/decisions.hpp"
#include "verdict/evidence.hpp"
#include "verdict/load.hpp"
#include "workload/key_picker.hpp"
#include "workload/schedule.hpp"

namespace lockstep::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Schedule, SpacesIterationsEvenlyThroughTheWarmUpAndEachStep) {
  Schedule schedule({{2, 1s}, {0.001, 1s}, {4, 500ms}}, 500ms, 1s);
  std::vector<Time> planned;
  while (const auto slot = schedule.claim(0s)) {
    EXPECT_EQ(slot->warm_up, planned.empty());
    planned.push_back(slot->planned);
  }
  EXPECT_THAT(planned, ElementsAre(1250ms, 1750ms, 2250ms, 3625ms, 3875ms));
  EXPECT_EQ(schedule.offered(1700ms), 0);
  EXPECT_EQ(schedule.offered(3s), 2);
  EXPECT_EQ(schedule.offered(1h), 4);
  EXPECT_EQ(schedule.dropped(1h), 0);
}

TEST(Schedule, BoundsTheBacklogAndCarriesNoneOverFromTheWarmUp) {
  Schedule schedule({{1e6, 720h}}, 5s, 0s);
  EXPECT_EQ(schedule.claim(6s).value().planned, 5s + 500ns);
  EXPECT_EQ(schedule.dropped(6s), 0);
  EXPECT_EQ(schedule.claim(1h).value().planned, 1h - Schedule::longest_backlog + 500ns);
  EXPECT_EQ(schedule.dropped(1h), schedule.offered(1h - Schedule::longest_backlog) - 1);
}

// One client takes 1,000 iterations a second for 10 s, each of one command.
struct Model {
  std::function<Time(Time sent)> answer;
  Duration work{};  // after each answer
  Duration harness_busy = 1s;
  Duration server_cpu = 1s;

  Load play() {
    constexpr Time end = 10s;
    Schedule schedule({{1000, end}}, 0s, 0s);
    read(0s, {}, 0s);
    Time free{};
    for (auto slot = schedule.claim(free); slot && free < end; slot = schedule.claim(free)) {
      const Time sent = std::max(free, slot->planned + 1ns);
      free = answer(sent);
      const Call call{.op = limiter::ops::allow, .late = sent - slot->planned};
      feed({sent, Process{1}, Invoke{call}});
      feed({free, Process{1}, Exchange{.sent = sent, .words = {"INCR", "k"}}});
      feed({free, Process{1}, Complete{call, sent, Outcome::ok}});
      free += work;
    }
    const Time last = std::max(free, end);
    read(last, {schedule.offered(last), schedule.dropped(last), harness_busy}, server_cpu);
    feed({last, Process::harness, PhaseChange{Phase::recovery}});
    return meter.load();
  }

  void read(Time time, Reading reading, Duration cpu) {
    feed({time, Process::harness, reading});
    reading.server_cpu = cpu;
    feed({time, Process::harness, reading});
  }

  void feed(const Event& event) {
    meter.feed(event);
    tally.feed(event);
  }

  LoadMeter meter;
  Tally tally;
};

std::function<Time(Time)> stopped(Time from, Time to) {
  return [=](Time sent) { return (sent >= from && sent < to ? to : sent) + 100us; };
}

// Iteration n of the stop is planned n ms into it, and the backlog clears at 0.1 ms each: it waits 1 s - 0.9n
// ms.
TEST(OpenLoop, AStopOfOneSecondShowsInThePercentiles) {
  Model model{stopped(4s, 5s)};
  const Load load = model.play();
  const Percentiles latency = model.tally.latency.at("allow").percentiles();
  EXPECT_NEAR(in_seconds(latency.at(number(Percentile::p50))), 0.0001, 0.000001);
  EXPECT_NEAR(in_seconds(latency.at(number(Percentile::p90))), 0.1, 0.001);
  EXPECT_NEAR(in_seconds(latency.at(number(Percentile::p99))), 0.91, 0.009);
  EXPECT_NEAR(in_seconds(latency.at(number(Percentile::p999))), 0.991, 0.009);
  EXPECT_EQ(load.open_loop.value().steps.at(0).latency, latency);
  EXPECT_EQ(load.open_loop->offered_per_s, 1000);
  EXPECT_EQ(load.open_loop->achieved_per_s, 1000);
  EXPECT_EQ(load.server_cpu_per_success, 100us);
  EXPECT_THAT(load_warnings(load, workload_of(limiter::schema)), ElementsAre());
}

TEST(OpenLoop, IterationsThatAStopAtTheEndKeptFromStartingAreRemarkedOn) {
  const Load load = Model{stopped(9s, 10s)}.play();
  EXPECT_EQ(load.bottleneck, Bottleneck::server);
  EXPECT_THAT(load_warnings(load, workload_of(limiter::schema)),
              ElementsAre(HasSubstr("1000 iterations a second offered, 900 achieved"),
                          HasSubstr("999 of 10000 planned iterations never started")));
}

TEST(OpenLoop, TellsWhatHeldTheRateBack) {
  const auto quick = [](Time sent) { return sent + 100us; };
  const auto slow = [](Time sent) { return sent + 2ms; };
  EXPECT_EQ((Model{quick, 2ms}.play().bottleneck), Bottleneck::clients);
  EXPECT_EQ((Model{quick, 2ms, 9900ms}.play().bottleneck), Bottleneck::harness);
  EXPECT_EQ((Model{slow, 0s, 1s, 9900ms}.play().bottleneck), Bottleneck::server);
  // A distant server is not a slow one.
  EXPECT_EQ(Model{slow}.play().bottleneck, Bottleneck::clients);
  // Even where the rate was just met.
  EXPECT_THAT(load_warnings(Model{quick, 0s, 9900ms}.play(), workload_of(limiter::schema)),
              ElementsAre(HasSubstr("lockstep itself")));
}

class ByChance final : public Chooser {
 public:
  int choose(const Question& question) override { return answer_by_chance(1, question, question.chance); }
};

void expect_shares(const KeyChoice& choice, const std::vector<double>& shares) {
  constexpr int picks = 100'000;
  const KeyPicker picker(choice, static_cast<int>(shares.size()));
  ByChance chooser;
  std::vector<double> counts(shares.size());
  for (int iteration = 0; iteration < picks; ++iteration)
    ++counts.at(static_cast<std::size_t>(picker.pick(chooser, {1, iteration})));
  for (std::size_t key = 0; key < shares.size(); ++key)
    EXPECT_NEAR(counts[key] / picks, shares[key], 4 * std::sqrt(shares[key] / picks)) << "key " << key;
}

TEST(KeyPicker, GivesEachKeyItsShare) {
  using enum KeyChoice::Shape;
  expect_shares({}, {0.25, 0.25, 0.25, 0.25});
  expect_shares({.shape = zipf, .exponent = 1}, {0.48, 0.24, 0.16, 0.12});
  expect_shares({.shape = hot, .hot_share = 0.7, .hot_keys = 2}, {0.35, 0.35, 0.1, 0.1, 0.1});
  expect_shares({.shape = hot, .hot_share = 1, .hot_keys = 1}, {1, 0, 0});
}

}  // namespace
}  // namespace lockstep::testing
