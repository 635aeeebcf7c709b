#include "runtime/live/live_world.hpp"

#include <map>

#include "history/event.hpp"
#include "os/interrupt.hpp"
#include "redis/external/command_guard.hpp"
#include "redis/protocol/commands.hpp"
#include "runtime/core/server_connection.hpp"
#include "runtime/live/event_loops.hpp"
#include "runtime/live/heartbeat.hpp"
#include "runtime/live/live_fleet.hpp"

namespace lockstep::live {
namespace {

using Clock = Poller::Clock;

class LiveWatch final : public Watch, private Poller::Listener {
 public:
  LiveWatch(Poller& poller, int descriptor, Signal& ready)
      : poller_(poller), descriptor_(descriptor), ready_(ready) {
    poller_.add(descriptor_, *this);
  }
  ~LiveWatch() override { poller_.remove(descriptor_); }

 private:
  void on_ready(bool /*hung_up*/) override { ready_.notify(); }

  Poller& poller_;
  int descriptor_;
  Signal& ready_;
};

// A connection over a real socket, which keeps to what the deployment allows.
class LiveConnection final : public ServerConnection, private AsyncSocket::Receiver {
 public:
  LiveConnection(EventLoops& loops, std::size_t loop, LiveFleet& fleet, int node, User user, Signal& changed)
      : ServerConnection(changed), loops_(loops), loop_(loop), fleet_(fleet), node_(node), user_(user) {
    open();
  }

  [[nodiscard]] bool accepts() const override { return !was_reset_ || !awaits_reply(); }

  void hang_up() override {
    if (!std::exchange(hung_up_, true)) handle_->finish_sending();
  }

 private:
  void open() {
    redis::Endpoint endpoint = fleet_.endpoint(node_);
    if (node_ < fleet_.size()) endpoint = fleet_.deployment.for_clients(std::move(endpoint));
    handle_ = user_ == User::library ? loops_.open_direct(endpoint, *this)
                                     : loops_.open_socket(loop_, endpoint, *this);
  }

  std::optional<redis::Reply> intercept(const redis::Command& command) override {
    return fleet_.deployment.intercept(command);
  }

  void transmit(const redis::Command& command) override {
    // RESET logs a connection out, and otherwise leaves it as good as new.
    if (std::exchange(was_reset_, command.size() == 1 && redis::command_name(command) == "RESET")) open();
    const std::optional<redis::Command> substitute = fleet_.deployment.substitute(command, node_);
    handle_->send(substitute ? *substitute : command);
  }

  // A library may stop reading, and then the server must feel that, not this process's memory.
  void note_backlog(std::size_t bytes) override {
    constexpr std::size_t most_unread = std::size_t{1} << 20U;
    if (user_ == User::library) handle_->pause(bytes > most_unread);
  }

  // Few recipes look at each result of EXEC, and a denial that nobody has seen is not caught.
  void raise_denial_in(redis::Reply& results) const {
    const auto denial = std::ranges::find_if(results.elements, [](const redis::Reply& result) {
      return result.is_error() && redis::is_denial(result.text);
    });
    if (denial != results.elements.end() && awaits_reply() && redis::command_name(*oldest()) == "EXEC" &&
        !fleet_.deployment.key_prefix().empty())
      results = redis::Reply(*denial);
  }

  void on_frame(redis::Frame frame) override {
    if (user_ == User::recipe) raise_denial_in(frame.reply);
    if (frame.reply.is_error()) {
      const redis::Command command = awaits_reply() ? *oldest() : redis::Command{""};
      if (user_ == User::recipe || (awaits_reply() && !is_housekeeping(redis::command_name(command))))
        fleet_.deployment.check_error(command, frame.reply, node_);
    }
    accept(std::move(frame));
  }

  // A replica that has restarted no longer knows the run's user.
  void on_refused(const redis::Reply& error) override {
    const bool replica = node_ >= fleet_.deployment.essential_nodes() && node_ < fleet_.size();
    if (user_ == User::recipe || !replica) throw redis::refused_connection(error);
  }

