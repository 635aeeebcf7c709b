#include "check/linear/schedule.hpp"

#include <cassert>
#include <queue>

#include "check/containers.hpp"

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
  sort_distinct(spares);

  steps.reserve(2 * all.size());
  std::vector<std::uint32_t> free_slots;
  const auto later = [&](const Step& one, const Step& other) {
    return all[one.operation].end > all[other.operation].end;
  };
  std::priority_queue<Step, std::vector<Step>, decltype(later)> ends(later);
  const auto end_before = [&](Tick tick) {
    while (!ends.empty() && all[ends.top().operation].end < tick) {
      steps.push_back(ends.top());
      free_slots.push_back(ends.top().place);
      ends.pop();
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
    ends.push({Step::Kind::end, index, free_slots.back()});
    free_slots.pop_back();
  }
  end_before(no_end);
  assert(free_slots.size() == slots);
}

}  // namespace lockstep::inline check::linear
