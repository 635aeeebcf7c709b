#pragma once

#include <deque>
#include <functional>

#include "os/descriptor.hpp"
#include "runtime/proxy/background_tasks.hpp"
#include "runtime/proxy/tap.hpp"

namespace lockstep::proxy {

// Where a ByteRelay leads, and who tells its tap of a request.
struct ByteRoute {
  int node = 0;
  int port = 0;
  // Where a request stands in its call, as far as its connection shows.
  struct Place {
    CallId call{};
    int request = 0;     // from 1; 0: the connection has sent nothing yet
    bool is_new = true;  // the connection began in this call, so its greeting counts too
  };
  // Names the flight of these bytes, shows it to the tap, and moves the place on.
  std::function<void(const std::shared_ptr<Flight>&, std::string_view, Place&)> announce;
  // Nobody listens on the port.
  std::function<void()> refused;
};

// A client's connection, and one for it to a server whose protocol is unknown. What the client sends at once
// is a request, and what the server sends next is the reply to all that await one. Bytes keep their order,
// and each side's end of sending is passed on by itself.
class ByteRelay final : public Connection, public std::enable_shared_from_this<ByteRelay> {
 public:
  // The route must outlive it.
  ByteRelay(BackgroundTasks& background, Tap& tap, Descriptor client, const ByteRoute& route);

  // It then keeps itself alive until both connections have ended.
  void start() { background_.spawn(serve(shared_from_this())); }
  // What was passed on before still arrives.
  void cut() override;
  // It awaits a reply.
  [[nodiscard]] bool listening() const { return client_ && !unanswered_.empty(); }

 private:
  struct Chunk {
    std::string bytes;
    std::shared_ptr<Flight> flight;  // null for bytes that are no point
    bool reached = false;
  };
  // One direction.
  struct Lane {
    std::deque<Chunk> waiting;
    std::string unwritten;  // passed on
    std::size_t bytes = 0;  // in both
    bool held = false;      // a coroutine awaits what holds it up
    bool source_ended = false;
    bool end_passed = false;
  };

  Task<> serve(std::shared_ptr<ByteRelay> self);
  Task<> hold(std::shared_ptr<ByteRelay> self, Lane* lane, std::shared_ptr<Gate> gate);
  bool advance();
  std::string receive(Lane& lane, const Descriptor& source);
  void take_request(std::string bytes);
  void take_reply(std::string bytes);
  bool pass_on(Site site, Lane& lane, const Descriptor& sink);
  bool is_held(Site site, Lane& lane, const std::shared_ptr<Flight>& flight);
  bool flush(Lane& lane, const Descriptor& sink);
  void note_failure() const;
  void close_client();
  void drop_requests();
  void land(const std::shared_ptr<Flight>& flight, const redis::Reply* reply);
  [[nodiscard]] bool over() const;

  BackgroundTasks& background_;
  Tap& tap_;
  Actor::KeepAlive keep_alive_ = tap_.keep_alive();
  const ByteRoute& route_;
  ByteRoute::Place place_;
  Lane requests_;
  Lane replies_;
  std::deque<std::shared_ptr<Flight>> unanswered_;
  std::shared_ptr<Flight> unfinished_;  // a request that was too long for one read
  Signal changed_;
  Descriptor client_;
  Descriptor server_;
  std::unique_ptr<Watch> client_watch_;
  std::unique_ptr<Watch> server_watch_;
};

}  // namespace lockstep::proxy
