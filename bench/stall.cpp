// Stops the server for a second under an open loop, and holds the percentiles against the arithmetic.
//
// It runs lock/set-nx at 1,000 iterations a second for 10 s. A percentile should be the stop less the share
// of the run that lies beyond it, and the benchmark fails if one is off by more than 5%.

#include <csignal>
#include <thread>

#include <fmt/format.h>

#include "base/text.hpp"
#include "load/live_trial.hpp"
#include "run/prepare.hpp"
#include "support/scratch_folder.hpp"

namespace lockstep::bench {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Time stop_at = 4s;
constexpr double tolerance = 0.05;

struct Stalled {
  Duration stop{};  // as long as it really was
  Duration measured{};
  Percentiles latency{};
};

Stalled run_with_a_stop(const std::vector<std::string>& sets) {
  const ScratchFolder folder;
  const std::string pid_file = folder.path() / "pid";
  const std::string server =
      folder.script("echo $$ > " + shell_word(pid_file) + "\nexec redis-server \"$@\"");
  const scenario::Scenario scenario =
      scenario::Scenario::load(LOCKSTEP_SOURCE_DIR "/bench/scenarios/stall.toml", {.sets = sets});
  const RunSpec run_spec = run::prepare({scenario}, {server}).at(0);

  Stalled stalled;
  std::jthread stopper;
  const auto on_time = [&](Time time) {
    if (time < stop_at || stopper.joinable()) return;
    stopper = std::jthread([&stalled, pid = std::stoi(read_text_file(pid_file))] {
      const auto start = Clock::now();
      kill(pid, SIGSTOP);
      std::this_thread::sleep_for(1s);
      kill(pid, SIGCONT);
      stalled.stop = Clock::now() - start;
    });
  };
  const TrialResult trial_result = load::run_live(run_spec, {.on_time = on_time});
  stopper.join();
  stalled.measured = trial_result.load.measured.value();
  stalled.latency = trial_result.tally.latency.at("acquire").percentiles();
  return stalled;
}

// Iterations are planned evenly, so the slowest share of them are those planned in the first moments of the
// stop, and the last of these has waited for the stop less that share of the run.
int compare_loops() {
  const Stalled open = run_with_a_stop({});
  const Stalled closed = run_with_a_stop({"rate=[]"});
  fmt::print("The server was stopped for {} of {}.\n\n{:6} {:>11} {:>11} {:>6} {:>12}\n",
             show_duration(open.stop), show_duration(open.measured), "", "arithmetic", "open loop", "ratio",
             "closed loop");
  bool met = true;
  for (const auto& [percentile, beyond] :
       {std::pair{Percentile::p99, 0.01}, {Percentile::p999, 0.001}, {Percentile::max, 0.0}}) {
    const Duration expected = open.stop - scaled(open.measured, beyond);
    const Duration measured = open.latency.at(number(percentile));
    const double ratio = std::chrono::duration<double>(measured) / expected;
    met = met && std::abs(ratio - 1) <= tolerance;
    fmt::print("{:6} {:>11} {:>11} {:6.3f} {:>12}\n", name_of(percentile), show_duration(expected),
               show_duration(measured), ratio, show_duration(closed.latency.at(number(percentile))));
  }
  fmt::print("\nWithin {:.0f}%: {}\n", 100 * tolerance, met ? "met" : "MISSED");
  return met ? 0 : 1;
}

}  // namespace
}  // namespace lockstep::bench

int main() try { return lockstep::bench::compare_loops(); } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
