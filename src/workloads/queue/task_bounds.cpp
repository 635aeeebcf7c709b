// Counts what a queue that delivers at least once is allowed to do, and holds it to the scenario's bounds.
#include <fmt/format.h>

#include "base/text.hpp"
#include "check/words.hpp"
#include "workloads/queue/recent_tasks.hpp"

namespace lockstep::inline workloads::queue {
namespace {

struct Deliveries {
  Key key{};
  bool dead = false;
  std::int64_t deliveries = 0;
  std::int64_t finishes = 0;
  // Its put, and what followed. Only a witness needs them, so without a bound there are none.
  std::vector<Party> parties;
};

class TaskBounds final : public CheckBase {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    if (const auto* invoke = event.as<Invoke>()) {
      const Call& call = invoke->call;
      if (call.op != ops::put) return;
      tasks_.open(call.subject, {.key = key_of(call)});
      involve(call.subject, {call.id, event.process, event.time});
    } else if (const auto* done = event.as<Complete>()) {
      const Call& call = done->call;
      if (call.op == ops::put && done->outcome == Outcome::fail) tasks_.close(call.subject);
      if (done->outcome != Outcome::ok) return;
      if (call.op == ops::claim) delivered(done->value.value_or(0), Party::of(event, *done), event.time);
      if (call.op == ops::finish) finished(call.subject, Party::of(event, *done), event.time);
    } else if (const auto reported = Reported::of(event)) {
      const Party party = party_of(event, *reported);
      if (reported->is(notes::started)) delivered(reported->subject, party, event.time);
      if (reported->is(notes::finished)) finished(reported->subject, party, event.time);
      if (reported->is(notes::dead)) died(reported->subject, party, event.time);
    }
  }

  Conclusion finish() override {
    if (!bounded_) return Conclusion::skipped("the scenario sets no bound");
    if (left_unjudged_) return RecentTasks<Deliveries>::forgot_too_much();
    return deliveries_ > 0 ? Conclusion::held() : Conclusion::no_evidence("no task was delivered");
  }

  void add_counts(NamedCounts& counts) const override {
    counts["deliveries"] += deliveries_;
    counts["redeliveries"] += redeliveries_;
    counts["tasks_finished_twice"] += finished_twice_;
    counts["dead_tasks"] += dead_;
  }

 private:
  // Null if the task has no record.
  Deliveries* involve(std::int64_t number, Party party) {
    constexpr std::size_t most_parties = 12;
    Deliveries* task = tasks_.find(number);
    if (task == nullptr) {
      left_unjudged_ = left_unjudged_ || tasks_.may_have_forgotten(number);
    } else if (bounded_) {
      if (task->parties.size() == most_parties) task->parties.erase(task->parties.begin() + most_parties / 2);
      task->parties.push_back(party);
    }
    return task;
  }

  void delivered(std::int64_t number, Party party, Time now) {
    Deliveries* task = involve(number, party);
    if (task == nullptr) return;
    ++deliveries_;
    if (task->deliveries++ == 0) return;
    ++redeliveries_;
    if (task->deliveries - 1 > rules_[max_redeliveries])
      report(number, *task, now, "was delivered " + counted(task->deliveries, "time"), max_redeliveries);
  }

  void finished(std::int64_t number, Party party, Time now) {
    Deliveries* task = involve(number, party);
    if (task == nullptr) return;
    if (++task->finishes == 2 && ++finished_twice_ > rules_[max_finished_twice]) {
      report(number, *task, now, "was finished twice, which makes " + counted(finished_twice_, "such task"),
             max_finished_twice);
    }
    tasks_.close(number);
  }

  void died(std::int64_t number, Party party, Time now) {
    Deliveries* task = involve(number, party);
    if (task == nullptr || std::exchange(task->dead, true)) return;
    if (++dead_ > rules_[max_dead])
      report(number, *task, now, "was given up, which makes " + counted(dead_, "dead task"), max_dead);
    tasks_.close(number);
  }

  void report(std::int64_t number, const Deliveries& task, Time now, const std::string& fate,
              const Parameter<std::int64_t>& bound) {
    Violation violation = violation_at(
        now, {task.key},
        fmt::format("By {}, {} of {} {}, but queue.{} is {}.", show_time(now), subject_text(ops::put, number),
                    keys_text(rules_, {task.key}), fate, bound.name, rules_[bound]));
    for (const Party& party : task.parties) party.join(violation);
    context_.report(std::move(violation));
  }

  const bool bounded_ = has_bounds(rules_);
  RecentTasks<Deliveries> tasks_;
  std::int64_t deliveries_ = 0;
  std::int64_t redeliveries_ = 0;
  std::int64_t finished_twice_ = 0;
  std::int64_t dead_ = 0;
  bool left_unjudged_ = false;
};

}  // namespace

CheckKind task_bounds() {
  return {.name = bounds_check,
          .summary = "Redeliveries, tasks finished twice and dead tasks stay within the scenario's bounds",
          .required_by_default = true,
          .timing = Timing::timely_holds,
          .make = make_check<TaskBounds>};
}

}  // namespace lockstep::inline workloads::queue
