#include "runtime/sim/sim_node.hpp"

#include <cassert>

#include <sys/socket.h>

#include "redis/protocol/commands.hpp"

namespace lockstep::sim {

using namespace std::chrono_literals;

class SimConnection final : public ServerConnection {
 public:
  SimConnection(SimNode& node, Signal& changed, std::unique_ptr<redis::Socket> socket)
      : ServerConnection(changed), node_(node), socket_(std::move(socket)) {
    node_.connections_.push_back(this);
    broken = !socket_;
  }

  ~SimConnection() override {
    std::erase(node_.connections_, this);
    spare();
    close();
  }

  void spare() {
    if (socket_ && !listed_ && pristine()) node_.spare_sockets_.push_back(std::move(socket_));
  }

  // The server would run what waits behind a blocked command at a moment of its own.
  [[nodiscard]] bool accepts() const override { return !awaits_reply(); }

  void hang_up() override {
    close();
    mark_broken();
  }

  void collect() {
    has_news = false;
    try {
      while (auto frame = socket_->poll()) accept(std::move(*frame));
    } catch (const redis::Disconnected&) {
      node_.server().check_alive();
      hang_up();
    }
    list();
  }

  // When to look whether the server has given up on its blocked command.
  Time block_timeout = never;
  // Whether its socket may have something to read.
  bool has_news = false;

 private:
  void transmit(const redis::Command& command) override {
    if (!socket_) return;
    const std::string name = redis::command_name(command);
    node_.functions_loaded_ |= name == "FUNCTION";
    node_.configured_ |= name == "CONFIG";
    node_.scripts_loaded_ |= name == "SCRIPT" || redis::runs_script(name);
    std::optional<Duration> block_time;
    if (!in_transaction_) block_time = redis::block_time(command);
    note_state(name, command);
    node_.before_command();
    try {
      socket_->send(command);
      while (!block_time && awaits_reply()) accept(socket_->read_frame());
      if (name == "QUIT") hang_up();
    } catch (const redis::Disconnected&) {
      node_.server().check_alive();
      hang_up();
    } catch (const redis::Unresponsive&) {
      if (redis::runs_script(name) || name == "EXEC") throw endless_server_script();
      throw;
    }
    // Servers round a timeout differently, so the first look comes a little early.
    block_timeout = never;
    if (block_time && *block_time < never) {
      block_timeout = std::chrono::floor<std::chrono::milliseconds>(node_.now_ + *block_time - 1ms);
    }
    list();
    // A message may have been taken in along with the reply.
    has_news = true;
    // A command that may block has no reply to prove that it ran, which takes one round trip more.
    if (!node_.listeners_.empty()) node_.collect_news(block_time ? 2 : 1);
  }

  void note_state(const std::string& name, const redis::Command& command) {
    if (name == "MULTI") {
      in_transaction_ = true;
    } else if (name == "WATCH") {
      watching_ = true;
    } else if (name == "EXEC" || name == "DISCARD") {
      watching_ = watching_ && !in_transaction_;
      in_transaction_ = false;
    } else if (name == "UNWATCH") {
      watching_ = watching_ && in_transaction_;
    } else if (redis::configures_connection(name) || (in_transaction_ && name.ends_with("SUBSCRIBE"))) {
      configured_ = true;
      tracking_ = tracking_ || (command.size() > 1 && redis::command_name({command[1]}) == "TRACKING");
    }
  }

  // The server remembers nothing about this connection that a later command could notice.
  [[nodiscard]] bool pristine() const {
    return !(broken || listening() || in_transaction_ || watching_ || configured_);
  }

  void list() { list(socket_ && (listening() || tracking_)); }

  void list(bool listens) {
    if (!awaits_reply()) block_timeout = never;
    if (listens == listed_) return;
    listed_ = listens;
    epoll_event event{.events = EPOLLIN, .data = {.ptr = this}};
    const int change = listens ? EPOLL_CTL_ADD : EPOLL_CTL_DEL;
    if (epoll_ctl(node_.listening_.number(), change, socket_->descriptor(), &event) != 0 && listens) {
      listed_ = false;
      throw EnvironmentError("cannot watch a connection: " + error_text());
    }
    if (listens) {
      node_.listeners_.push_back(this);
    } else {
      std::erase(node_.listeners_, this);
    }
  }

  void close() {
    node_.listener_left_ |= socket_ && (listed_ || !pristine());
    list(false);
    // Unlike close(), this hangs up even while a child that another thread is starting holds a copy.
    if (socket_) shutdown(socket_->descriptor(), SHUT_RDWR);
    socket_.reset();
  }

  SimNode& node_;
  std::unique_ptr<redis::Socket> socket_;
  bool listed_ = false;
  bool in_transaction_ = false;
  bool watching_ = false;
  bool configured_ = false;
  bool tracking_ = false;  // keys, for a cache in the client
};

SimNode::SimNode(const std::string& program, const Time& now)
    : clocked_(program),
      control_(server().socket_path()),
      now_(now),
      listening_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!listening_) throw EnvironmentError("cannot watch connections: " + error_text() + "; see `ulimit -n`");
}

