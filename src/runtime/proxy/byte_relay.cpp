#include "runtime/proxy/byte_relay.hpp"

#include <array>

#include <sys/socket.h>

#include "base/text.hpp"
#include "os/loopback.hpp"

namespace lockstep::proxy {
namespace {

constexpr std::size_t block_size = 65536;
// In each direction. Beyond these its source is left unread.
constexpr std::size_t most_bytes_in_lane = std::size_t{1} << 20U;
constexpr std::size_t most_waiting_chunks = 1024;
constexpr std::size_t most_unanswered = 64;
constexpr int rounds_at_once = 4;

}  // namespace

ByteRelay::ByteRelay(BackgroundTasks& background, Tap& tap, Descriptor client, const ByteRoute& route)
    : background_(background),
      tap_(tap),
      route_(route),
      client_(std::move(client)),
      server_(connect_to_loopback(route.port)),
      client_watch_(background.world.watch(client_.number(), changed_)),
      server_watch_(background.world.watch(server_.number(), changed_)) {}

Task<> ByteRelay::serve(std::shared_ptr<ByteRelay> self) {
  while (!self->over()) {
    bool more = true;
    for (int round = 0; more && round < rounds_at_once; ++round) more = advance();
    if (!over()) co_await background_.wait(changed_, more ? background_.world.now() : never);
  }
  close_client();
  server_watch_.reset();
  server_ = Descriptor();
}

// Without a client, the server is still heard out: until it answers or hangs up, a request may yet run.
bool ByteRelay::over() const {
  return requests_.end_passed && unanswered_.empty() && (!client_ || replies_.end_passed);
}

// Returns whether anything moved.
bool ByteRelay::advance() {
  // Replies first, so that none is taken for that of a request which goes only now.
  std::string reply = receive(replies_, server_);
  std::string request = receive(requests_, client_);
  bool moved = !reply.empty() || !request.empty();
  if (!reply.empty()) take_reply(std::move(reply));
  if (!request.empty()) take_request(std::move(request));

  // What a partition swallowed is sent again only while its sender still waits for it.
  if (requests_.source_ended && !requests_.waiting.empty()) {
    const std::shared_ptr<Flight>& first = requests_.waiting.front().flight;
    if (tap_.ways[route_.node].closed() || (first && first->withdrawn)) drop_requests();
  }
  moved = pass_on(Site::request, requests_, server_) || moved;
  moved = pass_on(Site::reply, replies_, client_) || moved;
  if (replies_.source_ended) {
    for (const auto& flight : std::exchange(unanswered_, {})) land(flight, nullptr);
  }
  return moved;
}

std::string ByteRelay::receive(Lane& lane, const Descriptor& source) {
  if (lane.source_ended || lane.bytes > most_bytes_in_lane || lane.waiting.size() > most_waiting_chunks)
    return "";
  std::array<char, block_size> block;  // not cleared: that would cost more than the read
  const ssize_t size = recv(source.number(), block.data(), block.size(), MSG_DONTWAIT);
  if (size > 0) return {block.data(), static_cast<std::size_t>(size)};
  if (size < 0 && errno == EAGAIN) return "";
  if (size < 0) note_failure();
  lane.source_ended = true;
  if (!requests_.source_ended) tap_.broke();
  return "";
}

void ByteRelay::note_failure() const {
  if (errno == ECONNREFUSED) route_.refused();
}

void ByteRelay::take_request(std::string bytes) {
  std::shared_ptr<Flight> flight;
  if (!unfinished_ || unfinished_->over) {
    unfinished_ = flight = std::make_shared<Flight>();
    flight->node = route_.node;
    flight->connection = weak_from_this();
    route_.announce(flight, bytes, place_);
  }
  if (bytes.size() < block_size) unfinished_.reset();
  requests_.bytes += bytes.size();
  requests_.waiting.push_back({std::move(bytes), std::move(flight)});
}

void ByteRelay::take_reply(std::string bytes) {
  const std::shared_ptr<Flight> answered = unanswered_.empty() ? nullptr : unanswered_.back();
  const redis::Reply reply{.type = redis::Reply::Type::status, .text = counted(std::ssize(bytes), "byte")};
  for (const auto& flight : std::exchange(unanswered_, {})) land(flight, &reply);
  if (!client_) return;
  replies_.bytes += bytes.size();
  replies_.waiting.push_back({std::move(bytes), answered});
}

// Returns whether anything moved.
bool ByteRelay::pass_on(Site site, Lane& lane, const Descriptor& sink) {
  bool moved = false;
  while (!lane.waiting.empty()) {
    Chunk& next = lane.waiting.front();
    // A copy, since a fault may empty the lane.
    const std::shared_ptr<Flight> flight = next.flight;
    if (flight && !std::exchange(next.reached, true)) {
      tap_.reach(site, flight);
      moved = true;
      continue;
    }
    if (is_held(site, lane, flight)) break;
    lane.unwritten += next.bytes;
    lane.waiting.pop_front();
    if (site == Site::reply || !flight) continue;
    flight->sent = background_.world.now();
    unanswered_.push_back(flight);
    // Some protocols answer nothing.
    if (unanswered_.size() > most_unanswered) {
      land(unanswered_.front(), nullptr);
      unanswered_.pop_front();
    }
  }
  moved = flush(lane, sink) || moved;
  if (lane.source_ended && lane.bytes == 0 && !lane.end_passed && !is_held(site, lane, nullptr)) {
    shutdown(sink.number(), SHUT_WR);
    lane.end_passed = true;
  }
  return moved;
}

bool ByteRelay::is_held(Site site, Lane& lane, const std::shared_ptr<Flight>& flight) {
  Gate* gate = &tap_.ways[route_.node];
  if (site == Site::request && client_ && tap_.running.closed()) gate = &tap_.running;
  if (flight && flight->closed()) gate = flight.get();
  if (!gate->closed()) return false;
  if (!lane.held) background_.spawn(hold(shared_from_this(), &lane, std::shared_ptr<Gate>(flight, gate)));
  return true;
}

Task<> ByteRelay::hold(std::shared_ptr<ByteRelay> self, Lane* lane, std::shared_ptr<Gate> gate) {
  lane->held = true;
  co_await background_.wait(gate->opened);
  lane->held = false;
  self->changed_.notify();
}

bool ByteRelay::flush(Lane& lane, const Descriptor& sink) {
  if (lane.unwritten.empty()) return false;
  const ssize_t sent =
      send(sink.number(), lane.unwritten.data(), lane.unwritten.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent < 0 && errno == EAGAIN) return false;
  if (sent < 0) note_failure();
  const std::size_t gone = sent < 0 ? lane.unwritten.size() : static_cast<std::size_t>(sent);
  lane.unwritten.erase(0, gone);
  lane.bytes -= gone;
  // A server that is gone shows when its side is read. A client's side may have been read to its end already.
  if (sent < 0 && &lane == &replies_) close_client();
  return true;
}

void ByteRelay::cut() {
  drop_requests();
  if (client_) tap_.broke();
  flush(replies_, client_);
  close_client();
  changed_.notify();
}

void ByteRelay::close_client() {
  client_watch_.reset();
  // Unlike close(), this hangs up even while a child that another thread is starting holds a copy.
  shutdown(client_.number(), SHUT_RDWR);
  client_ = Descriptor();
  requests_.source_ended = true;
  replies_.waiting.clear();
  replies_.unwritten.clear();
  replies_.bytes = 0;
}

void ByteRelay::drop_requests() {
  for (const Chunk& request : std::exchange(requests_.waiting, {})) {
    requests_.bytes -= request.bytes.size();
    if (request.flight) land(request.flight, nullptr);
  }
}

void ByteRelay::land(const std::shared_ptr<Flight>& flight, const redis::Reply* reply) {
  flight->over = true;
  tap_.finished(flight, reply);
}

}  // namespace lockstep::proxy
