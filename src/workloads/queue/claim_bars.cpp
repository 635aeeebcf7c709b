// The leases of the task that single-claim names, as bars of its picture.
#include <map>

#include "check/picture.hpp"
#include "history/reported.hpp"
#include "workloads/queue/queue.hpp"

namespace lockstep::inline workloads::queue {
namespace {

// A client is given a task, or more time for it, or lets it go.
struct LeaseChange {
  std::int64_t task = 0;
  CallId call{};
  std::optional<Time> until;  // absent: it lets the task go
};

std::optional<LeaseChange> lease_change(const Event& event, const Rules& rules) {
  if (const auto reported = Reported::of(event)) {
    const bool leased = Reported::is_leased(*reported->spec);
    return LeaseChange{reported->subject, reported->call,
                       leased ? std::optional(reported->until) : std::nullopt};
  }
  if (const auto* invoke = event.as<Invoke>(); invoke != nullptr && invoke->call.op == ops::finish)
    return LeaseChange{invoke->call.subject, invoke->call.id};
  const auto* done = event.as<Complete>();
  if (done == nullptr || done->call.op != ops::claim || done->outcome != Outcome::ok) return std::nullopt;
  return LeaseChange{done->value.value_or(0), done->call.id,
                     done->started + std::min(done->lease.value_or(rules.ttl), never)};
}

// The last that one of the violation's calls was given.
std::optional<std::int64_t> task_of(const Scene& scene) {
  std::optional<std::int64_t> task;
  for (const Event& event : scene.events) {
    if (event.time > scene.violation.at) break;
    const auto change = lease_change(event, scene.rules);
    if (change && change->until && contains(scene.violation.calls, change->call)) task = change->task;
  }
  return task;
}

}  // namespace

void draw_claims(const Scene& scene, Picture& picture) {
  const std::optional<std::int64_t> task = task_of(scene);
  std::map<Process, std::size_t> latest;  // each client's bar, until it lets the task go
  for (const Event& event : scene.events) {
    const auto change = lease_change(event, scene.rules);
    if (event.as<Crashed>() == nullptr && (!change || change->task != task)) continue;
    const auto found = latest.find(event.process);
    Span* running = found == latest.end() ? nullptr : &picture.spans[found->second];
    if (running != nullptr && running->to <= event.time) running = nullptr;
    if (!change || !change->until) {
      if (running != nullptr) running->given_up = event.time;
      latest.erase(event.process);
    } else if (running != nullptr) {
      running->to = std::max(running->to, *change->until);
    } else if (*change->until > event.time && event.time <= scene.violation.at &&
               contains(scene.violation.processes, event.process)) {
      latest[event.process] = picture.spans.size();
      picture.spans.push_back(
          {Span::Kind::lease, event.process, event.time, *change->until, "lease", {}, true});
    }
  }
}

}  // namespace lockstep::inline workloads::queue
