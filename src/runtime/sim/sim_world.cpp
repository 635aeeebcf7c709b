#include "runtime/sim/sim_world.hpp"

#include <cassert>
#include <map>

#include "os/interrupt.hpp"
#include "runtime/sim/sim_node.hpp"

namespace lockstep::sim {
namespace {

using namespace std::chrono_literals;

constexpr int clock_phases = 16;
constexpr Topic clock_phase{"clock-phase", Nature::input};
constexpr Topic server_seed{"server-dice", Nature::input};

// The descriptors that the simulation watches. Nothing waits for them: their other ends change only while
// lockstep lets a process run.
struct Watches {
  // Tells those that have changed, the oldest first, since the kernel's order would not repeat.
  void look() {
    if (signals.empty()) return;
    std::vector<epoll_event> events = ready_events(epoll, signals.size());
    std::ranges::sort(events, {}, [](const epoll_event& event) -> std::uint64_t { return event.data.u64; });
    for (const epoll_event& event : events) signals.at(std::uint64_t{event.data.u64})->notify();
  }

  Descriptor epoll;
  std::map<std::uint64_t, Signal*> signals;
  std::uint64_t added = 0;
};

class SimWatch final : public Watch {
 public:
  SimWatch(Watches& watches, int descriptor, Signal& ready)
      : watches_(watches), descriptor_(descriptor), number_(++watches.added) {
    if (!watches.epoll) watches.epoll = Descriptor(epoll_create1(EPOLL_CLOEXEC));
    epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.u64 = number_}};
    if (epoll_ctl(watches.epoll.number(), EPOLL_CTL_ADD, descriptor, &event) != 0)
      throw EnvironmentError("cannot watch a connection: " + error_text() + "; see `ulimit -n`");
    watches.signals[number_] = &ready;
  }
  ~SimWatch() override {
    epoll_ctl(watches_.epoll.number(), EPOLL_CTL_DEL, descriptor_, nullptr);
    watches_.signals.erase(number_);
  }

 private:
  Watches& watches_;
  int descriptor_;
  std::uint64_t number_;
};

class SimFleet final : public Fleet {
 public:
  SimFleet(World& its_world, const std::string& program, redis::Layout layout, const Time& now)
      : Fleet(its_world, layout.topology,
              std::vector<redis::Endpoint>(static_cast<std::size_t>(layout.nodes))) {
    for (int node = 0; node < layout.nodes; ++node)
      servers.push_back(std::make_unique<SimNode>(program, now));
  }

  SimNode& at(int node) { return *servers.at(static_cast<std::size_t>(node)); }

  Task<> checkpoint(int node, Persistence persistence) override {
    if (persistence == Persistence::rdb || persistence == Persistence::aof_tail) at(node).checkpoint();
    co_return;
  }
  void kill(int node) override { at(node).kill(); }
  Task<> revive(int node, Persistence persistence, redis::Command /*arguments*/) override {
    at(node).revive(persistence);
    co_return;
  }

  std::vector<std::unique_ptr<SimNode>> servers;
};

class SimWorld final : public World {
 public:
  SimWorld(const std::string& program, redis::Layout layout) : fleet_(*this, program, layout, now_) {}

  void begin_trial(Chooser& chooser, Duration time_scale) override {
    hop_ = std::clamp<Duration>(time_scale / 2000, 1us, 250us);
    epoch_ms_ =
        first_epoch_ms + whole_ms(time_scale) * chooser.pick({}, clock_phase, clock_phases) / clock_phases;
    advance(Time::zero());
    int seed = chooser.pick({}, server_seed, 1 << 16);
    for (const auto& node : fleet_.servers) node->reset(seed++);
  }

  void run(const bool& done) override {
    while (!done) {
      stop_if_overdue();
      Time timeout = never;
      for (const auto& node : fleet_.servers) timeout = std::min(timeout, node->next_block_timeout());
      const auto [expiry, expiring] = next_expiry();
      // In time for a command that a late timer sends to come first.
      scheduler.hasten(std::min({scheduler.next_due(), timeout, expiry}), 4 * hop_);
      const Time due = scheduler.next_due();
      assert(std::min(due, timeout) < never && "the trial waits for something that cannot happen");
      advance(std::max(now_, std::min({due, timeout, expiry})));
      if (timeout <= std::min(due, expiry)) {
        // Before anything else at this instant, since a server may notice the timeout at any real moment.
        for (const auto& node : fleet_.servers) node->look_for_timeouts();
      } else if (expiry <= due) {
        expiring->expire();
      } else {
        scheduler.run_next(now_);
      }
    }
  }

  [[nodiscard]] Time now() const override { return now_; }
  [[nodiscard]] std::int64_t epoch_ms() const override { return epoch_ms_; }
  [[nodiscard]] Duration hop() const override { return hop_; }
  std::vector<StallSpan> take_stalls(Time /*now*/) override { return {}; }
  Fleet& fleet() override { return fleet_; }
  std::unique_ptr<ServerConnection> connect(Signal& changed, int node,
                                            ServerConnection::User /*user*/) override {
    return fleet_.at(node).connect(changed);
  }
  std::unique_ptr<Watch> watch(int descriptor, Signal& ready) override {
    return std::make_unique<SimWatch>(watches_, descriptor, ready);
  }
  void look_at_descriptors() override { watches_.look(); }
  Task<redis::Reply> control(redis::Command command, int node) override {
    co_return fleet_.at(node).control(std::move(command));
  }
  std::optional<Duration> ttl_of(const std::string& key, int node) override {
    return fleet_.at(node).ttl_of(key);
  }

 private:
  // Of nodes with the same time, the first.
  [[nodiscard]] std::pair<Time, SimNode*> next_expiry() const {
    std::pair<Time, SimNode*> first{never, nullptr};
    for (const auto& node : fleet_.servers) {
      const auto since_epoch = node->next_expiry();
      const Time time = since_epoch ? *since_epoch - std::chrono::milliseconds(epoch_ms_) : never;
      if (time < first.first) first = {time, node.get()};
    }
    return first;
  }

  void advance(Time time) {
    now_ = time;
    scheduler.set_time(time);
    const auto clock =
        std::chrono::milliseconds(epoch_ms_) + std::chrono::floor<std::chrono::microseconds>(time);
    for (const auto& node : fleet_.servers) node->set_clock(clock);
  }

  Time now_{};
  Duration hop_ = 1ns;
  std::int64_t epoch_ms_ = first_epoch_ms;
  SimFleet fleet_;
  Watches watches_;
};

}  // namespace

std::unique_ptr<World> make_sim_world(const std::string& server_program, redis::Layout layout) {
  return std::make_unique<SimWorld>(server_program, layout);
}

}  // namespace lockstep::sim
