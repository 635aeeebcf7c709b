#include "check/linear/decide.hpp"

#include <queue>

#include "check/linear/register_order.hpp"

namespace lockstep::inline check::linear {
namespace {

RegisterCall register_call(const Operation& operation, std::size_t index) {
  const Action& action = operation.action;
  const Access change = action.blind() ? Access::write : Access::cas;
  return {.id = static_cast<CallId>(index),
          .op = action.reads_only ? Access::read : change,
          .value = action.gives,
          .expected = action.needs,
          .start = operation.start + 1,  // the register's own start ends at 0
          .end = no_end};
}

}  // namespace

bool has_unique_values(std::span<const Operation> operations) {
  std::vector<State> written = {initial_state};
  for (const Operation& operation : operations) {
    if (operation.action.gives < initial_state) return false;
    if (operation.action.reads_only) continue;
    // Few values, often repeated, show at once.
    if (written.size() < 16 && contains(written, operation.action.gives)) return false;
    written.push_back(operation.action.gives);
  }
  std::ranges::sort(written);
  return std::ranges::adjacent_find(written) == written.end();
}

Decision follow_chains(std::span<const Operation> operations, Budget& budget) {
  RegisterOrder order(0);
  using End = std::pair<Tick, std::size_t>;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends;
  for (std::size_t next = 0; next < operations.size() || !ends.empty();) {
    const bool starts =
        ends.empty() || (next < operations.size() && operations[next].start < ends.top().first);
    const std::size_t index = starts ? next++ : ends.top().second;
    try {
      budget.spend();
    } catch (const OutOfBudget& limit) {
      return {.answer = Answer::unknown,
              .stuck = ends.empty() ? index : ends.top().second,
              .reason = limit.what()};
    }
    const Operation& operation = operations[index];
    if (starts) {
      const RegisterCall call = register_call(operation, index);
      if (!order.begin(call)) throw std::logic_error("the register's values are not unique");
      if (!operation.certain) order.take(call.id);
      if (operation.end != no_end) ends.emplace(operation.end, index);
      continue;
    }
    ends.pop();
    if (!operation.certain) {
      if (!operation.action.reads_only) order.closed(operation.action.gives, operation.end + 1);
      continue;
    }
    RegisterCall call = order.take(static_cast<CallId>(index));
    call.end = operation.end + 1;
    if (const auto misfit = order.succeeded(call)) {
      Decision decision{.answer = Answer::violated, .stuck = index};
      for (const std::int64_t value : misfit->possible)
        decision.possible.push_back(static_cast<State>(value));
      return decision;
    }
  }
  return {};
}

Decision decide(const Model& model, std::span<const Operation> operations, Budget& budget, Effort effort) {
  try {
    if (has_unique_values(operations)) return follow_chains(operations, budget);
    return search(model, operations, budget, effort);
  } catch (const OutOfBudget& limit) {
    return {.answer = Answer::unknown, .reason = limit.what()};
  }
}

}  // namespace lockstep::inline check::linear
