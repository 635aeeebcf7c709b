#include "targets/process/traffic.hpp"

#include "history/event.hpp"
#include "redis/external/command_guard.hpp"
#include "redis/protocol/commands.hpp"
#include "runtime/core/fleet.hpp"

namespace lockstep::adapter {
namespace {

using proxy::Flight;

// "t1" is in "t1:node", but not in "t12" or "at1".
bool mentions(const redis::Command& command, const std::string& name) {
  const auto is_joined = [](const std::string& word, std::size_t at) {
    return at < word.size() && std::isalnum(static_cast<unsigned char>(word[at])) != 0;
  };
  return !name.empty() && std::any_of(command.begin() + 1, command.end(), [&](const std::string& word) {
    const std::size_t at = word.find(name);
    return at != std::string::npos && !is_joined(word, at - 1) && !is_joined(word, at + name.size());
  });
}

// Greater for the likelier sender. The call's subject tells; the rest are hints.
auto likelihood(const ProcessClient& member, const Flight& flight, const Rules& rules) {
  const ProcessClient::Job& job = member.job;
  const bool on_its_keys = std::ranges::any_of(
      job.call->items, [&](const Item& item) { return mentions(flight.command, rules.name(item.key)); });
  const bool continues = job.connection == flight.connection.lock().get();
  const bool has_its_word = job.running && std::ranges::any_of(job.words, [&](const std::string& word) {
                              return mentions(flight.command, word);
                            });
  return std::tuple(mentions(flight.command, job.subject), job.running, has_its_word, on_its_keys,
                    member.commands_under_way == 0, on_its_keys && job.connection == nullptr, continues,
                    -number(job.call->id));
}

}  // namespace

// One client's reply may let another go on, as when it frees a pooled connection.
bool Traffic::names_another(const Flight& flight) const {
  return !mentions(flight.command, cause_->job.subject) &&
         std::ranges::any_of(
             members, [&](const ProcessClient* each) { return mentions(flight.command, each->job.subject); });
}

ProcessClient* Traffic::sender_of(const Flight& flight) const {
  if (members.size() == 1) return members.front()->job.call ? members.front() : nullptr;
  if (cause_ != nullptr && cause_->job.call && !names_another(flight)) return cause_;
  ProcessClient* likeliest = nullptr;
  decltype(likelihood(*likeliest, flight, background_.context->rules)) highest;
  for (ProcessClient* member : members) {
    if (!member->job.call) continue;
    const auto rank = likelihood(*member, flight, background_.context->rules);
    if (likeliest != nullptr && rank <= highest) continue;
    likeliest = member;
    highest = rank;
  }
  return likeliest;
}

void Traffic::arrived(const std::shared_ptr<Flight>& flight) {
  const bool to_sentinel = flight->node >= background_.world.fleet().size();
  const bool housekeeping = to_sentinel || is_housekeeping(flight->name);
  ProcessClient* member = sender_of(*flight);
  if (member == nullptr) return;
  ProcessClient::Job& job = member->job;
  flight->actor = member;
  flight->call = job.call;
  flight->label = job.label;
  flight->background = housekeeping || !job.running;
  flight->fault_free = housekeeping || member->process == Process::harness || (job.running && job.fault_free);
  ++member->commands_under_way;
  if (housekeeping) return;

  ++commands;
  last_command = background_.world.now();
  flight->label = job.take_label(flight->background);
  if (patterns_ != nullptr && !is_declared_server(flight->node))
    flight->pattern = patterns_->of(flight->name, flight->command);
  if (background_.world.simulated()) {
    const std::string_view subject = flight->command.size() > 1 ? flight->command[1] : std::string_view();
    flight->polls = ++job.sent[{flight->node, mix(hash_text(flight->name), hash_text(subject))}] > 2;
  }
  flight->delay =
      background_.context->request_delay(flight->label, flight->fault_free) +
      job.pace.step(*background_.context, Duration::zero(), flight->background, flight->fault_free);
  job.connection = flight->connection.lock().get();
  if (!flight->name.ends_with("SUBSCRIBE")) under_way_.insert(flight);
}

void Traffic::reach(Site site, const std::shared_ptr<Flight>& flight) {
  if (flight->actor == nullptr || flight->fault_free || flight->actor->dead) return;
  auto& member = static_cast<ProcessClient&>(*flight->actor);
  const ProcessClient::Job& job = member.job;
  const bool awaited =
      !flight->background && job.call == flight->call && job.running && !job.cancelled && !job.response;
  Label label = flight->label;
  label.point += site == Site::reply ? 1 : 0;
  background_.context->reach({site, label, member, flight, flight->call.get(), &flight->command,
                              flight->connection.lock(), !awaited, flight->node, flight->declined,
                              flight->polls, flight->pattern});
  if (!awaited || !job.cancelled) return;
  flight->withdrawn = site == Site::request;
  background_.spawn(hold_until_cancelled(&member, flight));
}

// A library that abandons a command hangs up, and then a request that is held here never runs. One that still
// awaits the reply, perhaps in order to answer, gets it.
Task<> Traffic::hold_until_cancelled(ProcessClient* member, std::shared_ptr<Flight> flight) {
  const Actor::KeepAlive kept = keep_alive();
  const Duration patience =
      std::min(background_.context->timeout, background_.context->rules.time_scale()) / 8;
  const Time deadline = background_.world.now() + patience;
  flight->close();
  const auto undecided = [&] {
    return member->job.call == flight->call && member->job.running && !member->job.response;
  };
  while (undecided() && background_.world.now() < deadline)
    co_await background_.wait(member->changed, deadline);
  // It may hang up just after it has answered.
  co_await background_.sleep(std::max(background_.world.hop(), patience / 16));
  flight->withdrawn = false;
  flight->open();
}

void Traffic::finished(const std::shared_ptr<Flight>& flight, const redis::Reply* reply) {
  note_denial(*flight, reply);
  if (flight->actor == nullptr) return;
  --static_cast<ProcessClient*>(flight->actor)->commands_under_way;
  under_way_.erase(flight);
  landed_.notify();
  // Their replies tell of the real machine, such as a connection's number, and would not repeat.
  if (background_.world.simulated() && is_housekeeping(flight->name)) return;
  // The wait for one that blocked may be why the library gave up.
  if (reply == nullptr && (flight->sent == Time() || !redis::block_time(flight->command))) return;
  flight->declined = reply != nullptr && declines(*reply);
  const bool several = background_.world.fleet().size() > 1;
  Exchange exchange{flight->call->id,
                    flight->background,
                    flight->sent,
                    flight->command,
                    reply == nullptr ? "no reply" : redis::show(*reply),
                    several ? flight->node + 1 : 0};
  exchange.words.front() = flight->name;
  background_.context->record(flight->actor->process, std::move(exchange));
}

// Going on to another command shows that the library has caught it.
void Traffic::note_denial(const Flight& flight, const redis::Reply* reply) {
  if (reply != nullptr && (reply->text == "QUEUED" || reply->text.starts_with("EXECABORT"))) return;
  const bool denied = reply != nullptr && reply->is_error() && redis::is_denial(reply->text);
  if (!denied && is_housekeeping(flight.name)) return;
  last_denial_ = denied ? reply->text : "";
  if (flight.actor == nullptr) return;
  ProcessClient::Job& job = static_cast<ProcessClient*>(flight.actor)->job;
  if (job.call == flight.call) job.denial = last_denial_;
}

void Traffic::published(const redis::Reply& message) {
  const auto waiter =
      std::ranges::find_if(members, [](const ProcessClient* member) { return member->job.running; });
  if (waiter != members.end())
    background_.context->record((*waiter)->process, Received{(*waiter)->job.call->id, redis::show(message)});
}

bool Traffic::disturbed() const {
  return running.closed() || background_.world.fleet().outage.closed() ||
         std::ranges::any_of(ways, [](const auto& way) { return way.second.closed(); });
}

bool Traffic::holds_commands() const {
  return std::ranges::any_of(under_way_, [](const auto& flight) { return flight->closed(); });
}

void Traffic::cover_leftovers(const ProcessClient& member, const std::shared_ptr<PendingCall>& pending,
                              bool may_resend) {
  may_resend = may_resend && !silenced_;
  Flights leftovers;
  for (const auto& flight : under_way_) {
    // Whose a command is may be a guess, so one that is held, or has outlived its process, counts for all.
    if (flight->actor == &member || flight->sent == Time() || silenced_) leftovers.push_back(flight);
  }
  if (leftovers.empty() && !may_resend) return;
  pending->retain();
  background_.spawn(linger(pending, std::move(leftovers), may_resend));
}

Task<> Traffic::allow_for_more() const {
  TrialContext& context = *background_.context;
  // In several sleeps, so that one stall of the machine cannot use the time up.
  constexpr int sleeps = 8;
  for (int quiet_sleeps = 0; !silenced_ && quiet_sleeps < sleeps;) {
    co_await context.sleep(context.timeout / 4 / sleeps);
    quiet_sleeps = disturbed() ? 0 : quiet_sleeps + 1;
  }
}

Task<> Traffic::linger(std::shared_ptr<PendingCall> pending, Flights flights, bool may_resend) {
  const Actor::KeepAlive kept = keep_alive();
  TrialContext& context = *background_.context;
  ++context.undelivered;
  if (may_resend) {
    co_await allow_for_more();
    flights.assign(under_way_.begin(), under_way_.end());
  }

  // A command may be stuck behind one that blocks for good.
  const Time deadline = context.now() + 10 * context.timeout + context.longest_fault;
  const auto due = [](const auto& flight) { return !flight->over && !redis::block_time(flight->command); };
  while (std::ranges::any_of(flights, due) && context.now() < deadline)
    co_await context.wait(landed_, deadline);
  if (--context.undelivered == 0) context.drained.notify();
  while (!std::ranges::all_of(flights, &Flight::over)) co_await context.wait(landed_);
  // Work that awaited a reply may go on to the store, which only a workload in Lua judges.
  const auto is_own = [&](const auto& flight) { return flight->call->id == pending->call.id; };
  if (pending->call.op->declared_in_lua && std::ranges::any_of(flights, is_own)) co_await allow_for_more();
  pending->release();
}

}  // namespace lockstep::adapter