  void on_closed() override {
    if (user_ == User::recipe && !hung_up_ && !fleet_.silenced(node_)) fleet_.deployment.check_alive(node_);
    mark_broken();
  }

  EventLoops& loops_;
  std::size_t loop_;
  LiveFleet& fleet_;
  int node_;
  User user_;
  std::unique_ptr<SocketHandle> handle_;
  bool was_reset_ = false;
  bool hung_up_ = false;
};

class LiveWorld final : public World {
 public:
  LiveWorld(std::unique_ptr<redis::Deployment> deployment, int jobs)
      : deployment_(std::move(deployment)),
        fleet_(*this, *deployment_),
        loops_(jobs),
        heartbeat_(loops_, fleet_) {
    // The heartbeat goes to the nodes alone. A sentinel's death shows by its connection closing.
    const int end = fleet_.size() + static_cast<int>(deployment_->sentinels().size());
    for (int sentinel = fleet_.size(); sentinel < end; ++sentinel)
      controls_.try_emplace(sentinel, loops_, 0, fleet_, sentinel);
  }

  void begin_trial(Chooser& /*chooser*/, Duration time_scale) override {
    // Time 0 falls on a whole millisecond of the server's clock.
    const auto wall = std::chrono::system_clock::now().time_since_epoch() + deployment_->clock_offset();
    epoch_ms_ = whole_ms(wall);
    origin_ = Clock::now() - (wall - std::chrono::milliseconds(epoch_ms_));
    scheduler.restart();
    heartbeat_.restart(time_scale);
  }

  void run(const bool& done) override {
    while (!done) {
      // The heartbeat wakes the loop often enough.
      stop_if_overdue();
      const Time start = now();
      scheduler.set_time(start);
      if (start >= heartbeat_.due()) heartbeat_.beat();
      // Replies come before timers, so that a stall of our own does not pass for a timeout.
      loops_.exchange(origin_ + std::min(scheduler.next_due(), heartbeat_.due()));
      const Time batch = now();
      while (!done && scheduler.next_due() <= batch && !interrupt_overdue()) scheduler.run_next(batch);
    }
  }

  [[nodiscard]] Time now() const override { return Clock::now() - origin_; }
  [[nodiscard]] std::int64_t epoch_ms() const override { return epoch_ms_; }
  [[nodiscard]] Duration hop() const override { return {}; }
  [[nodiscard]] Duration busy_time() const override { return now() - loops_.poller.idle_time(); }
  std::vector<StallSpan> take_stalls(Time time) override { return heartbeat_.take_stalls(time); }
  Fleet& fleet() override { return fleet_; }
  redis::Deployment* deployment() override { return deployment_.get(); }

  std::unique_ptr<Watch> watch(int descriptor, Signal& ready) override {
    return std::make_unique<LiveWatch>(loops_.poller, descriptor, ready);
  }

  std::unique_ptr<ServerConnection> connect(Signal& changed, int node, ServerConnection::User user) override {
    return std::make_unique<LiveConnection>(loops_, connections_++, fleet_, node, user, changed);
  }

  Task<redis::Reply> control(redis::Command command, int node) override {
    struct Pending {
      Signal answered;
      redis::Reply reply;
    };
    const auto pending = std::make_shared<Pending>();
    ControlConnection& socket = controls_.try_emplace(node, loops_, 0, fleet_, node).first->second;
    socket.ask(command, [pending](redis::Reply reply) {
      pending->reply = std::move(reply);
      pending->answered.notify();
    });
    co_await Wait(scheduler, never, &pending->answered);
    co_return std::move(pending->reply);
  }

 private:
  std::unique_ptr<redis::Deployment> deployment_;
  LiveFleet fleet_;
  EventLoops loops_;
  Heartbeat heartbeat_;
  std::map<int, ControlConnection> controls_;
  std::size_t connections_ = 0;
  Clock::time_point origin_ = Clock::now();
  std::int64_t epoch_ms_ = 0;
};

}  // namespace

std::unique_ptr<World> make_live_world(std::unique_ptr<redis::Deployment> deployment, int jobs) {
  return std::make_unique<LiveWorld>(std::move(deployment), jobs);
}

}  // namespace lockstep::live
