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

std::string reply_text(const RequestSlot& slot) {
  const std::optional<HttpReply>& reply = slot.connection->reply;
  return reply ? fmt::format("HTTP {} from instance {}", reply->status, http_of(*slot.instance).number) : "";
}

}  // namespace

// A request's way to the service and back, as faults see it.
struct ServiceClient::HttpLeg final : Connection {
  void cut() override { reply_lost = true; }
  void duplicate() override { duplicated = true; }

  bool reply_lost = false;
  bool duplicated = false;
};

// One call, from its request to its replies.
struct ServiceClient::HttpCall {
  Request request;
  const HttpOperation* operation = nullptr;
  std::shared_ptr<PendingCall> pending;
  std::shared_ptr<HttpLeg> leg;  // null if no fault can be injected
  boost::container::small_vector<std::pair<RequestSlot*, KeepAlive>, 2> copies;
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
  auto slot = std::make_unique<RequestSlot>(instance, *this, context_, service_.locks());
  slots_.push_back(slot.get());
  context_.adopt(std::move(slot));
  return *slots_.back();
}

// It never moves into a fault that has begun, since the history would not show that the fault hit it. False
// if no instance can have the call yet.
bool ServiceClient::choose_instance(const Request& request) {
  const int count = service_.spec().instances;
  const bool can_stay = process == Process::harness || request.call.op == Op::setup
                            ? takes_calls(*instance_)
                            : instance_->state() == TargetProcess::State::ready;
  const OpSpec::Hold hold = request.call.op->hold;
  // An instance may keep a lock's state in its memory.
  if (can_stay && (hold == OpSpec::Hold::extends || hold == OpSpec::Hold::closes)) return true;
  const bool may_move = std::exchange(retries_, false) && !request.fault_free;
  // Real time has too few retries to spend half of them on an instance that is frozen.
  const bool must_move =
      may_move && !context_.world.simulated() && another_instance() != instance_ && instance_->disturbed();
  const int first = home_ + (may_move ? context_.chooser.pick(request.label, retry_elsewhere, count) : 0);
  for (int index = first; index < first + count; ++index) {
    const std::shared_ptr<TargetProcess>& candidate = service_.instance(index % count);
    if (candidate == instance_ && can_stay && !must_move) return true;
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
  HttpCall http{std::move(request)};
  const Call& call = http.request.call;
  http.operation = service_.spec().find(call.op);
  http.pending = std::make_shared<PendingCall>(context_, process, call);
  Complete result{.call = call, .started = context_.record(process, Invoke{call})};
  forget_saved(*http.operation);
  try {
    send(http);
  } catch (const NotSaved& missing) {
    result.outcome = Outcome::info;
    result.cause = Cause::cancel;
    result.detail = fmt::format("it was not sent, since no reply has given {{{}}}", missing.name);
  }

  const Time deadline = result.started + time_limit(call);
  for (const auto& copy : http.copies) {
    HttpConnection& connection = *copy.first->connection;
    // No reply can have come yet to a request that has only just been sent.
    bool ended = &copy == http.copies.data() ? connection.ended() : connection.advance();
    while (!ended && !copy.first->job.cancelled && context_.now() < deadline) {
      co_await context_.wait(connection.changed, deadline);
      ended = connection.advance();
    }
  }
  if (!http.copies.empty()) conclude(http, result);

  retries_ = result.outcome == Outcome::info;
  result.lingers = http.pending->end();
  context_.record(process, result);
  calling_ = false;
  if (instance_->state() == TargetProcess::State::gone && !choose_instance({.fault_free = true}))
    go_to(service_.instance(home_));
  co_return result;
}

void ServiceClient::forget_saved(const HttpOperation& operation) {
  for (const auto& [name, path] : operation.saved) saved_.erase(name);
}

// Throws NotSaved.
void ServiceClient::send(HttpCall& http) {
  Request& request = http.request;
  std::vector<std::string> words;
  const HttpRequest http_request =
      request_for(http.operation->request, {request.call, context_.rules, process, prefix_, saved_}, words);
  if (!request.fault_free && context_.injects()) {
    http.leg = std::make_shared<HttpLeg>();
    context_.reach({.site = Site::http,
                    .label = request.label,
                    .actor = *this,
                    .call = &request.call,
                    .connection = http.leg,
                    .idempotent = http.operation->idempotent});
  }
  const auto send_to = [&](const std::shared_ptr<TargetProcess>& instance) {
    RequestSlot& slot = idle_slot(instance);
    slot.send(http_request, request, http.pending, words);
    http.copies.emplace_back(&slot, slot.keep_alive);
  };
  send_to(instance_);
  if (!http.leg || !http.leg->duplicated) return;
  request.label.step += steps_to_copy;
  send_to(another_instance());
}

// If one can have a call; otherwise the same.
std::shared_ptr<TargetProcess> ServiceClient::another_instance() {
  for (int index = 1; index <= service_.spec().instances; ++index) {
    const auto& candidate = service_.instance((home_ + index) % service_.spec().instances);
    if (candidate != instance_ && takes_calls(*candidate)) return candidate;
  }
  return instance_;
}

void ServiceClient::conclude(const HttpCall& http, Complete& result) {
  std::string heard;
  for (const auto& copy : http.copies) {
    RequestSlot& slot = *copy.first;
    Complete own{.call = result.call, .started = result.started};
    read_outcome(slot, *http.operation, own);
    const bool known = own.outcome != Outcome::info;
    const bool first = &copy == http.copies.data();
    if (first || rank(own.outcome) > rank(result.outcome)) {
      std::swap(result, own);
      heard = reply_text(slot);
    }
    // The other copy's error is counted too.
    if (!first && own.cause == Cause::raised)
      context_.record(process, TaskFailed{own.call.id, own.cause, own.detail});
    slot.finish(http.pending, known);
  }
  if (http.leg && http.leg->reply_lost && result.outcome != Outcome::info) {
    forget_saved(*http.operation);
    result = {result.call, result.started, Outcome::info, Cause::connection};
    result.detail = "the response was lost";
  }
  // For a witness: a call's last command, such as a lock's release, does not show how it ended.
  if (result.cause == Cause::none) context_.record(process, Received{result.call.id, std::move(heard)});
}

void ServiceClient::read_outcome(RequestSlot& slot, const HttpOperation& operation, Complete& result) {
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
    if (result.outcome != Outcome::info)
      instance.count_answer(result, instance.commands > slot.commands_before, false);
  } else if (connection.ended()) {
    // Servers of some kinds answer an exception by hanging up, and that must not pass for the network's
    // doing.
    const bool network =
        slot.dead ? instance.ending().empty() : http_of(instance).may_have_been_idle(connection);
    result.cause = network ? Cause::connection : Cause::raised;
    result.detail = connection.error;
  } else {
    result.cause = Cause::timeout;
    result.detail = "no response in " + show_duration(time_limit(result.call));
  }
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
  for (RequestSlot* slot : std::exchange(slots_, {})) {
    slot->client = nullptr;
    if (!slot->job.running) slot->connection.reset();
  }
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
