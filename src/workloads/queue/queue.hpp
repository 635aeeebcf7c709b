#pragma once

#include "check/check.hpp"

// What the queue's checks agree on.
namespace lockstep {

// A backlog, lost tasks and unknown puts that never landed all count.
inline constexpr std::size_t most_open_tasks = 500'000;

inline Conclusion too_many_tasks() {
  return Conclusion::gave_up("over " + std::to_string(most_open_tasks) +
                             " tasks were unfinished at once, and the rest were not followed");
}

}  // namespace lockstep
