#include "sim/sim_world.hpp"

#include <algorithm>
#include <cassert>

#include "redis/commands.hpp"
#include "redis/socket.hpp"
#include "sim/clocked_server.hpp"

namespace lockstep {
namespace {

using namespace std::chrono_literals;

// 2024-01-01, at midnight, so that by default a trial begins where a window of any round length does.
constexpr std::int64_t first_epoch_ms = 1'704'067'200'000;
constexpr int clock_phases = 16;
constexpr Topic clock_phase{"clock-phase", Nature::input};
constexpr Topic server_dice{"server-dice", Nature::input};

class SimLink;

class SimWorld final : public World {
 public:
  explicit SimWorld(const std::string& program) : clocked_(program), control_(server().socket_path()) {}

  void begin_trial(Chooser& chooser, Duration span) override;
  void run(const bool& done) override;
  [[nodiscard]] Time now() const override { return now_; }
  [[nodiscard]] std::int64_t epoch_ms() const override { return epoch_ms_; }
  [[nodiscard]] Duration hop() const override { return hop_; }
  std::optional<Time> take_stall(Time /*now*/) override { return std::nullopt; }
  std::unique_ptr<Link> connect(Signal& changed, int node) override;
  Task<redis::Reply> control(redis::Command command, int node) override;
  [[nodiscard]] const redis::Server& server() const { return clocked_.server(); }

 private:
  friend class SimLink;

  void advance(Time time);
  [[nodiscard]] Time next_block_timeout() const;
  void before_command();
  void collect_news(int round_trips);
  std::vector<redis::Reply> ask(const std::vector<redis::Command>& commands);

  ClockedServer clocked_;
  redis::Socket control_;
  // Sockets that the server holds no state for, which is why a later client cannot tell them from new ones.
  std::vector<std::unique_ptr<redis::Socket>> spare_sockets_;
  // Links that are blocked or subscribed, so that another's command or the clock can bring them news.
  std::vector<SimLink*> listeners_;
  bool listener_left_ = false;
  bool scripts_loaded_ = true;
  bool functions_loaded_ = false;
  Time now_{};
  Duration hop_ = 1ns;
  std::int64_t epoch_ms_ = first_epoch_ms;
};

class SimLink final : public Link {
 public:
  SimLink(SimWorld& world, Signal& changed, std::unique_ptr<redis::Socket> socket)
      : Link(changed), world_(world), socket_(std::move(socket)) {}
  SimLink(const SimLink&) = delete;
  SimLink& operator=(const SimLink&) = delete;

  ~SimLink() override {
    if (socket_ && pristine()) world_.spare_sockets_.push_back(std::move(socket_));
    close();
  }

  void hang_up() override {
    close();
    mark_broken();
  }

  void collect() {
    try {
      while (auto frame = socket_->poll()) accept(std::move(*frame));
    } catch (const redis::Disconnected&) {
      world_.server().check_alive();
      hang_up();
    }
    list();
  }

  // When to look whether the server has given up on its blocked command.
  Time block_timeout = never;

 private:
  void transmit(const redis::Command& command) override {
    const std::string name = redis::command_name(command);
    world_.functions_loaded_ |= name == "FUNCTION";
    world_.scripts_loaded_ |= name == "SCRIPT" || redis::runs_script(name);
    const auto block_time = in_transaction() ? std::nullopt : redis::block_time(command);
    world_.before_command();
    try {
      socket_->send(command);
      if (needs_marker()) socket_->send({"PING"});
      while (!block_time && awaits_reply()) accept(socket_->read());
    } catch (const redis::Disconnected&) {
      world_.server().check_alive();
      hang_up();
    } catch (const redis::Unresponsive&) {
      if (redis::runs_script(name) || name == "EXEC") throw endless_server_script();
      throw;
    }
    // Servers round a timeout differently, so the first look comes a little early.
    block_timeout = never;
    if (block_time && *block_time < never) {
      block_timeout = std::chrono::floor<std::chrono::milliseconds>(world_.now_ + *block_time - 1ms);
    }
    list();
    // A command that may block has no reply to prove that it ran, which takes one round trip more.
    if (!world_.listeners_.empty()) world_.collect_news(block_time ? 2 : 1);
  }

