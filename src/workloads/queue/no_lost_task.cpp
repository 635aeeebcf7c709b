#include <fmt/format.h>

#include "check/check.hpp"
#include "check/containers.hpp"
#include "check/lingering.hpp"
#include "check/party.hpp"
#include "check/per_key.hpp"
#include "check/picture.hpp"
#include "check/words.hpp"
#include "workloads/queue/recent_tasks.hpp"

namespace lockstep::inline workloads::queue {
namespace {

constexpr std::size_t most_suspects_kept = 1024;  // for each queue
constexpr std::int64_t most_suspects_named = 8;

struct OpenTask {
  Key key{};
  bool accepted = false;
  Party put;
  std::optional<Party> claim;           // the latest, or the latest start
  std::optional<Party> refused_finish;  // since that claim
};

// A claim, sweep or worker that may have taken a task without anybody learning which.
struct Suspect {
  Key key{};
  Party party;
  Time ended{};
};

struct Queue {
  Fifo<Suspect> suspects;  // by their ends
  Time last_sweep = -never;
};

struct Worker {
  std::vector<Key> keys;
  CallId latest_call{};
};

class NoLostTask final : public CheckBase {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    if (const auto* invoke = event.as<Invoke>()) {
      const Call& call = invoke->call;
      note_worker(event.process, call);
      if (call.op == ops::put && unfinished_.size() == most_open_tasks) {
        overflowed_ = true;
      } else if (call.op == ops::put) {
        unfinished_[call.subject] = {.key = key_of(call), .put = {call.id, event.process, event.time}};
      }
    } else if (const auto* done = event.as<Complete>()) {
      completed(event, *done);
    } else if (const auto* quiet = event.as<Quiet>()) {
      if (const auto call = lingering_.take(quiet->call)) suspect(*call, event.time);
    } else if (const auto reported = Reported::of(event)) {
      take(event, *reported);
    } else if (const auto* fault = event.as<FaultStart>()) {
      if (fault->effects.crashes_client || fault->effects.cuts_connection || fault->effects.disconnects)
        suspect_worker(event);
    } else if (event.as<Crashed>() != nullptr) {
      workers_.erase(event.process);
    } else if (is_settled(event)) {
      settle(event.time);
    }
  }

  Conclusion finish() override {
    if (overflowed_) return too_many_tasks();
    if (!settled_) return Conclusion::no_evidence("the queues were never drained");
    return finished_any_ ? Conclusion::held() : Conclusion::no_evidence("no task was finished");
  }

 private:
  void note_worker(Process process, const Call& call) {
    if (call.op == ops::consume) {
      has_workers_ = true;
      add_once(workers_[process].keys, key_of(call));
    }
    if (Worker* worker = workers_.find(process)) worker->latest_call = call.id;
  }

  void suspect_worker(const Event& event) {
    const Worker* worker = workers_.find(event.process);
    if (worker == nullptr) return;
    for (const Key key : worker->keys)
      suspect({key, {worker->latest_call, event.process, event.time}}, event.time);
  }

  void take(const Event& event, const Reported& reported) {
    OpenTask* task = unfinished_.find(reported.subject);
    if (task == nullptr || reported.is(notes::renewed)) return;
    if (reported.is(notes::started)) {
      task->claim = party_of(event, reported);
    } else {
      finished_any_ = finished_any_ || reported.is(notes::finished);
      unfinished_.erase(reported.subject);
    }
  }

  void completed(const Event& event, const Complete& done) {
    const Call& call = done.call;
    const Party party = Party::of(event, done);
    if (call.op == ops::sweep) queues_[key_of(call)].last_sweep = event.time;
    if ((call.op == ops::claim || call.op == ops::sweep) && done.outcome == Outcome::info) {
      const Suspect unknown{key_of(call), party};
      if (!done.lingers || !lingering_.add(call.id, unknown)) suspect(unknown, event.time);
      return;
    }
    // A task that is not listed has been finished once, which is enough.
    const std::int64_t id = call.op == ops::claim ? done.value.value_or(0) : call.subject;
    OpenTask* found = unfinished_.find(id);
    if (found == nullptr) return;
    OpenTask& task = *found;
    if (call.op == ops::put) {
      task.accepted = done.outcome == Outcome::ok;
      if (done.outcome == Outcome::fail && !task.claim) unfinished_.erase(id);
    } else if (call.op == ops::claim && done.outcome == Outcome::ok) {
      task.claim = party;
      task.refused_finish.reset();
    } else if (call.op == ops::finish && done.outcome == Outcome::fail) {
      task.refused_finish = party;
    } else if (call.op == ops::finish) {
      finished_any_ = true;
      unfinished_.erase(id);
    }
  }

  void suspect(Suspect call, Time now) {
    Fifo<Suspect>& suspects = queues_[call.key].suspects;
    if (suspects.size() == most_suspects_kept) suspects.pop_front();
    call.ended = now;
    suspects.push_back(call);
  }

  void settle(Time now) {
    settled_ = true;
    for (const Suspect& call : lingering_.take_all()) suspect(call, now);
    for (const auto& [number, task] : unfinished_.sorted()) {
      if (task->accepted || task->claim) report(number, *task, now);
    }
    unfinished_.clear();
  }

  void report(std::int64_t number, const OpenTask& task, Time now) {
    Violation violation = violation_at(now, {task.key}, "");
    task.put.join(violation);
    std::string fate = "Nobody ever received it.";
    if (task.claim) {
      task.claim->join(violation);
      fate = fmt::format("{} {} it at {}{}, and it was never handed out again.",
                         clients_text({task.claim->process}, true), has_workers_ ? "started" : "claimed",
                         show_time(task.claim->started),
                         task.refused_finish ? " but was refused the finish" : "");
    }
    if (task.refused_finish) task.refused_finish->join(violation);
    if (name_suspects(task, violation)) {
      fate += has_workers_ ? " A worker or sweep that met a fault may have taken it."
                           : " A claim or sweep with an unknown outcome may have taken it.";
    }
    violation.summary =
        fmt::format("{} put {} on {} at {}, and the queue ran empty without its being finished. {}",
                    clients_text({task.put.process}, true), subject_text(ops::put, number),
                    keys_text(rules_, {task.key}), show_time(task.put.started), fate);
    context_.report(std::move(violation));
  }

  bool name_suspects(const OpenTask& task, Violation& violation) {
    const Queue& queue = queues_[task.key];
    const Time last_seen = task.claim.value_or(task.put).started;
    // It never went back on the queue. Workers may sweep unseen.
    if (task.claim && !has_workers_ && queue.last_sweep < last_seen) return false;
    const auto first = std::ranges::lower_bound(queue.suspects, last_seen, {}, &Suspect::ended);
    const auto last = first + std::min<std::int64_t>(queue.suspects.end() - first, most_suspects_named);
    std::for_each(first, last, [&](const Suspect& call) { call.party.join(violation); });
    return first != last;
  }

  IdMap<std::int64_t, OpenTask> unfinished_;
  PerKey<Queue> queues_{rules_};
  Lingering<Suspect> lingering_;
  IdMap<Process, Worker> workers_;
  bool has_workers_ = false;
  bool overflowed_ = false;
  bool settled_ = false;
  bool finished_any_ = false;
};

}  // namespace

CheckKind no_lost_task() {
  return {.name = "no-lost-task",
          .summary = "Every task is finished in the end",
          .required_by_default = true,
          .make = make_check<NoLostTask>,
          .draw = [](const Scene&, Picture& picture) { picture.add_damage(1, "task", "lost"); }};
}

}  // namespace lockstep::inline workloads::queue
