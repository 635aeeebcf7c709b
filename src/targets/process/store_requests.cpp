#include "targets/process/store_requests.hpp"

#include <fmt/format.h>

#include "runtime/core/store_request.hpp"

namespace lockstep::adapter {
namespace {

constexpr std::size_t most_origins = 10'000;
constexpr std::size_t most_store_requests = 10'000;

}  // namespace

void StoreRequests::note_call(ProcessClient& member) {
  origins_.emplace(member.job.request, Origin{&member, member.job.call, member.job.pending});
  if (origins_.size() <= most_origins) return;
  last_forgotten_ = origins_.begin()->first;
  origins_.erase(origins_.begin());
}

StoreRequests::Origin StoreRequests::origin_of(const StoreRequest& request) const {
  if (const auto known = origins_.find(request.request); known != origins_.end()) return known->second;
  if (request.request <= init_id || request.request > last_forgotten_) {
    throw BadMessage(fmt::format(R"(sent "{}" with the "call" {}, which is the id of no call)",
                                 name_of(request.access.kind), request.request));
  }
  for (ProcessClient* member : traffic_.members) {
    if (member->job.request == request.request) return {member, member->job.call, member->job.pending};
  }
  // Like the work that `setup` starts, it belongs to no key.
  return {origins_.begin()->second.member, std::make_shared<const Call>(), {}};
}

void StoreRequests::take(StoreRequest request) {
  // Work that is left from a warm-up.
  if (background_.context == nullptr) {
    send_(reply_line(request.ask, Failure{Cause::connection, "no trial is running"}), nullptr);
    return;
  }
  const Origin origin = origin_of(request);
  if (under_way_.contains(request.ask)) {
    throw BadMessage(fmt::format(R"(sent "{}" with the "ask" {}, which is waiting for a reply already)",
                                 name_of(request.access.kind), request.ask));
  }
  if (under_way_.size() == most_store_requests)
    throw BadMessage(fmt::format("floods the database, with over {} requests at once", most_store_requests));
  const std::shared_ptr<Strand> strand = strand_for(origin);
  under_way_.emplace(request.ask, strand.get());
  background_.spawn(serve(origin, strand, std::move(request)));
}

std::shared_ptr<Strand> StoreRequests::strand_for(const Origin& origin) const {
  TrialContext& context = *background_.context;
  ProcessClient& member = *origin.member;
  ProcessClient::Job& job = member.job;
  std::shared_ptr<PendingCall> pending = origin.pending.lock();
  // A call that is quiet stays so. This one never ends, and so records nothing.
  if (!pending) pending = std::make_shared<PendingCall>(context, member.process, *origin.call);
  const bool in_flight = job.call == origin.call && job.running && !job.response;
  job.used_store = job.used_store || in_flight;

  auto strand = std::make_shared<Strand>(context, member, std::move(pending), job.take_label(!in_flight));
  strand->background = !in_flight || job.cancelled;
  strand->fault_free = member.process == Process::harness || (job.running && job.fault_free);
  strand->pace = job.pace;
  strand->pace.slowed = {};
  ++job.pace.steps;
  return strand;
}

Task<> StoreRequests::serve(Origin origin, std::shared_ptr<Strand> strand, StoreRequest request) {
  const Actor::KeepAlive kept = traffic_.keep_alive();
  strand->pending->retain();
  // The process has printed its other lines already, so they are read before a fault can hit it here.
  co_await background_.sleep(Duration::zero());
  const Answer answer = co_await use_store(strand, std::move(request.access));
  under_way_.erase(request.ask);
  if (ProcessClient::Job& job = origin.member->job; job.call == origin.call)
    job.pace.slowed += strand->pace.slowed;
  if (!origin.member->dead) send_(reply_line(request.ask, answer), origin.member);
  // The work that awaited this reply may have more to do.
  if (strand->background && !origin.pending.expired()) co_await traffic_.allow_for_more();
  strand->pending->release();
}

void StoreRequests::detach(const ProcessClient& member) {
  for (const auto& [ask, strand] : under_way_) {
    if (&strand->actor == &member) strand->background = true;
  }
}

void StoreRequests::abandon_all() {
  for (const auto& [ask, strand] : under_way_) strand->abandon(Cause::crash);
}

}  // namespace lockstep::adapter
