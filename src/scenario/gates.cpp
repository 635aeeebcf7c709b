#include "scenario/gates.hpp"

#include <fmt/format.h>

#include "scenario/written.hpp"

namespace lockstep::scenario {
namespace {

std::vector<std::string> timed_calls(const Workload& workload) {
  std::vector<Op> ops = workload.schema->ops;
  std::erase_if(ops, [](Op op) { return op->use == OpSpec::Use::harness; });
  return each_name(ops);
}

void read_latencies(const Value& table, const Workload& workload, std::vector<Threshold>& thresholds) {
  table.allow_only(timed_calls(workload));
  for (const Value& call : table.members()) {
    call.allow_only(all_names<Percentile>());
    for (const Value& bound : call.members()) {
      const Duration longest = bound.duration(std::chrono::microseconds(1), longest_time);
      thresholds.push_back({Threshold::Figure::latency, static_cast<double>(longest.count()), call.key,
                            named<Percentile>(bound.key).value()});
    }
  }
}

// A bound that every run meets would be a gate that cannot fail.
double read_bound(const Value& value, Threshold::Figure figure) {
  using enum Threshold::Figure;
  const double bound = value.real();
  const auto need = [&](bool holds, std::string_view range) {
    if (!holds) value.refuse(fmt::format("{} must be {}, not {}", value.path, range, bound));
  };
  if (figure == min_throughput) need(bound > 0 && bound < 1e12, "above 0, in calls a second");
  if (figure == max_unknown_share) need(bound >= 0 && bound < 1, "at least 0 and below 1");
  if (figure == min_fairness) need(bound > 0 && bound <= 1, "above 0 and at most 1");
  return bound;
}

}  // namespace

std::vector<Threshold> read_gates(const Value& table, const Workload& workload) {
  refuse_top_level_keys(table);
  table.allow_only(all_names<Threshold::Figure>());
  std::vector<Threshold> thresholds;
  for (const Value& member : table.members()) {
    const auto figure = named<Threshold::Figure>(member.key).value();
    if (figure == Threshold::Figure::latency) {
      read_latencies(member, workload, thresholds);
    } else {
      thresholds.push_back({figure, read_bound(member, figure)});
    }
  }
  return thresholds;
}

}  // namespace lockstep::scenario
