#include "runtime/live/live_world.hpp"

#include <map>

#include "os/interrupt.hpp"
#include "runtime/live/heartbeat.hpp"
#include "runtime/live/live_connection.hpp"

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
