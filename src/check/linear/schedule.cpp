#include "check/linear/schedule.hpp"

#include <algorithm>

namespace lockstep::inline check::linear {
namespace {

// Leaving it out loses no order.
bool is_idle(const Operation& operation) {
  return !operation.certain && (operation.action.reads_only || operation.action.gives == unseen_state);
}

}  // namespace

Schedule::Schedule(std::span<const Operation> all) : operations(all) {
  for (const Operation& operation : all) {
    if (operation.end == no_end && !is_idle(operation)) spares.push_back(operation.action);
  }
  std::sort(spares.begin(), spares.end());
  spares.erase(std::unique(spares.begin(), spares.end()), spares.end());

  steps.reserve(2 * all.size());
  std::vector<Step> ends;  // a heap, with the first on top
  std::vector<std::uint32_t> free_slots;
  const auto later = [&](const Step& one, const Step& other) {
    return all[one.operation].end > all[other.operation].end;
  };
  const auto end_before = [&](Tick tick) {
    while (!ends.empty() && all[ends.front().operation].end < tick) {
      steps.push_back(ends.front());
      free_slots.push_back(ends.front().place);
      std::ranges::pop_heap(ends, later);
      ends.pop_back();
    }
  };
  for (std::uint32_t index = 0; index < all.size(); ++index) {
    const Operation& operation = all[index];
    if (is_idle(operation)) continue;
    end_before(operation.start);
    if (operation.end == no_end) {
      const auto kind = std::lower_bound(spares.begin(), spares.end(), operation.action) - spares.begin();
      steps.push_back({Step::Kind::spare, index, static_cast<std::uint32_t>(kind)});
      continue;
    }
    if (free_slots.empty()) free_slots.push_back(static_cast<std::uint32_t>(slots++));
    steps.push_back({Step::Kind::start, index, free_slots.back()});
    ends.push_back({Step::Kind::end, index, free_slots.back()});
    std::ranges::push_heap(ends, later);
    free_slots.pop_back();
  }
  end_before(no_end);
}

}  // namespace lockstep::inline check::linear
