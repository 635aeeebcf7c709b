#include "targets/process/adapter_client.hpp"

namespace lockstep::adapter {

AdapterClient::AdapterClient(std::shared_ptr<TargetProcess> process, TrialContext& context,
                             const ClientOptions& client_options, std::unique_ptr<Client> stand_in)
    : ProcessClient(client_options.process),
      process_(std::move(process)),
      context_(context),
      stand_in_(std::move(stand_in)) {
  process_->join(*this);
}

Task<Complete> AdapterClient::perform(Request request) {
  const Op op = request.call.op;
  const bool left_to_us = stand_in_ && op->use == OpSpec::Use::harness && !process_->pool.traits.has(op);
  return left_to_us ? stand_in_->perform(std::move(request)) : ask_adapter(std::move(request));
}

Task<Complete> AdapterClient::ask_adapter(Request request) {
  const auto pending = std::make_shared<PendingCall>(context_, process, request.call);
  const Call& call = request.call;
  Complete result{.call = call};
  // Before the adapter can have read the request, so no lease that counts from here is too long.
  result.started = context_.record(process, Invoke{call});
  if (call.op->hold == OpSpec::Hold::opens && call.subject != hold.token)
    hold = {call.subject, subject_text(call.op, call.subject), result.started};
  job = {.call = std::make_shared<const Call>(call),
         .pending = pending,
         .subject =
             call.subject == 0 || call.op->subject_prefix.empty() ? "" : subject_text(call.op, call.subject),
         .label = request.label,
         .fault_free = request.fault_free,
         .running = true,
         .asked = result.started,
         .abandoned = dead ? Cause::crash : Cause::none};
  const std::int64_t commands_before = process_->commands;
  if (!dead) protocol_of(*process_).ask(*this, request.past);
  while (job.abandoned == Cause::none && (!job.response || running.closed()))
    co_await context_.wait(job.response ? running.opened : changed);
  job.running = false;
  if (call.wait) result.slowed = job.pace.slowed;

  conclude(result, process_->commands > commands_before);
  process_->cover_leftovers(*this, pending, result.outcome == Outcome::info && result.cause != Cause::server);
  result.lingers = pending->end();
  context_.record(process, result);
  co_return result;
}

void AdapterClient::conclude(Complete& result, bool sent_commands) {
  if (job.abandoned == Cause::stuck) {
    protocol_of(*process_).refuse_if_hung(job);
    // It could not be asked again while that call goes on.
    process_->kill();
  }
  if (job.abandoned != Cause::none || !job.response) {
    result.outcome = Outcome::info;
    result.cause = job.abandoned;
    result.detail = process_->ending();
    return;
  }
  try {
    read_result(*job.response, result);
  } catch (const BadMessage& error) {
    process_->refuse(error.what());
  }
  if (result.outcome == Outcome::info) process_->check_uncaught(result.detail, job.denial, result.cause);
  if (job.cancelled && result.outcome == Outcome::info) result.cause = Cause::cancel;
  process_->count_answer(result, sent_commands, job.used_store);
}

void AdapterClient::give_up() {
  if (stand_in_) stand_in_->give_up();
  if (!job.running || job.response) return;
  job.abandoned = Cause::stuck;
  changed.notify();
}

std::vector<Process> AdapterClient::process_peers() const {
  std::vector<Process> others;
  for (const ProcessClient* member : process_->members) {
    if (member != this) others.push_back(member->process);
  }
  return others;
}

}  // namespace lockstep::adapter
