#pragma once

#include <sys/epoll.h>

#include "redis/transport/socket.hpp"
#include "runtime/core/fleet.hpp"
#include "runtime/sim/clocked_server.hpp"

namespace lockstep::sim {

class SimConnection;

// One server of the simulation, which gets one command at a time.
class SimNode {
 public:
  // `now` is the world's, and outlives the node.
  SimNode(const std::string& program, const Time& now);

  void set_clock(std::chrono::microseconds since_epoch) { clocked_.set_clock(since_epoch); }
  // Empties the server, and seeds its scripts' random numbers.
  void reset(int seed);
  std::unique_ptr<ServerConnection> connect(Signal& changed);
  redis::Reply control(redis::Command command);
  // As World::ttl_of. Unlike `control`, it brings no client any news.
  std::optional<Duration> ttl_of(const std::string& key);

  // When the server may next give up on a blocked command.
  [[nodiscard]] Time next_block_timeout() const;
  void look_for_timeouts();
  // When, since the epoch, a key or a hash field may next expire.
  [[nodiscard]] std::optional<std::chrono::milliseconds> next_expiry() const;
  // Expires what is due then, and delivers the notifications. The clock must be set again afterwards.
  void expire();

  // A new process would take as long as a thousand commands, so the same one loses what a restart loses:
  // connections, scripts, notification settings, and all data or what was written since the checkpoint.
  void checkpoint() { order({"SAVE"}); }
  void kill();
  void revive(Persistence persistence);

 private:
  friend class SimConnection;

  [[nodiscard]] const redis::Server& server() const { return clocked_.server(); }
  void before_command();
  void collect_news(int round_trips);
  std::vector<redis::Reply> ask(const std::vector<redis::Command>& commands);
  void order(const redis::Command& command);
  std::vector<redis::Command> forgetting(bool data_too);

  ClockedServer clocked_;
  redis::Socket control_;
  const Time& now_;
  // Sockets that the server holds no state for, which is why a later client cannot tell them from new ones.
  std::vector<std::unique_ptr<redis::Socket>> spare_sockets_;
  std::vector<SimConnection*> connections_;
  // Connections that are blocked or subscribed, so that another's command or the clock can bring them news.
  std::vector<SimConnection*> listeners_;
  // An epoll set of their sockets: to ask each after every command would take time by the square.
  Descriptor listening_;
  bool listener_left_ = false;
  bool scripts_loaded_ = true;
  bool functions_loaded_ = false;
  bool configured_ = false;
  bool down_ = false;
};

// Does not wait.
std::vector<epoll_event> ready_events(const Descriptor& epoll, std::size_t most);

}  // namespace lockstep::sim
