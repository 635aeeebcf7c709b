#include "targets/http/request_slot.hpp"

#include "targets/http/service_client.hpp"

namespace lockstep::service {

RequestSlot::RequestSlot(std::shared_ptr<TargetProcess> its_instance, ServiceClient& its_client,
                         TrialContext& context, LockWatch& locks)
    : ProcessClient(its_client.process),
      instance(std::move(its_instance)),
      client(&its_client),
      context_(context),
      locks_(locks) {
  // The history tells of a client's wrong clock once.
  clock_offset = its_client.clock_offset;
  instance->join(*this);
  its_client.clock_offset = clock_offset;
}

void RequestSlot::send(const HttpRequest& http_request, const Request& request,
                       const std::shared_ptr<PendingCall>& pending, std::vector<std::string> words) {
  const Call& call = pending->call;
  job = {.call = std::make_shared<const Call>(call),
         .pending = pending,
         .subject =
             call.subject == 0 || call.op->subject_prefix.empty() ? "" : subject_text(call.op, call.subject),
         .words = std::move(words),
         .label = request.label,
         .fault_free = request.fault_free,
         .running = true,
         .asked = context_.now()};
  instance->called = true;
  commands_before = instance->commands;
  http_of(*instance).send(http_request, connection, this);
}

void RequestSlot::finish(const std::shared_ptr<PendingCall>& pending, bool outcome_known) {
  if (!dead && (job.cancelled || !connection->ended())) {
    pending->retain();
    ++context_.undelivered;
    instance->pool.background.spawn(await_late_reply(pending));
    return;
  }
  job.running = false;
  connection->idle_since = context_.now();
  changed.notify();
  instance->cover_leftovers(*this, pending, !outcome_known);
}

// The connection stays open, since only the reply shows that the instance is done. After a hang-up nothing
// does, so it gets a timeout's worth of time in which no fault holds it.
Task<> RequestSlot::await_late_reply(std::shared_ptr<PendingCall> pending) {
  const Actor::KeepAlive kept = instance->keep_alive();
  constexpr int sleeps_per_timeout = 8;
  constexpr int most_timeouts = 10;
  // A request that waits for a lock may do so in silence.
  const Time waits_until = job.asked + pending->call.wait.value_or(Duration());
  for (int sleeps = 0, after_hang_up = 0;
       !dead && sleeps < most_timeouts * sleeps_per_timeout && after_hang_up < sleeps_per_timeout;) {
    if (connection->advance() && !job.cancelled) break;
    const Time deadline = context_.now() + (context_.timeout / sleeps_per_timeout);
    co_await context_.wait(connection->changed, deadline);
    if (context_.now() < std::max(deadline, waits_until) || instance->disturbed() ||
        instance->holds_commands())
      continue;
    ++sleeps;
    after_hang_up += job.cancelled ? 1 : 0;
  }
  if (!dead && !connection->ended()) http_of(*instance).hang_up(std::exchange(connection, nullptr), this);
  job.running = false;
  changed.notify();
  instance->cover_leftovers(*this, pending, true);
  if (--context_.undelivered == 0) context_.drained.notify();
  pending->release();
}

Task<Complete> RequestSlot::perform(Request request) { return client->perform(std::move(request)); }

void RequestSlot::cancel() {
  if (!job.running || std::exchange(job.cancelled, true)) return;
  http_of(*instance).hang_up(connection, this);
  connection->changed.notify();
}

std::vector<Process> RequestSlot::process_peers() const {
  std::vector<Process> others;
  for (const ProcessClient* member : instance->members) {
    const auto& slot = static_cast<const RequestSlot&>(*member);
    if (slot.process != process && slot.process != Process::harness && slot.client != nullptr &&
        (slot.job.running || slot.client->is_at(slot)))
      add_once(others, slot.process);
  }
  return others;
}

void RequestSlot::lose_process(TrialContext& /*context*/) {
  dead = true;
  if (connection) {
    // What the instance wrote before it died still arrives.
    connection->advance();
    connection->close(instance->ending().empty() ? "client-crash killed the instance" : instance->ending());
  }
  changed.notify();
  if (client != nullptr) client->lose(*this);
}

}  // namespace lockstep::service
