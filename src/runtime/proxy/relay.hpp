#pragma once

#include <deque>
#include <map>

#include "os/descriptor.hpp"
#include "runtime/proxy/background_tasks.hpp"
#include "runtime/proxy/readdress.hpp"
#include "runtime/proxy/tap.hpp"

namespace lockstep::proxy {

// Where a connection leads.
struct Route {
  int node = 0;
  bool to_sentinel = false;
};

// A client's connection, and one to the server for it. Commands and replies keep their order, so one that
// is held holds up those behind it.
class Relay final : public Connection, public std::enable_shared_from_this<Relay> {
 public:
  Relay(BackgroundTasks& background, Tap& tap, Descriptor client, Route route, AddressBook& addresses);

  // It then keeps itself alive until both connections have ended. `set_up` is what the client believes that
  // it has sent already: the server gets that first, and nobody its replies.
  void start(std::vector<redis::Command> set_up = {});
  // What was passed on before, either way, still arrives.
  void cut() override;
  // Nothing is under way, and nothing is awaited.
  [[nodiscard]] bool idle() const { return requests_.bytes == 0 && replies_.bytes == 0 && !listening(); }
  // It awaits a reply or a message.
  [[nodiscard]] bool listening() const { return client_ && connection_->listening(); }

 private:
  struct Chunk {
    std::shared_ptr<Flight> flight;  // null for a frame that is no point
    std::string bytes;               // of a reply
    std::size_t size = 0;
    Time due{};
    bool reached = false;
  };
  struct Lane {
    std::deque<Chunk> waiting;
    std::size_t bytes = 0;  // of requests until their replies, and of replies until they are written
    Signal source_ready;
    bool throttled = false;  // its source is left unread until there is room
    bool held = false;       // a coroutine awaits what holds it up
    bool source_ended = false;
  };

  Task<> serve_client(std::shared_ptr<Relay> self);
  Task<> serve_connection(std::shared_ptr<Relay> self);
  Task<> hold(std::shared_ptr<Relay> self, Site site, std::shared_ptr<Gate> gate, Time until);
  std::optional<std::size_t> read_requests();
  void take_request(std::string_view frame);
  void take_replies();
  void take_reply(ServerConnection::Arrival arrival);
  void advance();
  [[nodiscard]] bool strands_requests();
  void pass_on(Site site);
  void send_first(Site site);
  Gate* obstacle(Site site, const Chunk& chunk);
  void flush();
  void close_client();
  void drop_requests();
  void land(const Chunk& request, const redis::Reply* reply);
  Lane& lane(Site site) { return site == Site::request ? requests_ : replies_; }
  [[nodiscard]] bool crowded(const Lane& lane) const;
  [[nodiscard]] bool has_room_again(const Lane& lane) const { return lane.throttled && !crowded(lane); }

  BackgroundTasks& background_;
  Tap& tap_;
  Actor::KeepAlive keep_alive_ = tap_.keep_alive();
  Route route_;
  Readdresser readdresser_;
  Descriptor client_;
  redis::Framer framer_{redis::Framer::Speaker::client};
  Lane requests_;
  Lane replies_;
  std::string unwritten_;  // replies that have been passed on
  bool write_blocked_ = false;
  std::vector<redis::Command> set_up_;
  std::size_t set_up_replies_ = 0;
  std::deque<Chunk> unanswered_;
  std::unique_ptr<ServerConnection> connection_;
  std::unique_ptr<Watch> client_watch_;
  bool hung_up_ = false;
};

// The relays of one client process.
struct Relays {
  // Refuses the process if it has too many.
  void add(std::uint64_t serial, const std::shared_ptr<Relay>& relay, Tap& tap);
  // Some connection awaits a reply or a message.
  [[nodiscard]] bool listening() const;
  void cut() const;

  std::map<std::uint64_t, std::weak_ptr<Relay>> by_serial;
};

// Whether this process's own account holds the other end of a TCP connection on 127.0.0.1. False if that end
// has been closed, since the kernel then forgets whose it was. Throws EnvironmentError if the kernel does not
// tell.
bool is_own_peer(int socket);

}  // namespace lockstep::proxy
