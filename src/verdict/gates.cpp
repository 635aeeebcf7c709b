#include "verdict/gates.hpp"

#include <fmt/format.h>

namespace lockstep::inline verdict {
namespace {

GateReport judged(std::string name, bool holds, const std::string& measured, const std::string& bound) {
  return {std::move(name), holds ? Result::held : Result::violated,
          fmt::format("{}, where at most {} is allowed", measured, bound)};
}

// Turns that never started would have been the slowest.
bool may_be_flattered(Percentile percentile, const Load& load) {
  constexpr std::array<std::int64_t, 5> per_mille_beyond = {500, 100, 10, 1, 0};
  return load.open_loop &&
         load.open_loop->unserved * 1000 > load.open_loop->planned * per_mille_beyond.at(number(percentile));
}

GateReport judge_latency(const Threshold& threshold, const RunReport& run) {
  std::string name = fmt::format("latency.{}.{}", threshold.op, name_of(threshold.percentile));
  const auto latency = run.latency.find(threshold.op);
  if (latency == run.latency.end()) {
    return {std::move(name), Result::unknown,
            fmt::format("no client called `{}`, so there are no samples", threshold.op)};
  }
  const Duration measured = latency->second.at(number(threshold.percentile));
  const Duration bound(static_cast<std::int64_t>(threshold.bound));
  if (measured <= bound && may_be_flattered(threshold.percentile, run.load)) {
    return {std::move(name), Result::unknown,
            show_duration(measured) + ", but too many planned iterations never started for that to count"};
  }
  return judged(std::move(name), measured <= bound,
                show_duration(measured) + (run.mode == "sim" ? " of virtual time" : ""),
                show_duration(bound));
}

GateReport judge_unknown_share(std::string name, double bound, const Tally& tally) {
  const std::int64_t unknown = tally.calls(Outcome::info);
  const std::int64_t calls = unknown + tally.calls(Outcome::ok) + tally.calls(Outcome::fail);
  if (calls == 0) return {std::move(name), Result::unknown, "no call was made, so there are no samples"};
  const double share = static_cast<double>(unknown) / static_cast<double>(calls);
  return judged(std::move(name), share <= bound, fmt::format("{:.4g} of the calls ended unknown", share),
                fmt::format("{}", bound));
}

}  // namespace

GateReport judge_threshold(const Threshold& threshold, const RunReport& run) {
  using enum Threshold::Figure;
  std::string name(name_of(threshold.figure));
  if (threshold.figure == latency) return judge_latency(threshold, run);
  if (threshold.figure == max_unknown_share)
    return judge_unknown_share(std::move(name), threshold.bound, run.tally);

  const bool throughput = threshold.figure == min_throughput;
  const std::optional<double> measured = throughput ? run.load.calls_per_s : run.load.fairness;
  if (!measured) {
    return {std::move(name), Result::unknown,
            run.mode == "sim" ? "there are no samples: it is measured only with --mode live"
                              : "there are no samples"};
  }
  return {std::move(name), *measured >= threshold.bound ? Result::held : Result::violated,
          fmt::format("{}, where at least {} is needed",
                      throughput ? fmt::format("{:.1f} calls a second", *measured)
                                 : fmt::format("a fairness of {:.4g}", *measured),
                      threshold.bound)};
}

}  // namespace lockstep::inline verdict