std::vector<redis::Command> SimNode::forgetting(bool data_too) {
  std::vector<redis::Command> commands;
  // Inside a transaction, Redis 8 does not hand the flush to another thread and wait for it.
  if (data_too) commands = {{"MULTI"}, {"FLUSHALL"}, {"EXEC"}, {"LOCKSTEP.FORGET"}};
  if (data_too && functions_loaded_) commands.push_back({"FUNCTION", "FLUSH"});
  if (std::exchange(scripts_loaded_, false)) commands.push_back({"SCRIPT", "FLUSH"});
  if (std::exchange(configured_, false)) commands.push_back({"CONFIG", "SET", "notify-keyspace-events", ""});
  return commands;
}

void SimNode::reset(int seed) {
  assert(listeners_.empty());
  down_ = false;
  before_command();
  std::vector<redis::Command> commands = forgetting(true);
  functions_loaded_ = false;
  commands.push_back({"EVAL", "math.randomseed(ARGV[1])", "0", std::to_string(seed)});
  commands.push_back({"TIME"});
  clocked_.verify_time(ask(commands).back());
}

void SimNode::look_for_timeouts() {
  if (listeners_.empty()) return;
  collect_news(2);
  for (SimConnection* connection : listeners_) {
    if (connection->block_timeout <= now_) connection->block_timeout += 1ms;
  }
}

Time SimNode::next_block_timeout() const {
  Time first = never;
  for (const SimConnection* connection : listeners_) first = std::min(first, connection->block_timeout);
  return first;
}

std::optional<std::chrono::milliseconds> SimNode::next_expiry() const {
  const auto time = clocked_.next_expiry();
  return time ? std::optional(std::chrono::round<std::chrono::milliseconds>(*time)) : std::nullopt;
}

void SimNode::expire() {
  set_clock(clocked_.next_expiry().value());
  order({"LOCKSTEP.EXPIRE"});
}

// The server must have noticed a closed connection before it runs anything that could be served to it.
void SimNode::before_command() {
  if (std::exchange(listener_left_, false)) collect_news(2);
}

// The server answers a PING only after it has written the replies of the rounds of its loop before.
void SimNode::collect_news(int round_trips) {
  static const std::vector<redis::Command> ping = {{"PING"}};
  for (int trip = 0; trip < round_trips; ++trip) ask(ping);
  if (listeners_.empty()) return;
  for (const epoll_event& event : ready_events(listening_, listeners_.size()))
    static_cast<SimConnection*>(event.data.ptr)->has_news = true;
  // In the order of the list, since the kernel's would not repeat.
  for (SimConnection* connection : std::vector(listeners_)) {
    if (connection->has_news) connection->collect();
  }
}

std::vector<redis::Reply> SimNode::ask(const std::vector<redis::Command>& commands) {
  try {
    control_.send_all(commands);
    std::vector<redis::Reply> replies(commands.size());
    for (redis::Reply& reply : replies) reply = control_.read();
    return replies;
  } catch (const redis::Disconnected&) {
    server().check_alive();
    throw;
  }
}

std::unique_ptr<ServerConnection> SimNode::connect(Signal& changed) {
  if (down_) return std::make_unique<SimConnection>(*this, changed, nullptr);
  std::unique_ptr<redis::Socket> socket;
  if (spare_sockets_.empty()) {
    try {
      socket = std::make_unique<redis::Socket>(server().socket_path());
      // Until the server has accepted it, a round trip elsewhere would prove nothing about it.
      socket->call({"PING"});
    } catch (const redis::Disconnected&) {
      server().check_alive();
      throw;
    }
  } else {
    socket = std::move(spare_sockets_.back());
    spare_sockets_.pop_back();
  }
  return std::make_unique<SimConnection>(*this, changed, std::move(socket));
}

redis::Reply SimNode::control(redis::Command command) {
  before_command();
  redis::Reply reply = std::move(ask({std::move(command)}).front());
  if (!listeners_.empty()) collect_news(1);
  return reply;
}

std::optional<Duration> SimNode::ttl_of(const std::string& key) {
  const std::int64_t ms = ask({{"PTTL", key}}).front().integer;
  if (ms == -2) return std::nullopt;
  const bool endless = ms == -1 || ms > whole_ms(never / 2);
  return endless ? never : std::chrono::milliseconds(ms);
}

void SimNode::order(const redis::Command& command) {
  const redis::Reply reply = control(command);
  if (reply.is_error()) server().fail("answered " + command.front() + " with " + redis::show(reply));
}

void SimNode::kill() {
  down_ = true;
  for (SimConnection* connection : connections_) {
    connection->spare();
    connection->hang_up();
  }
}

void SimNode::revive(Persistence persistence) {
  down_ = false;
  for (const redis::Command& command : forgetting(persistence == Persistence::none)) order(command);
  if (persistence == Persistence::rdb || persistence == Persistence::aof_tail) {
    order({"DEBUG", "RELOAD", "NOSAVE"});
    // Valkey may leave the connection in the last database that it loaded.
    order({"SELECT", "0"});
  }
}

std::vector<epoll_event> ready_events(const Descriptor& epoll, std::size_t most) {
  std::vector<epoll_event> events(most);
  const int ready =
      uninterrupted([&] { return epoll_wait(epoll.number(), events.data(), static_cast<int>(most), 0); });
  events.resize(static_cast<std::size_t>(std::max(ready, 0)));
  return events;
}

}  // namespace lockstep::sim
