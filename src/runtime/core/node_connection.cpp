#include "runtime/core/node_connection.hpp"

#include "redis/protocol/commands.hpp"
#include "runtime/core/fleet.hpp"
#include "runtime/core/world.hpp"

namespace lockstep::inline runtime {
namespace {

constexpr const char* lost_message = "the connection was lost";

bool is_message(const redis::Reply& frame) {
  return !frame.elements.empty() && frame.elements.front().text.ends_with("message");
}

// The recipe would get it cut short.
void refuse_if_too_deep(const redis::Reply& reply, int depth) {
  if (depth == redis::deepest_nesting && reply.type == redis::Reply::Type::array)
    throw InputError("cannot read the server's reply: it has over " + std::to_string(depth) +
                     " nested arrays");
  for (const redis::Reply& element : reply.elements) refuse_if_too_deep(element, depth + 1);
}

}  // namespace

// A command, from its request to its reply. It outlives a client that gives up on it.
struct NodeConnection::Flight : Gate {
  std::shared_ptr<Strand> strand;
  redis::Command command;
  std::optional<Duration> block_time;
  Label label;
  Duration pace{};  // the harness's own doing, so it does not count towards the timeout
  std::optional<redis::Reply> reply;
  bool partitioned = false;
  bool ended = false;
};

NodeConnection::NodeConnection(TrialContext& context, int node, Duration timeout)
    : context_(context),
      node_(node),
      recorded_node_(context.world.fleet().size() > 1 ? node + 1 : 0),
      timeout_(timeout) {}

Task<Answer> NodeConnection::call(std::shared_ptr<Strand> strand, redis::Command command) {
  while (reserved_ && !closed_ && strand->abandoned() == Cause::none) co_await strand->wait(&changed_);
  if (strand->abandoned() != Cause::none) co_return Failure{strand->abandoned()};
  if (closed_) co_return Failure{Cause::connection, lost_message};

  const auto flight = std::make_shared<Flight>();
  flight->strand = strand;
  flight->block_time = redis::block_time(command);
  flight->command = std::move(command);
  flight->label = strand->label;
  flight->pace = strand->paced(Duration::zero());
  strand->label.point += 2;

  reserved_ = true;
  reach(Site::request, flight);
  if (strand->actor.running.closed()) co_await strand->until_running();
  if (strand->abandoned() == Cause::none && !closed_) {
    context_.spawn(carry(shared_from_this(), flight));
  } else {
    flight->ended = true;
  }
  const Time deadline =
      context_.now() + flight->pace + timeout_ + flight->block_time.value_or(Duration::zero());
  for (bool in_time = true; in_time && !flight->ended && !closed_ && strand->abandoned() == Cause::none;) {
    co_await strand->wait(&changed_, deadline);
    in_time = flight->ended || context_.now() < deadline;
  }
  // A frozen client notices no timeout: it finds the reply waiting when it wakes.
  if (strand->actor.running.closed()) co_await strand->until_running();

  Answer answer = outcome(*flight);
  reserved_ = false;
  changed_.notify();
  co_return answer;
}

Answer NodeConnection::outcome(Flight& flight) {
  if (flight.strand->abandoned() != Cause::none) return fail(flight.strand->abandoned(), "");
  if (flight.ended && flight.reply) return std::move(*flight.reply);
  if (flight.ended || closed_) return fail(Cause::connection, lost_message);
  return fail(Cause::timeout, "no reply within " + show_duration(timeout_));
}

Task<> NodeConnection::carry(std::shared_ptr<NodeConnection> self, std::shared_ptr<Flight> flight) {
  Strand& strand = *flight->strand;
  const bool awaited = !strand.background && !flight->block_time;
  self->carrying_ = true;
  strand.pending->retain();
  if (awaited) ++context_.undelivered;

  const Duration delay = context_.request_delay(flight->label, strand.fault_free) + flight->pace;
  if (must_travel(*flight, delay)) co_await travel(flight, delay);
  // What a partition swallowed is sent again only while its sender still waits for it.
  if (!gone() && !(flight->partitioned && closed_)) {
    const bool connects = !connection_;
    if (connects) connection_ = context_.world.connect(changed_, node_, ServerConnection::User::recipe);
    const Time sent = context_.now();
    connection_->send(flight->command);
    for (take_arrivals(); !reply_ && !connection_->broken; take_arrivals()) {
      if (closed_ && flight->block_time) connection_->hang_up();
      if (!connection_->broken) co_await context_.wait(changed_);
    }
    if (connects && !flight->block_time) note_slow_connect(sent);
    take_reply(*flight, sent);
  }
  strand.pending->release();
  if (awaited && --context_.undelivered == 0) context_.drained.notify();

  if (flight->reply && !closed_) {
    reach(Site::reply, flight);
    const Duration hop = context_.world.hop();
    if (must_travel(*flight, hop)) co_await travel(flight, hop);
    if (cut_) flight->reply.reset();
  }
  flight->ended = true;
  carrying_ = false;
  if (closed_) connection_.reset();
  changed_.notify();
}

// In real time it seldom must, and a coroutine for nothing would slow every command.
bool NodeConnection::must_travel(Flight& flight, Duration delay) const {
  return delay > Duration::zero() || flight.closed() || flight.strand->actor.way_to(node_).closed();
}

Task<> NodeConnection::travel(std::shared_ptr<Flight> flight, Duration delay) {
  if (delay > Duration::zero()) co_await context_.sleep(delay);
  if (flight->closed()) co_await context_.pass(flight.get());
  Gate& reachable = flight->strand->actor.way_to(node_);
  flight->partitioned = reachable.closed();
  if (flight->partitioned) co_await context_.pass(&reachable);
}

// Handshakes with a distant server take time that the heartbeat, on its open connection, does not see.
void NodeConnection::note_slow_connect(Time sent) {
  const Rules& rules = context_.rules;
  if (rules.round_trip > Duration::zero() &&
      context_.now() - sent > longest_delay(rules.time_scale()) + (2 * rules.round_trip))
    context_.record(Process::harness, Stall{sent});
}

void NodeConnection::take_arrivals() {
  using enum redis::Pairing::Part;
  while (auto arrival = connection_ ? connection_->take() : std::nullopt) {
    redis::Reply& reply = arrival->frame.reply;
    if (arrival->part == last) {
      refuse_if_too_deep(reply, 0);
      reply_ = std::move(reply);
    } else if (arrival->part == unasked && is_message(reply)) {
      messages_.push_back(std::move(reply));
    }
  }
}

void NodeConnection::take_reply(Flight& flight, Time sent) {
  flight.reply.swap(reply_);
  if (!flight.reply) return;
  const Strand& strand = *flight.strand;
  context_.record(strand.actor.process, Exchange{strand.pending->call.id, strand.background, sent,
                                                 flight.command, redis::show(*flight.reply), recorded_node_});
}

void NodeConnection::reach(Site site, const std::shared_ptr<Flight>& flight) {
  Strand& strand = *flight->strand;
  if (!context_.injects() || strand.fault_free || strand.abandoned() != Cause::none) return;
  Label label = flight->label;
  label.point += site == Site::reply ? 1 : 0;
  context_.reach({site, label, strand.actor, flight, &strand.pending->call, &flight->command,
                  shared_from_this(), strand.background, node_, flight->reply && declines(*flight->reply)});
}

Task<Answer> NodeConnection::receive(std::shared_ptr<Strand> strand, Duration patience) {
  // Its subscriptions, if it had any, went with an earlier socket: waiting would hide that.
  if (!connection_ && !reserved_) {
    co_await strand->sleep(Duration::zero());
    co_return fail(Cause::connection, "the connection is not subscribed");
  }
  // Time must pass, or a loop of empty receives would stop the clock.
  const Time deadline =
      context_.now() + std::max({strand->paced(patience), context_.world.hop(), Duration(1000)});
  Gate& reachable = strand->actor.way_to(node_);
  const auto has_message = [&] {
    take_arrivals();
    return !messages_.empty() && !reachable.closed();
  };
  while (!has_message() && !closed_ && !gone() && strand->abandoned() == Cause::none &&
         context_.now() < deadline) {
    Signal* news = reachable.closed() ? &reachable.opened : &changed_;
    co_await strand->wait(news, deadline);
  }
  co_await strand->until_running();

  if (strand->abandoned() != Cause::none) co_return fail(strand->abandoned(), "");
  if (closed_ || gone()) co_return fail(Cause::connection, lost_message);
  if (!has_message()) co_return redis::Reply();
  redis::Reply message = std::move(messages_.front());
  messages_.pop_front();
  context_.record(strand->actor.process, Received{strand->pending->call.id, redis::show(message)});
  co_return message;
}

Failure NodeConnection::fail(Cause cause, std::string message) {
  close();
  return {cause, std::move(message)};
}

void NodeConnection::close() {
  closed_ = true;
  if (!carrying_) connection_.reset();
  changed_.notify();
}

void NodeConnection::cut() {
  cut_ = true;
  if (connection_) connection_->hang_up();
  changed_.notify();
}

}  // namespace lockstep::inline runtime
