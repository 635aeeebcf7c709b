#include "targets/process/adapter_client.hpp"

namespace lockstep::adapter {

AdapterClient::AdapterClient(std::shared_ptr<Host> host, Stage& stage, const Briefing& briefing,
                             std::unique_ptr<Client> stand_in)
    : Member(briefing.process),
      host_(std::move(host)),
      stage_(stage),
      
      stand_in_(std::move(stand_in)) {
  host_->join(*this);
}

Task<Complete> AdapterClient::perform(Request request) {
  const Op op = request.call.op;
  const bool left_to_us = stand_in_ && op->use == OpSpec::Use::harness && !host_->company.traits.has(op);
  return left_to_us ? stand_in_->perform(std::move(request)) : ask_adapter(std::move(request));
}

Task<Complete> AdapterClient::ask_adapter(Request request) {
  const auto errand = std::make_shared<Errand>(stage_, process, request.call);
  const Call& call = request.call;
  Complete result{.call = call};
  // Before the adapter can have read the request, so no lease that counts from here is too long.
  result.started = stage_.record(process, Invoke{call});
  if (call.op->hold == OpSpec::Hold::opens && call.subject != hold.token) hold = {call.subject, subject_text(call.op, call.subject), result.started};
  job = {.call = std::make_shared<const Call>(call),
         .subject = call.subject == 0 || call.op->subject_prefix.empty()
                        ? ""
                        : subject_text(call.op, call.subject),
         .label = request.label,
         .sheltered = request.sheltered,
         .running = true,
         .abandoned = dead ? Cause::crash : Cause::none};
  const std::int64_t commands_before = host_->commands;
  if (!dead) host_->ask(*this);
  while (job.abandoned == Cause::none && (!job.response || running.closed()))
    co_await stage_.wait(job.response ? running.opened : changed);
  job.running = false;
  if (call.wait) result.slowed = job.pace.slowed;

  conclude(result, host_->commands > commands_before);
  host_->cover_leftovers(*this, errand, result.outcome == Outcome::info && result.cause != Cause::server);
  result.lingers = errand->end();
  stage_.record(process, result);
  co_return result;
}

void AdapterClient::conclude(Complete& result, bool sent_commands) {
  
  if (job.abandoned == Cause::stuck) {
    host_->refuse_if_hung(job);
    // It could not be asked again while that call goes on.
    host_->kill();
  }
  if (job.abandoned != Cause::none || !job.response) {
    result.outcome = Outcome::info;
    result.cause = job.abandoned;
    result.detail = host_->ending();
    return;
  }
  try {
    read_result(*job.response, result);
  } catch (const BadMessage& error) {
    host_->refuse(error.what());
  }
  if (result.outcome == Outcome::info) host_->check_uncaught(result.detail, job.denial, result.cause);
  if (job.cancelled && result.outcome == Outcome::info) result.cause = Cause::cancel;
  if (result.call.op == Op::setup) return;
  ++host_->counts.answered;
  host_->company.has_answered = true;
  // A library may have fetched ahead of time what it hands out.
 const Op op = result.call.op;
 if (result.outcome != Outcome::ok || !op->service || op->returns == OpSpec::Returns::subject)
    return;
  ++host_->counts.served;
  if (sent_commands) ++host_->counts.served_by_redis;
}

void AdapterClient::give_up() {
  if (stand_in_) stand_in_->give_up();
  if (!job.running || job.response) return;
  job.abandoned = Cause::stuck;
  changed.notify();
}

std::vector<Process> AdapterClient::housemates() const {
  std::vector<Process> others;
  for (const Member* member : host_->members) {
    if (member != this) others.push_back(member->process);
  }
  return others;
}

}  // namespace lockstep::adapter
