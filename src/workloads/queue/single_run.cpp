// What `single-claim` asks of a queue whose library calls the worker.
#include <fmt/format.h>

#include "check/words.hpp"
#include "workloads/queue/recent_tasks.hpp"

namespace lockstep::inline workloads::queue {
namespace {

// Tells whether anything went wrong around the library. Long work is no such thing.
class Disturbances {
 public:
  void feed(const Event& event) {
    if (const auto* start = event.as<FaultStart>()) {
      if (!start->effects.spares_calls || !start->effects.costs_time) running_[start->id] = true;
    } else if (const auto* end = event.as<FaultEnd>()) {
      if (running_.take(end->id) && !end->missed) latest_ = event.time;
    } else if (event.as<Stall>() != nullptr || event.as<Crashed>() != nullptr) {
      latest_ = event.time;
    }
  }

  [[nodiscard]] bool any_since(Time since) const { return running_.size() > 0 || latest_ >= since; }

 private:
  IdMap<FaultId, bool> running_;
  std::optional<Time> latest_;
};

// One client's handlers that are at work on one task.
struct Run {
  Party started;
  Time lease_end{};
  int handlers = 0;
};

struct TaskRuns {
  Key key{};
  Party put;
  boost::container::small_vector<Run, 1> runs;
  std::optional<Party> first_start;
  std::optional<Party> timely_finish;  // of the first run, if no other came between
  bool restarted = false;
};

class SingleRun final : public CheckBase {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    disturbances_.feed(event);
    if (const auto* invoke = event.as<Invoke>()) {
      const Call& call = invoke->call;
      if (call.op == ops::put)
        tasks_.open(call.subject, {.key = key_of(call), .put = {call.id, event.process, event.time}});
    } else if (const auto* done = event.as<Complete>()) {
      if (done->call.op == ops::put && done->outcome == Outcome::fail) tasks_.close(done->call.subject);
    } else if (event.as<Crashed>() != nullptr) {
      crashed_[event.process] = true;
    } else if (const auto reported = Reported::of(event)) {
      take(event, *reported);
    }
  }

  Conclusion finish() override {
    if (left_unjudged_) return RecentTasks<TaskRuns>::forgot_too_much();
    if (lease_miscounted_) {
      return Conclusion::gave_up(
          "a task's lease ended before it was put; `lease_ms` counts from the `consume`, so add the time "
          "since");
    }
    return started_any_ ? Conclusion::held()
                        : Conclusion::no_evidence("no task was started with time left on its lease");
  }

 private:
  void take(const Event& event, const Reported& reported) {
    TaskRuns* task = tasks_.find(reported.subject);
    if (task == nullptr && tasks_.may_have_forgotten(reported.subject)) {
      left_unjudged_ = left_unjudged_ || reported.is(notes::started);
    } else if (task == nullptr || task->key != reported.key) {
      report(event, reported, {}, "but nobody had put it there");
    } else if (reported.is(notes::started)) {
      start(event, reported, *task);
    } else if (reported.is(notes::renewed)) {
      if (Run* run = run_of(*task, event.process)) run->lease_end = reported.until;
      // One that comes after the finish is only late.
      if (!task->first_start) report(event, reported, {task->put}, "but nobody had started it");
    } else if (reported.is(notes::finished)) {
      end_run(event, reported, *task);
    } else if (reported.is(notes::dead)) {
      for (Run& run : task->runs) run.lease_end = event.time;
      tasks_.close(reported.subject);
    }
  }

  static Run* run_of(TaskRuns& task, Process process) {
    const auto run =
        std::ranges::find(task.runs, process, [](const Run& each) { return each.started.process; });
    return run == task.runs.end() ? nullptr : &*run;
  }

  static bool holds_at(Time lease_end, Time now) { return now < lease_end - clock_slack; }

  void start(const Event& event, const Reported& reported, TaskRuns& task) {
    const auto gone = [&](const Run& run) { return crashed_.find(run.started.process) != nullptr; };
    task.runs.erase(std::remove_if(task.runs.begin(), task.runs.end(), gone), task.runs.end());
    // A worker may get to a task only when its lease is over, and others have had their turn.
    if (holds_at(reported.until, event.time)) {
      started_any_ = true;
      judge_start(event, reported, task);
    }
    // A pause before the adapter has read its `consume` shortens every lease.
    if (reported.until < task.put.started && !disturbances_.any_since(-never)) lease_miscounted_ = true;
    const Party party = party_of(event, reported);
    task.restarted = task.first_start.has_value();
    task.first_start = task.first_start.value_or(party);
    task.timely_finish.reset();
    Run* run = run_of(task, event.process);
    if (run == nullptr) run = &task.runs.emplace_back();
    *run = {party, std::max(run->lease_end, reported.until), run->handlers + 1};
  }

  // A disturbance of any client explains a second start, if it acted since one lease before the put.
  void judge_start(const Event& event, const Reported& reported, const TaskRuns& task) {
    if (!task.first_start) return;
    const auto rival =
        std::ranges::find_if(task.runs, [&](const Run& run) { return holds_at(run.lease_end, event.time); });
    if (rival != task.runs.end()) {
      report(event, reported, {task.put, *task.first_start, rival->started},
             fmt::format("while {} was still working on it under a lease that ran until {}",
                         clients_text({rival->started.process}), show_time(rival->lease_end)));
    } else if (task.timely_finish && !disturbances_.any_since(task.put.started - rules_.time_scale())) {
      report(
          event, reported, {task.put, *task.first_start, *task.timely_finish},
          fmt::format("although {} had finished it at {}, well within its lease, and there was no fault",
                      clients_text({task.timely_finish->process}), show_time(task.timely_finish->started)));
    }
  }

  void end_run(const Event& event, const Reported& reported, TaskRuns& task) {
    Run* run = run_of(task, event.process);
    if (run == nullptr) {
      report(event, reported, {task.put}, "but was not working on it");
      return;
    }
    // The library has yet to tell Redis, and needs time for that.
    if (!task.restarted && run->lease_end - event.time >= rules_.time_scale() / 4)
      task.timely_finish = party_of(event, reported);
    run->lease_end = event.time;
    if (--run->handlers == 0) task.runs.erase(task.runs.begin() + (run - task.runs.data()));
    tasks_.close(reported.subject);
  }

  // `objection` ends the sentence.
  void report(const Event& event, const Reported& reported, const std::vector<Party>& earlier,
              const std::string& objection) {
    Violation violation = violation_at(
        event.time, {reported.key},
        fmt::format("{} reported {} on {} at {}, {}.", clients_text({event.process}, true), reported.text(),
                    keys_text(rules_, {reported.key}), show_time(event.time), objection));
    for (const Party& party : earlier) party.join(violation);
    party_of(event, reported).join(violation);
    context_.report(std::move(violation));
  }

  RecentTasks<TaskRuns> tasks_;
  IdMap<Process, bool> crashed_;
  Disturbances disturbances_;
  bool started_any_ = false;
  bool lease_miscounted_ = false;
  bool left_unjudged_ = false;
};

}  // namespace

std::unique_ptr<Check> make_single_run(CheckContext context) { return make_check<SingleRun>(context); }

}  // namespace lockstep::inline workloads::queue
