#pragma once

#include <map>
#include <memory>
#include <optional>

#include <boost/core/noncopyable.hpp>

#include "history/event.hpp"
#include "verdict/latency.hpp"

namespace lockstep::inline workload {
struct Workload;
}

namespace lockstep::inline verdict {

struct OperationLoad {
  double calls_per_s = 0;  // that got a definite answer
  double ok_per_s = 0;
  std::optional<double> commands_per_ok;
  std::optional<double> retries_per_ok;
};

// From the end of each fault of one kind to the next success of any client.
struct Recovery {
  std::int64_t faults = 0;
  std::int64_t unrecovered = 0;  // when the load ended; they count with the time until then
  Percentiles time{};
};

enum class Bottleneck : std::uint8_t { harness, clients, server };
constexpr auto names_of(Bottleneck) { return name_list("lockstep", "clients", "server"); }

// One step of an open loop, in iterations.
struct Pace {
  Duration length{};
  double offered_per_s = 0;
  double achieved_per_s = 0;
  std::optional<Percentiles> latency;    // of each iteration's first call, from its planned start
  std::optional<Bottleneck> bottleneck;  // absent if the rate was met
};

struct OpenLoop {
  double offered_per_s = 0;
  double achieved_per_s = 0;
  std::int64_t planned = 0;
  std::int64_t unserved = 0;  // iterations that never started, and so are in no percentile
  std::optional<Percentiles> start_delay;
  std::vector<Pace> steps;
};

// Figures that mean something only in real time, of the stretch between the warm-up and the recovery phase.
// Each is absent without samples. docs/load.md defines them.
struct Load {
  std::optional<double> calls_per_s;  // that got a definite answer
  // Jain's index of the clients' successes per second of their lives: 1 if all fared alike, 1/n if one of n
  // got all.
  std::optional<double> fairness;
  std::optional<Duration> measured;       // the stretch's length
  std::optional<double> successes_per_s;  // the useful throughput
  std::optional<double> commands_per_success;
  std::optional<double> retries_per_success;
  std::map<std::string, OperationLoad> operations;

  std::optional<Percentiles> time_to_acquire;  // of the acquires that were granted
  std::optional<Percentiles> hand_over;        // from a release for which somebody waits to the next grant
  std::optional<Duration> longest_wait;        // of one client for a success
  std::map<std::string, Recovery> recovery;    // by fault

  std::optional<Duration> server_cpu_per_success;
  // As shares of the stretch:
  std::optional<double> server_busy;  // 1 is one core
  std::optional<double> harness_busy;
  std::optional<double> restocking;  // clients waited while a sold-out stock was replaced

  std::optional<OpenLoop> open_loop;
  std::optional<Bottleneck> bottleneck;  // of the first rate that was not met; else the harness, if saturated
};

// Why the figures are not what they seem, in sentences.
std::vector<std::string> load_warnings(const Load& load, const Workload& workload);

// Its memory grows with the living clients and the keys, not with the length of the run.
class LoadMeter : boost::noncopyable {
 public:
  LoadMeter();
  ~LoadMeter();

  void feed(const Event& event);
  [[nodiscard]] Load load() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace lockstep::inline verdict
