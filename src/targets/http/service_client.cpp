#include "targets/http/service_client.hpp"

#include <fmt/format.h>

#include "targets/http/service.hpp"

namespace lockstep::service {
namespace {

constexpr Topic retry_elsewhere{"instance", Nature::input};
// For the commands of a request's second copy: apart from an iteration's steps, and from background work.
constexpr int steps_to_copy = 50;

bool takes_calls(const TargetProcess& instance) {
  return instance.state() == TargetProcess::State::ready && !instance.disturbed();
}

// Of two copies of one call: it had its effect if either had, and none only if neither had.
int rank(Outcome outcome) { return outcome == Outcome::ok ? 2 : outcome == Outcome::info ? 1 : 0; }

}  // namespace

// A request's way to the service and back, as faults see it.
struct ServiceClient::HttpLeg final : Connection {
  void cut() override { reply_lost = true; }
  void duplicate() override { duplicated = true; }

  bool reply_lost = false;
  bool duplicated = false;
};

ServiceClient::ServiceClient(Service& service, TrialContext& context, const ClientOptions& client_options,
                             std::unique_ptr<Client> stand_in)
    : Client(client_options.process),
      service_(service),
      context_(context),
      prefix_(client_options.prefix),
      stand_in_(std::move(stand_in)),
      home_(std::max(client_options.slot - 1, 0) % service.spec().instances) {
  go_to(service_.instance(home_));
  server_names = slots_.front()->server_names;
}

Task<> ServiceClient::await_start() {
  const std::shared_ptr<TargetProcess> instance = instance_;
  co_await instance->await_start();
}

Task<Complete> ServiceClient::perform(Request request) {
  if (stand_in_ && service_.spec().find(request.call.op) == nullptr)
    return stand_in_->perform(std::move(request));
  return call_service(std::move(request));
}

// The slot is what makes the instance's faults the client's own.
void ServiceClient::go_to(const std::shared_ptr<TargetProcess>& instance) {
  instance_ = instance;
  idle_slot(instance);
}

RequestSlot& ServiceClient::idle_slot(const std::shared_ptr<TargetProcess>& instance) {
  for (RequestSlot* slot : slots_) {
    if (slot->instance == instance && !slot->job.running) return *slot;
  }
  auto slot = std::make_unique<RequestSlot>(instance, *this, context_);
  slots_.push_back(slot.get());
  context_.adopt(std::move(slot));
  return *slots_.back();
}

// It never moves into a fault that has begun, since the history would not show that the fault hit it. False
// if no instance can have the call yet.
bool ServiceClient::choose_instance(const Request& request) {
  const int count = service_.spec().instances;
  const bool can_stay = process == Process::harness ? takes_calls(*instance_)
                                                    : instance_->state() == TargetProcess::State::ready;
  const OpSpec::Hold hold = request.call.op->hold;
  // An instance may keep a lock's state in its memory.
  if (can_stay && (hold == OpSpec::Hold::extends || hold == OpSpec::Hold::closes)) return true;
  const bool may_move = std::exchange(retries_, false) && !request.fault_free;
  const int first = home_ + (may_move ? context_.chooser.pick(request.label, retry_elsewhere, count) : 0);
  for (int index = first; index < first + count; ++index) {
    const std::shared_ptr<TargetProcess>& candidate = service_.instance(index % count);
    if (candidate == instance_ && can_stay) return true;
    if (!takes_calls(*candidate)) continue;
    go_to(candidate);
    return true;
  }
  return false;
}

Task<> ServiceClient::await_instance() {
  const std::shared_ptr<TargetProcess> home = service_.instance(home_);
  co_await home->await_start();
}

Task<Complete> ServiceClient::call_service(Request request) {
  calling_ = true;
  while (!choose_instance(request)) co_await await_instance();
  const HttpOperation& operation = *service_.spec().find(request.call.op);
  const auto pending = std::make_shared<PendingCall>(context_, process, request.call);
  Complete result{.call = request.call, .started = context_.record(process, Invoke{request.call})};
  for (const auto& [name, path] : operation.saved) saved_.erase(name);

  std::vector<std::string> words;
  std::optional<HttpRequest> http_request;
  try {
    http_request =
        request_for(operation.request, {request.call, context_.rules, process, prefix_, saved_}, words);
  } catch (const NotSaved& missing) {
    result.outcome = Outcome::info;
    result.cause = Cause::cancel;
    result.detail = fmt::format("it was not sent, since no reply has given {{{}}}", missing.name);
  }
  if (http_request) {
    const std::shared_ptr<HttpLeg> leg = reach_faults(request, operation, pending->call);
    boost::container::small_vector<std::pair<RequestSlot*, KeepAlive>, 2> copies;
    RequestSlot& first = idle_slot(instance_);
    first.send(*http_request, request, pending, leg && leg->duplicated ? words : std::exchange(words, {}));
    copies.emplace_back(&first, first.keep_alive);
    if (leg && leg->duplicated) {
      RequestSlot& second = send_copy(*http_request, request, pending, std::move(words));
      copies.emplace_back(&second, second.keep_alive);
    }

    const Time deadline = result.started + time_limit(request.call);
    for (const auto& copy : copies) {
      HttpConnection& connection = *copy.first->connection;
      // No reply can have come yet to a request that has only just been sent.
      bool ended = copy.first == &first ? connection.ended() : connection.advance();
      while (!ended && !copy.first->job.cancelled && context_.now() < deadline) {
        co_await context_.wait(connection.changed, deadline);
        ended = connection.advance();
      }
    }
    unsigned status = 0;
    for (const auto& copy : copies) {
      Complete own{.call = request.call, .started = result.started};
      const bool sent_commands = copy.first->instance->commands > copy.first->commands_before;
      const unsigned own_status =
          sent_commands && copy.first->connection->reply ? copy.first->connection->reply->status : 0;
      conclude(*copy.first, operation, pending, own);
      if (copy.first != &first && rank(own.outcome) <= rank(result.outcome)) continue;
      result = std::move(own);
      status = own_status;
    }
    if (leg && leg->reply_lost && result.outcome != Outcome::info) {
      for (const auto& [name, path] : operation.saved) saved_.erase(name);
      result = {request.call, result.started, Outcome::info, Cause::connection};
      result.detail = "the response was lost";
    }
    // Its last command, such as a lock's release, does not show how it ended.
    if (status != 0 && result.cause == Cause::none)
      context_.record(process, Received{request.call.id, fmt::format("HTTP {}", status)});
  }
  retries_ = result.outcome == Outcome::info;
  result.lingers = pending->end();
  context_.record(process, result);
  calling_ = false;
  if (instance_->state() == TargetProcess::State::gone && !choose_instance({.fault_free = true}))
    go_to(service_.instance(home_));
  co_return result;
}

// Null if no fault can be injected.
std::shared_ptr<ServiceClient::HttpLeg> ServiceClient::reach_faults(const Request& request,
                                                                    const HttpOperation& operation,
                                                                    const Call& call) {
  if (request.fault_free || !context_.injects()) return nullptr;
  auto leg = std::make_shared<HttpLeg>();
  context_.reach({.site = Site::http,
                  .label = request.label,
                  .actor = *this,
                  .call = &call,
                  .connection = leg,
                  .idempotent = operation.idempotent});
  return leg;
}

// To the next instance if that can have it, as from a load balancer that retries.
RequestSlot& ServiceClient::send_copy(const HttpRequest& http_request, Request request,
                                      const std::shared_ptr<PendingCall>& pending,
                                      std::vector<std::string> words) {
  std::shared_ptr<TargetProcess> other = instance_;
  for (int index = service_.spec().instances; index > 0; --index) {
    const auto& candidate = service_.instance((home_ + index) % service_.spec().instances);
    if (candidate != instance_ && takes_calls(*candidate)) other = candidate;
  }
  request.label.step += steps_to_copy;
  RequestSlot& slot = idle_slot(other);
  slot.send(http_request, request, pending, std::move(words));
  return slot;
}

void ServiceClient::conclude(RequestSlot& slot, const HttpOperation& operation,
                             const std::shared_ptr<PendingCall>& pending, Complete& result) {
  const HttpConnection& connection = *slot.connection;
  TargetProcess& instance = *slot.instance;
  if (result.call.wait) result.slowed = slot.job.pace.slowed;
  result.outcome = Outcome::info;
  if (slot.job.cancelled) {
    result.cause = Cause::cancel;
  } else if (connection.reply) {
    read_reply(operation, *connection.reply, result, saved_);
    if (result.outcome == Outcome::info)
      instance.check_uncaught(result.detail, slot.job.denial, result.cause);
    instance.count_answer(result, instance.commands > slot.commands_before, false);
  } else if (connection.ended()) {
    // Servers of some kinds answer an exception by hanging up, and that must not pass for the network's
    // doing.
    const bool network = slot.dead ? instance.ending().empty() : connection.reused;
    result.cause = network ? Cause::connection : Cause::raised;
    result.detail = connection.error;
  } else {
    result.cause = Cause::timeout;
    result.detail = "no response in " + show_duration(time_limit(result.call));
  }
  slot.finish(pending, result.outcome != Outcome::info);
}

Duration ServiceClient::time_limit(const Call& call) const {
  return context_.timeout +
         (call.op->hold == OpSpec::Hold::opens ? call.wait.value_or(context_.rules.wait) : Duration());
}

void ServiceClient::crash() {
  std::shared_ptr(instance_)->kill();
  if (!calling_) die();
}

void ServiceClient::lose(RequestSlot& slot) {
  std::erase(slots_, &slot);
  slot.client = nullptr;
  if (calling_ || !is_at(slot)) return;
  if (process != Process::harness) die();
}

void ServiceClient::die() {
  if (std::exchange(dead, true)) return;
  for (RequestSlot* slot : std::exchange(slots_, {})) slot->client = nullptr;
  context_.record(process, Crashed{});
  // Its stand-in's coroutines end with its calls.
  disposable = true;
}

void ServiceClient::suspend() { suspended_.emplace_back(instance_)->suspend(); }

// A client that is frozen makes no call, so all of these are one instance.
void ServiceClient::resume() {
  suspended_.front()->resume();
  suspended_.pop_front();
}

bool ServiceClient::skew(Duration offset) {
  if (!instance_->skew(offset)) return false;
  for (adapter::ProcessClient* member : instance_->members) {
    if (ServiceClient* peer = static_cast<RequestSlot*>(member)->client) peer->clock_offset = offset;
  }
  return true;
}

Gate& ServiceClient::way_to(int node) {
  add_once(cut_off_, instance_);
  return instance_->ways[node];
}

std::vector<Process> ServiceClient::process_peers() const {
  const auto slot = std::ranges::find(slots_, instance_, &RequestSlot::instance);
  return slot == slots_.end() ? std::vector<Process>() : (*slot)->process_peers();
}

}  // namespace lockstep::service
