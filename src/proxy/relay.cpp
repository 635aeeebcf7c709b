#include "proxy/relay.hpp"

#include <array>

#include <fmt/format.h>
#include <sys/socket.h>

#include "history/housekeeping.hpp"
#include "redis/commands.hpp"
#include "redis/deployment.hpp"

namespace lockstep::proxy {
namespace {

constexpr std::size_t most_buffered_bytes = std::size_t{1} << 20U;
constexpr std::size_t most_commands_under_way = 4096;
constexpr int reads_per_turn = 4;

// The proxy has logged in already, and a login of the client's own would take it out of its confinement.
// Returns whether it is a command that may carry any.
bool remove_credentials(Flight& flight) {
  redis::Command& command = flight.command;
  if (flight.name == "AUTH") {
    command.resize(1);
    flight.own_reply = {.type = redis::Reply::Type::status, .text = "OK"};
    return true;
  }
  if (flight.name != "HELLO") return false;
  for (std::size_t at = 1; at < command.size();) {
    const std::string option = redis::command_name({command[at]});
    const auto place = command.begin() + static_cast<std::ptrdiff_t>(at);
    if (option == "AUTH") command.erase(place, place + std::min<std::ptrdiff_t>(3, command.end() - place));
    if (option != "AUTH") at += option == "SETNAME" ? 2 : 1;
  }
  return true;
}

// It keeps the command's place among the replies, and an error aborts a transaction as the command's would.
redis::Command stand_in_for(const redis::Reply& own_reply) {
  return {own_reply.is_error() ? "LOCKSTEP-DENIED" : "PING"};
}

}  // namespace

bool Relay::Lane::full() const { return waiting_bytes + passed.size() > most_buffered_bytes; }

Relay::Relay(Wings& wings, Tap& tap, redis::Descriptor client, const Route& route, AddressBook& addresses)
    : wings_(wings),
      tap_(tap),
      route_(route),
      readdresser_(addresses, route.node, route.to_sentinel),
      client_(std::move(client)),
      server_(route.endpoint),
      client_watch_(wings.world.watch(client_.number(), requests_.source_ready)),
      server_watch_(wings.world.watch(server_.descriptor(), replies_.source_ready)) {
  greet();
}

void Relay::greet() {
  for (const redis::Command& command : redis::greeting(route_.endpoint)) {
    redis::encode(command, requests_.passed);
    ++unanswered_greetings_;
  }
}

void Relay::start() {
  wings_.spawn(serve(shared_from_this(), Site::request));
  wings_.spawn(serve(shared_from_this(), Site::reply));
}

// Reads one side, and also writes to it, since one signal tells of both.
Task<> Relay::serve(std::shared_ptr<Relay> self, Site site) {
  Lane& own = self->lane(site);
  const auto open = [&] { return site == Site::request ? static_cast<bool>(client_) : !own.source_ended; };
  while (open()) {
    bool more = true;
    for (int reads = 0; more && reads < reads_per_turn; ++reads) {
      own.throttled = crowded(own);
      const std::optional<std::size_t> size = own.throttled || own.source_ended ? 0 : read(site);
      own.source_ended = own.source_ended || !size;
      more = size > 0U;
      advance();
    }
    if (more) {
      co_await wings_.sleep(Duration::zero());
    } else if (open()) {
      co_await wings_.wait(own.source_ready);
    }
  }
}

bool Relay::crowded(const Lane& lane) const {
  return lane.full() ||
         (&lane == &requests_ && lane.waiting.size() + unanswered_.size() > most_commands_under_way);
}

std::optional<std::size_t> Relay::read(Site site) {
  std::array<char, 16384> block;  // not cleared: that would cost more than the framing
  std::optional<std::size_t> size;
  if (site == Site::reply) {
    size = server_.read(block);
  } else if (const ssize_t got = recv(client_.number(), block.data(), block.size(), 0); got > 0) {
    size = got;
  } else if (got < 0 && errno == EAGAIN) {
    size = 0;
  }
  if (size.value_or(0) == 0) return size;
  Framer& framer = lane(site).framer;
  framer.feed({block.data(), size.value_or(0)});
  try {
    while (const auto frame = framer.next())
      site == Site::request ? take_request(*frame) : take_reply(*frame);
  } catch (const NotResp& error) {
    tap_.refuse(fmt::format("{} what is not plain RESP: {}",
                            site == Site::request ? "sent Redis" : "got from Redis", error.what()));
  }
  return size;
}

void Relay::take_request(std::string_view frame) {
  const auto flight = std::make_shared<Flight>();
  flight->command = command_in(frame);
  if (flight->command.empty()) return;
  flight->name = redis::command_name(flight->command);
  if (const auto reason = unpairable(flight->command))
    tap_.refuse(fmt::format("sent {}, which lockstep cannot pass on: {}", flight->name, *reason));
  flight->node = route_.node;
  flight->connection = weak_from_this();
  const bool rewritten = remove_credentials(*flight) || frame.front() != '*';
  redis::Deployment& deployment = *wings_.world.deployment();
  if (!flight->own_reply) flight->own_reply = deployment.intercept(flight->command);
  const std::optional<redis::Command> substitute = flight->own_reply
                                                       ? stand_in_for(*flight->own_reply)
                                                       : deployment.substitute(flight->command, route_.node);
  tap_.arrived(flight);
  Parcel& parcel = requests_.waiting.emplace_back(Parcel{.flight = flight});
  if (substitute) {
    redis::encode(*substitute, parcel.bytes);
  } else if (rewritten) {
    redis::encode(flight->command, parcel.bytes);
  } else {
    parcel.bytes = frame;
  }
  requests_.waiting_bytes += parcel.bytes.size();
}

void Relay::take_greeting(const redis::Reply& reply) {
  if (!reply.is_error()) {
    --unanswered_greetings_;
  } else if (route_.to_sentinel || route_.node < wings_.world.deployment()->essential_nodes()) {
    throw redis::refused_connection(reply);
  } else {
    // A replica that has restarted no longer knows the run's user.
    replies_.source_ended = true;
  }
}

void Relay::take_reply(std::string_view frame) {
  if (replies_.source_ended) return;
  redis::Reply reply = reply_in(frame);
  if (unanswered_greetings_ > 0) {
    take_greeting(reply);
    return;
  }
  const redis::Command* oldest = unanswered_.empty() ? nullptr : &unanswered_.front()->command;
  const Pairing::Part part = pairing_.classify(reply, is_push(frame), oldest);
  Parcel parcel;
  if (part == Pairing::Part::last) {
    parcel.flight = std::move(unanswered_.front());
    unanswered_.pop_front();
    const Flight& flight = *parcel.flight;
    if (flight.own_reply && reply.text != "QUEUED") {
      reply = *flight.own_reply;
      parcel.bytes = fmt::format("{}{}\r\n", reply.is_error() ? '-' : '+', reply.text);
    } else {
      parcel.bytes = readdresser_.reply(flight.command, reply, frame);
    }
    if (flight.name == "RESET" && std::exchange(resetting_, false) && !reply.is_error()) greet();
    // A library asks for much that it can do without.
    if (reply.is_error() && !is_housekeeping(flight.name))
      wings_.world.deployment()->heed(flight.command, reply, route_.node);
    land(parcel.flight, &reply);
  } else {
    if (part == Pairing::Part::unasked) tap_.published(reply);
    parcel.bytes = readdresser_.message(reply, frame);
  }
  if (!client_) return;
  replies_.waiting_bytes += parcel.bytes.size();
  replies_.waiting.push_back(std::move(parcel));
}

void Relay::advance() {
  if (replies_.source_ended) {
    drop_requests();
    for (const auto& flight : std::exchange(unanswered_, {})) land(flight, nullptr);
  }
  // What a partition swallowed is sent again only while its sender still waits for it.
  if (requests_.source_ended && tap_.ways[route_.node].closed()) drop_requests();
  // A command behind a refused AUTH or SELECT would run as the wrong user, or in the wrong database.
  if (unanswered_greetings_ == 0) pass_on(Site::request);
  pass_on(Site::reply);
  flush();

  if (client_ && replies_.source_ended && replies_.waiting.empty() && replies_.passed.empty()) {
    if (!requests_.source_ended) tap_.broke();
    close_client();
  }
  if (requests_.source_ended && requests_.waiting.empty() && requests_.passed.empty() &&
      !std::exchange(finished_sending_, true)) {
    server_.finish_sending();
  }
  for (Lane* each : {&requests_, &replies_}) {
    if (each->throttled && !crowded(*each)) each->source_ready.notify();
  }
}

void Relay::pass_on(Site site) {
  Lane& own = lane(site);
  while (!own.held && !own.waiting.empty() && !(site == Site::request && resetting_)) {
    Parcel& next = own.waiting.front();
    if (next.flight && !std::exchange(next.reached, true)) {
      // A copy, since a strike may empty the lane.
      tap_.reach(site, std::shared_ptr(next.flight));
    } else if (Gate* gate = obstacle(site, next)) {
      own.held = true;
      wings_.spawn(await_gate(shared_from_this(), site, std::shared_ptr<Gate>(next.flight, gate)));
    } else {
      own.passed += next.bytes;
      own.waiting_bytes -= next.bytes.size();
      if (site == Site::request) {
        next.flight->sent = wings_.world.now();
        resetting_ = next.flight->name == "RESET";
        unanswered_.push_back(std::move(next.flight));
      }
      own.waiting.pop_front();
    }
  }
}

Gate* Relay::obstacle(Site site, const Parcel& parcel) {
  if (parcel.flight && parcel.flight->closed()) return parcel.flight.get();
  if (site == Site::request && tap_.running.closed()) return &tap_.running;
  Gate& way = tap_.ways[route_.node];
  return way.closed() ? &way : nullptr;
}

Task<> Relay::await_gate(std::shared_ptr<Relay> self, Site site, std::shared_ptr<Gate> gate) {
  co_await wings_.wait(gate->opened);
  self->lane(site).held = false;
  advance();
}

void Relay::flush() {
  // A failed write needs no handling of its own: the read fails too.
  for (std::size_t sent = 1; sent > 0 && !requests_.passed.empty(); requests_.passed.erase(0, sent))
    sent = server_.write(requests_.passed).value_or(0);
  while (client_ && !replies_.passed.empty()) {
    const ssize_t sent = send(client_.number(), replies_.passed.data(), replies_.passed.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN) return;
    replies_.passed.erase(0, sent < 0 ? std::string::npos : static_cast<std::size_t>(sent));
  }
}

void Relay::cut() {
  drop_requests();
  if (!client_) return;
  flush();
  tap_.broke();
  close_client();
  replies_.source_ready.notify();
}

void Relay::close_client() {
  client_watch_.reset();
  client_ = redis::Descriptor();
  requests_.source_ended = true;
  requests_.source_ready.notify();
  replies_.waiting.clear();
  replies_.waiting_bytes = 0;
  replies_.passed.clear();
}

void Relay::drop_requests() {
  requests_.waiting_bytes = 0;
  for (const Parcel& parcel : std::exchange(requests_.waiting, {})) land(parcel.flight, nullptr);
}

void Relay::land(const std::shared_ptr<Flight>& flight, const redis::Reply* reply) {
  flight->over = true;
  tap_.landed(flight, reply);
}

}  // namespace lockstep::proxy