  void list() {
    const bool listens = socket_ && (awaits_reply() || subscribed());
    if (!awaits_reply()) block_timeout = never;
    if (listens == listed_) return;
    listed_ = listens;
    if (listens) {
      world_.listeners_.push_back(this);
    } else {
      std::erase(world_.listeners_, this);
    }
  }

  void close() {
    world_.listener_left_ |= socket_ && (listed_ || !pristine());
    socket_.reset();
    list();
  }

  SimWorld& world_;
  std::unique_ptr<redis::Socket> socket_;
  bool listed_ = false;
};

void SimWorld::begin_trial(Chooser& chooser, Duration span) {
  assert(listeners_.empty());
  hop_ = std::clamp<Duration>(span / 2000, 1us, 250us);
  epoch_ms_ = first_epoch_ms + whole_ms(span) * chooser.pick({}, clock_phase, clock_phases) / clock_phases;
  advance(Time::zero());
  before_command();

  // Inside a transaction, Redis 8 does not hand the flush to another thread and wait for it.
  std::vector<redis::Command> reset = {{"MULTI"}, {"FLUSHALL"}, {"EXEC"}};
  if (std::exchange(functions_loaded_, false)) reset.push_back({"FUNCTION", "FLUSH"});
  if (std::exchange(scripts_loaded_, false)) reset.push_back({"SCRIPT", "FLUSH"});
  const int seed = chooser.pick({}, server_dice, 1 << 16);
  reset.push_back({"EVAL", "math.randomseed(ARGV[1])", "0", std::to_string(seed)});
  ask(reset);
}

void SimWorld::run(const bool& done) {
  while (!done) {
    const Time due = agenda.next_due();
    const Time timeout = next_block_timeout();
    assert(std::min(due, timeout) < never && "the trial waits for something that cannot happen");
    advance(std::max(now_, std::min(due, timeout)));
    if (due < timeout) {
      agenda.run_next(now_);
      continue;
    }
    // Before anything else at this instant, since the server may notice the timeout at any real moment.
    collect_news(2);
    for (SimLink* link : listeners_) {
      if (link->block_timeout <= now_) link->block_timeout += 1ms;
    }
  }
}

void SimWorld::advance(Time time) {
  now_ = time;
  agenda.set_time(time);
  clocked_.set_clock(std::chrono::milliseconds(epoch_ms_) +
                     std::chrono::floor<std::chrono::microseconds>(time));
}

Time SimWorld::next_block_timeout() const {
  Time first = never;
  for (const SimLink* link : listeners_) first = std::min(first, link->block_timeout);
  return first;
}

// The server must have noticed a closed connection before it runs anything that could be served to it.
void SimWorld::before_command() {
  if (std::exchange(listener_left_, false)) collect_news(2);
}

// The server answers a PING only after it has written the replies of the rounds of its loop before.
void SimWorld::collect_news(int round_trips) {
  static const std::vector<redis::Command> ping = {{"PING"}};
  for (int trip = 0; trip < round_trips; ++trip) ask(ping);
  for (SimLink* link : std::vector(listeners_)) link->collect();
}

std::vector<redis::Reply> SimWorld::ask(const std::vector<redis::Command>& commands) {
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

std::unique_ptr<Link> SimWorld::connect(Signal& changed, int /*node*/) {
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
  return std::make_unique<SimLink>(*this, changed, std::move(socket));
}

Task<redis::Reply> SimWorld::control(redis::Command command, int /*node*/) {
  before_command();
  redis::Reply reply = std::move(ask({std::move(command)}).front());
  if (!listeners_.empty()) collect_news(1);
  co_return reply;
}

}  // namespace

std::unique_ptr<World> make_sim_world(const std::string& server_program) {
  return std::make_unique<SimWorld>(server_program);
}

}  // namespace lockstep
