#include "runtime/proxy/relay.hpp"

#include <array>
#include <cassert>

#include <fmt/format.h>
#include <sys/socket.h>

#include "redis/protocol/commands.hpp"

namespace lockstep::proxy {
namespace {

constexpr std::size_t most_buffered_bytes = std::size_t{1} << 20U;
constexpr std::size_t most_commands_under_way = 4096;
constexpr int reads_at_once = 4;

// The proxy has logged in already, and a login of the client's own would take it out of its confinement.
void remove_credentials(Flight& flight) {
  redis::Command& command = flight.command;
  if (flight.name == "AUTH") command.resize(1);
  if (flight.name != "HELLO") return;
  for (std::size_t at = 1; at < command.size();) {
    const std::string option = redis::command_name({command[at]});
    const auto place = command.begin() + static_cast<std::ptrdiff_t>(at);
    if (option == "AUTH") command.erase(place, place + std::min<std::ptrdiff_t>(3, command.end() - place));
    if (option != "AUTH") at += option == "SETNAME" ? 2 : 1;
  }
}

std::optional<redis::Reply> own_reply_to(const Flight& flight) {
  if (flight.name != "AUTH") return std::nullopt;
  return redis::Reply{.type = redis::Reply::Type::status, .text = "OK"};
}

}  // namespace

Relay::Relay(BackgroundTasks& background, Tap& tap, Descriptor client, Route route, AddressBook& addresses)
    : background_(background),
      tap_(tap),
      route_(route),
      readdresser_(addresses, route.node, route.to_sentinel),
      client_(std::move(client)),
      connection_(
          background.world.connect(replies_.source_ready, route.node, ServerConnection::User::library)),
      client_watch_(background.world.watch(client_.number(), requests_.source_ready)) {}

void Relay::start(std::vector<redis::Command> set_up) {
  set_up_ = std::move(set_up);
  for (const redis::Command& command : set_up_) connection_->send(command);
  background_.spawn(serve_client(shared_from_this()));
  background_.spawn(serve_connection(shared_from_this()));
}

// It also writes to the client, since one signal tells of both.
Task<> Relay::serve_client(std::shared_ptr<Relay> self) {
  while (self->client_) {
    bool more = true;
    for (int reads = 0; more && reads < reads_at_once; ++reads) {
      requests_.throttled = crowded(requests_);
      const std::optional<std::size_t> size =
          requests_.throttled || requests_.source_ended ? 0 : read_requests();
      requests_.source_ended = requests_.source_ended || !size;
      more = size > 0U;
      advance();
    }
    if (more || has_room_again(requests_)) {
      co_await background_.sleep(Duration::zero());
    } else if (client_) {
      co_await background_.wait(requests_.source_ready);
    }
  }
}

Task<> Relay::serve_connection(std::shared_ptr<Relay> self) {
  for (self->advance(); !replies_.source_ended; advance()) {
    // It would miss a signal from its own `advance`.
    co_await background_.wait(replies_.source_ready,
                              has_room_again(replies_) ? background_.world.now() : never);
  }
}

bool Relay::crowded(const Lane& lane) const {
  return lane.bytes > most_buffered_bytes ||
         (&lane == &requests_ && lane.waiting.size() + unanswered_.size() > most_commands_under_way);
}

std::optional<std::size_t> Relay::read_requests() {
  std::array<char, 16384> block;  // not cleared: that would cost more than the framing
  const ssize_t size = recv(client_.number(), block.data(), block.size(), MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return 0;
  if (size <= 0) return std::nullopt;
  framer_.feed({block.data(), static_cast<std::size_t>(size)});
  try {
    while (const auto frame = framer_.next()) take_request(*frame);
  } catch (const redis::NotResp& error) {
    tap_.refuse(fmt::format("sent Redis what is not plain RESP: {}", error.what()));
  }
  return size;
}

void Relay::take_request(std::string_view frame) {
  const auto flight = std::make_shared<Flight>();
  flight->command = redis::command_in(frame);
  if (flight->command.empty()) return;
  flight->name = redis::command_name(flight->command);
  if (const auto reason = redis::unpairable(flight->command))
    tap_.refuse(fmt::format("sent {}, which lockstep cannot pass on: {}", flight->name, *reason));
  flight->node = route_.node;
  flight->connection = weak_from_this();
  flight->delay = background_.world.hop();
  remove_credentials(*flight);
  tap_.arrived(flight);
  const Time due = background_.world.simulated() ? background_.world.now() + flight->delay : Time();
  requests_.waiting.push_back({.flight = flight, .size = frame.size(), .due = due});
  requests_.bytes += frame.size();
}

void Relay::take_replies() {
  for (replies_.throttled = crowded(replies_); !replies_.throttled; replies_.throttled = crowded(replies_)) {
    std::optional<ServerConnection::Arrival> arrival = connection_->take();
    replies_.source_ended = !arrival && connection_->broken;
    if (!arrival) return;
    if (set_up_replies_ < set_up_.size()) {
      ++set_up_replies_;
    } else {
      take_reply(std::move(*arrival));
    }
  }
}

void Relay::take_reply(ServerConnection::Arrival arrival) {
  const auto& [bytes, reply] = arrival.frame;
  Chunk chunk{.due =
                  background_.world.simulated() ? background_.world.now() + background_.world.hop() : Time()};
  if (arrival.part == redis::Pairing::Part::last) {
    assert(!unanswered_.empty());
    const Chunk request = std::move(unanswered_.front());
    unanswered_.pop_front();
    chunk.flight = request.flight;
    chunk.bytes = readdresser_.reply(request.flight->command, reply, bytes);
    land(request, &reply);
  } else {
    if (arrival.part == redis::Pairing::Part::unasked) tap_.published(reply);
    chunk.bytes = readdresser_.message(reply, bytes);
  }
  if (!client_) return;
  replies_.bytes += chunk.bytes.size();
  replies_.waiting.push_back(std::move(chunk));
}

// Whether the waiting requests of a client that has hung up never reach the server.
bool Relay::strands_requests() {
  if (!requests_.source_ended || requests_.waiting.empty()) return false;
  const bool behind_blocked = !unanswered_.empty() && redis::block_time(unanswered_.front().flight->command);
  // What a partition swallowed is sent again only while its sender still waits for it.
  return tap_.ways[route_.node].closed() || requests_.waiting.front().flight->withdrawn || behind_blocked;
}

void Relay::advance() {
  take_replies();
  if (strands_requests()) drop_requests();
  pass_on(Site::request);
  if (requests_.source_ended && requests_.waiting.empty() && !std::exchange(hung_up_, true))
    connection_->hang_up();
  if (replies_.source_ended) {
    drop_requests();
    for (const Chunk& request : std::exchange(unanswered_, {})) land(request, nullptr);
  }
  pass_on(Site::reply);
  flush();

  if (client_ && replies_.source_ended && replies_.waiting.empty() && unwritten_.empty()) {
    if (!requests_.source_ended) tap_.broke();
    close_client();
  }
  for (Lane* each : {&requests_, &replies_}) {
    if (has_room_again(*each)) each->source_ready.notify();
  }
}

void Relay::pass_on(Site site) {
  Lane& own = lane(site);
  while (!own.held && !own.waiting.empty() &&
         (site == Site::reply || (connection_->accepts() && !connection_->broken))) {
    Chunk& next = own.waiting.front();
    if (next.flight && !std::exchange(next.reached, true)) {
      // A copy, since a fault may empty the lane.
      tap_.reach(site, std::shared_ptr(next.flight));
    } else if (next.due > Time() && next.due > background_.world.now()) {
      background_.spawn(hold(shared_from_this(), site, nullptr, next.due));
    } else if (Gate* gate = obstacle(site, next)) {
      background_.spawn(hold(shared_from_this(), site, std::shared_ptr<Gate>(next.flight, gate), never));
    } else {
      send_first(site);
    }
  }
}

void Relay::send_first(Site site) {
  Chunk chunk = std::move(lane(site).waiting.front());
  lane(site).waiting.pop_front();
  if (site == Site::reply) {
    unwritten_ += chunk.bytes;
    tap_.feed(chunk.flight.get());
    return;
  }
  Flight& flight = *unanswered_.emplace_back(std::move(chunk)).flight;
  flight.sent = background_.world.now();
  connection_->send(flight.command, own_reply_to(flight));
  take_replies();
}

Gate* Relay::obstacle(Site site, const Chunk& chunk) {
  if (chunk.flight && chunk.flight->closed()) return chunk.flight.get();
  Gate& client = site == Site::request ? tap_.running : tap_.attentive;
  if (client.closed()) return &client;
  Gate& way = tap_.ways[route_.node];
  return way.closed() ? &way : nullptr;
}

Task<> Relay::hold(std::shared_ptr<Relay> self, Site site, std::shared_ptr<Gate> gate, Time until) {
  self->lane(site).held = true;
  co_await Wait(background_.world.scheduler, until, gate ? &gate->opened : nullptr);
  lane(site).held = false;
  advance();
}

void Relay::flush() {
  while (client_ && !unwritten_.empty()) {
    const ssize_t sent =
        send(client_.number(), unwritten_.data(), unwritten_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    const bool blocked = sent < 0 && errno == EAGAIN;
    if (std::exchange(write_blocked_, blocked) && !blocked) tap_.feed(nullptr);
    if (blocked) return;
    // A failed write needs no handling of its own: the read fails too.
    const std::size_t gone = sent < 0 ? unwritten_.size() : static_cast<std::size_t>(sent);
    unwritten_.erase(0, gone);
    replies_.bytes -= gone;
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
  // Unlike close(), this hangs up even while a child that another thread is starting holds a copy.
  shutdown(client_.number(), SHUT_RDWR);
  client_ = Descriptor();
  if (!std::exchange(requests_.source_ended, true)) tap_.feed(nullptr);
  requests_.source_ready.notify();
  replies_.waiting.clear();
  replies_.bytes = 0;
  unwritten_.clear();
}

void Relay::drop_requests() {
  for (const Chunk& request : std::exchange(requests_.waiting, {})) land(request, nullptr);
}

void Relay::land(const Chunk& request, const redis::Reply* reply) {
  assert(requests_.bytes >= request.size);
  requests_.bytes -= request.size;
  request.flight->over = true;
  tap_.finished(request.flight, reply);
}

void Relays::add(std::uint64_t serial, const std::shared_ptr<Relay>& relay, Tap& tap) {
  constexpr std::size_t most = 2048;
  std::erase_if(by_serial, [](const auto& entry) { return entry.second.expired(); });
  if (by_serial.size() == most)
    tap.refuse(fmt::format("has over {} connections open; close them after use", most));
  by_serial[serial] = relay;
}

bool Relays::listening() const {
  return std::ranges::any_of(by_serial, [](const auto& entry) {
    const auto relay = entry.second.lock();
    return relay && relay->listening();
  });
}

void Relays::cut() const {
  for (const auto& [serial, each] : by_serial) {
    if (const auto relay = each.lock()) relay->cut();
  }
}

}  // namespace lockstep::proxy
