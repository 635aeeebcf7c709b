#pragma once

#include <array>
#include <map>
#include <span>

#include "history/event.hpp"
#include "verdict/latency.hpp"

namespace lockstep::report {

// The contenders' calls and the faults of one trial over time. Buckets double in width as it goes on.
class Timeline {
 public:
  static constexpr std::size_t most_buckets = 80;

  void feed(const Event& event);
  // "timeline" of reports/report.schema.json; empty if no call ended.
  [[nodiscard]] std::string json() const;

 private:
  struct Bucket {
    std::array<std::int64_t, 3> by_outcome{};
    Latency latency;
  };
  struct Ongoing {
    std::string name;
    Process process{};
    Time since{};
  };
  // By fault, in order and apart.
  using Periods = std::map<std::string, std::vector<std::pair<Time, Time>>>;

  void widen_to(Time time);
  void add_period(Periods& periods, const std::string& name, Time from, Time to) const;

  Duration width_ = Duration(std::chrono::seconds(1)) / 512;  // so that it comes to whole seconds
  Time end_{};                                                // of the last call
  bool warmed_up_ = false;
  Time first_reading_ = never;
  std::vector<Bucket> buckets_;
  std::map<FaultId, Ongoing> ongoing_;
  Periods periods_;
};

std::string timeline_json(std::span<const Event> events);

}  // namespace lockstep::report
