#include <fmt/format.h>

#include "base/text.hpp"
#include "verdict/load.hpp"
#include "workload/workload.hpp"

namespace lockstep::inline verdict {
namespace {

std::string_view explained(Bottleneck bottleneck) {
  constexpr auto explanations = name_list(
      "lockstep itself was the bottleneck, so the figures understate the recipe and the server; "
      "add --jobs or cores, or lower the load",
      "every client was busy while lockstep and the server had time to spare; add clients, unless they wait "
      "for each other",
      "the server was the bottleneck: saturated, or slow to answer as when it is stopped or short of a core");
  return explanations.at(number(bottleneck));
}

std::string missed_rate(const std::vector<Pace>& steps, const Pace& missed) {
  const auto others =
      std::ranges::count_if(steps, [](const Pace& step) { return step.bottleneck.has_value(); }) - 1;
  std::string where = steps.size() > 1 ? fmt::format(" in step {}", &missed - steps.data() + 1) : "";
  if (others > 0) where += " and " + counted(others, "later step");
  return fmt::format("the rate was not met{} ({:.0f} iterations a second offered, {:.0f} achieved): {}",
                     where, missed.offered_per_s, missed.achieved_per_s,
                     explained(missed.bottleneck.value()));
}

}  // namespace

std::vector<std::string> load_warnings(const Load& load, const Workload& workload) {
  constexpr double noticeable_share = 0.1;
  std::vector<std::string> warnings;
  if (load.open_loop) {
    const std::vector<Pace>& steps = load.open_loop->steps;
    const auto missed =
        std::ranges::find_if(steps, [](const Pace& step) { return step.bottleneck.has_value(); });
    if (missed != steps.end()) warnings.push_back(missed_rate(steps, *missed));
  }
  if (warnings.empty() && load.bottleneck) warnings.emplace_back(explained(*load.bottleneck));
  if (load.open_loop && load.open_loop->unserved > 0) {
    warnings.push_back(fmt::format(
        "{} of {} planned iterations never started and are in no percentile, so the true latency is "
        "worse than shown",
        load.open_loop->unserved, load.open_loop->planned));
  }
  if (load.restocking >= noticeable_share && !workload.restock_advice.empty()) {
    warnings.push_back(fmt::format("clients waited {:.0f}% of the time {}", 100 * load.restocking.value_or(0),
                                   workload.restock_advice));
  }
  return warnings;
}

}  // namespace lockstep::inline verdict
