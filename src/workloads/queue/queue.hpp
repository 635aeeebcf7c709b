// Clients put tasks, claim them for a lease, work on them and finish them. A sweep hands out again the tasks
// whose claims have lapsed. Every accepted task must be finished in the end, and none may have two unexpired
// claims. If the library calls the worker, `consume` starts that, and its reports take the place of `claim`
// and `finish`.
#pragma once

#include "workload/workload.hpp"

namespace lockstep::inline workloads::queue {

namespace ops {
// Their item is the queue. The subject of `put` and `finish` is the task, and so is the result of `claim`.
extern const OpSpec put, claim, finish, sweep, consume;
}  // namespace ops

namespace notes {
// What a worker reports of a task. `finished`: its handler is done, and the library has yet to tell Redis.
extern const NoteSpec started, renewed, finished, dead;
}  // namespace notes

inline constexpr std::int64_t unbounded = INT64_MAX;
inline constexpr Parameter<std::int64_t> max_redeliveries{0, "max_redeliveries", unbounded};  // of one task
inline constexpr Parameter<std::int64_t> max_finished_twice{1, "max_finished_twice",
                                                            unbounded};       // in a trial
inline constexpr Parameter<std::int64_t> max_dead{2, "max_dead", unbounded};  // in a trial
inline constexpr std::string_view bounds_check = "task-bounds";

inline bool has_bounds(const Rules& rules) {
  return std::min({rules[max_redeliveries], rules[max_finished_twice], rules[max_dead]}) != unbounded;
}

inline Call call_on(Op op, Key key, std::int64_t task = 0) {
  return {.op = op, .items = {{key}}, .subject = task};
}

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
CheckKind task_bounds();
std::string usual_fix(const Symptoms& seen);
std::unique_ptr<Driver> make_driver(ClientPool& pool);
std::unique_ptr<Driver> make_worker_driver(ClientPool& pool);
std::unique_ptr<Check> make_single_run(CheckContext context);
std::unique_ptr<Check> make_no_false_refusal(CheckContext context);

void draw_claims(const Scene& scene, Picture& picture);

}  // namespace lockstep::inline workloads::queue
