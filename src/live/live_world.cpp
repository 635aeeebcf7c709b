#include "live/live_world.hpp"

#include <utility>

#include <boost/asio/steady_timer.hpp>
#include <fmt/core.h>

#include "base/interrupt.hpp"
#include "live/wire.hpp"

namespace lockstep {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Duration longest_silence = 15s;

void open_wire(Wire& wire, const redis::Server& server, Wire::Handlers handlers) {
  try {
    wire.open(server.socket_path(), std::move(handlers));
  } catch (const boost::system::system_error& error) {
    server.check_alive();
    throw EnvironmentError(fmt::format(
        "cannot open another connection to the server: {}; use fewer clients, or raise `ulimit -n`",
        error.code().message()));
  }
}

class LiveLink final : public Link {
 public:
  LiveLink(boost::asio::io_context& io, const redis::Server& server, Signal& changed)
      : Link(changed), wire_(std::make_shared<Wire>(io)) {
    open_wire(*wire_, server,
              {.frame = [this](redis::Reply frame) { accept(std::move(frame)); },
               .closed =
                   [this, &server] {
                     if (!hung_up_) server.check_alive();
                     mark_broken();
                   }});
  }
  LiveLink(const LiveLink&) = delete;
  LiveLink& operator=(const LiveLink&) = delete;
  ~LiveLink() override { wire_->close(); }

  void hang_up() override {
    if (!std::exchange(hung_up_, true)) wire_->finish_sending();
  }

 private:
  void transmit(const redis::Command& command) override {
    wire_->send(command);
    if (needs_marker()) wire_->send({"PING"});
  }

  std::shared_ptr<Wire> wire_;
  bool hung_up_ = false;
};

class LiveWorld final : public World {
 public:
  explicit LiveWorld(const std::string& program) : server_({.program = program}) {
    open_wire(*control_, server_,
              {.frame = [this](redis::Reply reply) { on_control_reply(std::move(reply)); },
               .closed =
                   [this] {
                     server_.check_alive();
                     throw EnvironmentError(
                         "the server closed the harness's own connection; does the recipe send CLIENT KILL?");
                   }});
  }

  void begin_trial(Chooser& /*chooser*/, Duration span) override {
    // A server that refuses the last of these has no functions to flush.
    for (const auto& command :
         std::vector<redis::Command>{{"FLUSHALL"}, {"SCRIPT", "FLUSH"}, {"FUNCTION", "FLUSH"}}) {
      ask(command, [](const redis::Reply&) {});
    }
    while (!asked_.empty()) {
      if (io_.run_one_for(longest_silence) == 0) throw silence();
    }

    // Time 0 falls on a whole millisecond of the server's clock.
    const auto wall = std::chrono::system_clock::now().time_since_epoch();
    epoch_ms_ = whole_ms(wall);
    origin_ = Clock::now() - (wall - std::chrono::milliseconds(epoch_ms_));
    longest_hitch_ = std::max<Duration>(span / 8, 2ms);
    vouched_until_ = pulse_due_ = now();
    stalled_since_.reset();
    alarm_due_ = never;
  }

  void run(const bool& done) override {
    while (!done) {
      stop_if_interrupted();
      agenda.set_time(now());
      if (now() >= pulse_due_) pulse();
      // Replies come before timers, so that a stall of our own does not pass for a timeout.
      const Time due = std::min(agenda.next_due(), pulse_due_);
      if (due > now()) {
        set_alarm(due);
        io_.run_one();
      }
      io_.poll();
      const Time batch = now();
      while (!done && agenda.next_due() <= batch) agenda.run_next(batch);
    }
  }

  [[nodiscard]] Time now() const override { return Clock::now() - origin_; }
  [[nodiscard]] std::int64_t epoch_ms() const override { return epoch_ms_; }
  [[nodiscard]] Duration hop() const override { return {}; }
  [[nodiscard]] const redis::Server& server() const override { return server_; }

  std::optional<Time> take_stall() override {
    notice_stall();
    return std::exchange(stalled_since_, std::nullopt);
  }

  std::unique_ptr<Link> connect(Signal& changed) override {
    return std::make_unique<LiveLink>(io_, server_, changed);
  }

  Task<redis::Reply> control(redis::Command command) override {
    struct Pending {
      Signal answered;
      redis::Reply reply;
    };
    const auto pending = std::make_shared<Pending>();
    ask(command, [pending](redis::Reply reply) {
      pending->reply = std::move(reply);
      pending->answered.notify();
    });
    co_await Wait(agenda, never, &pending->answered);
    co_return std::move(pending->reply);
  }

 private:
  static EnvironmentError silence() {
    return EnvironmentError(
        fmt::format("the server has not answered for {}; was it stopped, or is the machine out of memory?",
                    show_duration(longest_silence)));
  }

  void ask(const redis::Command& command, std::function<void(redis::Reply)> on_reply) {
    asked_.push_back(std::move(on_reply));
    control_->send(command);
  }

  void on_control_reply(redis::Reply reply) {
    if (reply.is_error() && reply.text.starts_with("BUSY ")) throw endless_server_script();
    const auto on_reply = std::move(asked_.front());
    asked_.pop_front();
    on_reply(std::move(reply));
  }

  // An answered PING proves that both the harness and the server ran after it was sent.
  void pulse() {
    const Duration interval = std::min<Duration>(longest_hitch_ / 4, 100ms);
    pulse_due_ = now() + interval;
    if (pulse_in_flight_) {
      if (interval * ++missed_pulses_ > longest_silence) throw silence();
      return;
    }
    pulse_in_flight_ = true;
    missed_pulses_ = 0;
    ask({"PING"}, [this, sent = now()](const redis::Reply&) {
      pulse_in_flight_ = false;
      notice_stall();
      vouched_until_ = std::max(vouched_until_, sent);
    });
  }

  void notice_stall() {
    const Time time = now();
    if (time - vouched_until_ <= longest_hitch_) return;
    if (!stalled_since_) stalled_since_ = vouched_until_;
    vouched_until_ = time;
  }

  void set_alarm(Time due) {
    if (due >= alarm_due_) return;
    alarm_due_ = due;
    alarm_.expires_at(origin_ + due);
    alarm_.async_wait([this](boost::system::error_code cancelled) {
      if (!cancelled) alarm_due_ = never;
    });
  }

  redis::Server server_;
  boost::asio::io_context io_{1};
  boost::asio::steady_timer alarm_{io_};
  std::shared_ptr<Wire> control_ = std::make_shared<Wire>(io_);
  std::deque<std::function<void(redis::Reply)>> asked_;

  Clock::time_point origin_ = Clock::now();
  std::int64_t epoch_ms_ = 0;
  Time alarm_due_ = never;

  Duration longest_hitch_{};
  Time pulse_due_{};
  Time vouched_until_{};
  std::optional<Time> stalled_since_;
  bool pulse_in_flight_ = false;
  int missed_pulses_ = 0;
};

}  // namespace

std::unique_ptr<World> make_live_world(const std::string& server_program) {
  return std::make_unique<LiveWorld>(server_program);
}

}  // namespace lockstep
