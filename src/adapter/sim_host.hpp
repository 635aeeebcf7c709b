#pragma once

#include "adapter/host.hpp"
#include "adapter/timer_slack.hpp"
#include "proxy/relay.hpp"
#include "scheduler/scheduled_process.hpp"

namespace lockstep::adapter {

// The commands that have set each open connection up, by its serial number.
using ConnectionSetups = std::map<std::uint64_t, std::vector<redis::Command>>;

// A process that is ready to be hosted.
struct SimProcess {
  std::shared_ptr<scheduler::ScheduledProcess> process;
  std::optional<ConnectionSetups> setups;  // present if it has answered init already
  Duration lag{};                          // of its clock behind the world's, while it is made a snapshot
};

// An adapter's process in virtual time. It gets a turn for each input and for each of its timers, and what it
// sends in that turn is the doing of that input.
class SimHost final : public Host {
 public:
  // `seed` is of its random numbers from now on.
  SimHost(Company& its_company, SimProcess hosted, std::uint64_t seed);

  // What a fork of it would need. Nothing if one would not do: if it has touched data, whose next reader
  // would get other replies, or awaits something.
  [[nodiscard]] std::optional<ConnectionSetups> setups() const;

 private:
  struct Tracked {
    std::weak_ptr<proxy::Relay> relay;
    std::vector<redis::Command> setup;
  };

  void send(const std::string& line, Member* cause) override;
  [[nodiscard]] std::vector<std::string> end_of_log() const override { return process_->end_of_log(); }
  [[nodiscard]] bool listening() const override;
  void opened(RecipeTraits& traits) override;
  void set_frozen(bool /*frozen*/) override { stirred_.notify(); }
  void terminate() override;
  void set_clock(Duration offset) override { skew_ = offset; }
  void feed(const proxy::Flight* answered) override;
  void landed(const std::shared_ptr<proxy::Flight>& flight, const redis::Reply* reply) override;

  Task<> drive(bool initialised);
  Task<> take_turn(bool by_timer);
  void note_input(Member* cause);
  void accept_connections(ConnectionSetups setups);
  [[nodiscard]] Time next_timer() const;
  [[nodiscard]] Duration longest_pause() const;

  std::shared_ptr<scheduler::ScheduledProcess> process_;
  scheduler::WallTime origin_;  // on its clock, the world's time 0
  std::uint64_t seed_;
  Duration skew_{};
  proxy::AddressBook addresses_;
  std::map<std::uint64_t, Tracked> connections_;
  bool touched_data_ = false;
  TimerSlack slack_;
  Signal stirred_;
  bool fed_ = false;          // it has input that it has had no turn for
  Member* feeder_ = nullptr;  // whose that is, if it is one client's
  bool holds_replies_ = false;
  std::deque<std::pair<std::string, Member*>> unsent_;
};

}  // namespace lockstep::adapter
