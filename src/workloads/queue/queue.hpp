// Clients put tasks, claim them for a lease, work on them and finish them. A sweep hands out again the tasks
// whose claims have lapsed. Every accepted task must be finished in the end, and none may have two unexpired
// claims.
#pragma once

#include "workload/workload.hpp"

namespace lockstep::inline workloads::queue {

namespace ops {
// Their item is the queue. The subject of `put` and `finish` is the task, and so is the result of `claim`.
extern const OpSpec put, claim, finish, sweep;
}  // namespace ops

extern const Schema schema;

// A backlog, lost tasks and unknown puts that never landed all count.
inline constexpr std::size_t most_open_tasks = 500'000;

inline Conclusion too_many_tasks() {
  return Conclusion::gave_up("over " + std::to_string(most_open_tasks) +
                             " tasks were unfinished at once, and the rest were not followed");
}

// Each is defined in the file of its name.
CheckKind no_lost_task();
CheckKind single_claim();
std::unique_ptr<Driver> make_driver(ClientPool& pool);
std::unique_ptr<Check> make_no_false_refusal(CheckContext context);

}  // namespace lockstep::inline workloads::queue
