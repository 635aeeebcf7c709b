#pragma once

#include <unordered_map>

#include "verdict/load.hpp"

// What LoadMeter is made of.
namespace lockstep::inline verdict::metering {

// The clients: how each has fared, and what its call in flight has sent.
class ClientMeter {
 public:
  struct Client {
    Time first{};
    Time waiting_since = never;  // for a success
    std::int64_t successes = 0;
    std::int64_t held_token = -1;
    std::int64_t subject_in_doubt = 0;  // of its last call, if that ended unknown
    std::optional<Op> calling;
    CallId call{};
    std::size_t first_command = 0;  // of that call, as hashes
    std::size_t last_command = 0;
    bool crashed = false;
  };

  Client& enter(Process process, Time now);
  // Null if it has made no call, or is gone.
  Client* find(Process process);
  // Forgets a crashed client, but for its part in the figures.
  void retire(Process process, Time now);
  void end_wait(Client& client, Time now);
  [[nodiscard]] std::size_t size() const { return living_.size(); }

  // Forgets what they did before.
  void begin(Time now);
  // Once, where the load ends.
  void end(Time now);
  void describe(Load& load) const;

 private:
  // Each client weighs as much as it lived, so that one that crashed early does not count as starved.
  struct JainSums {
    std::int64_t clients = 0;
    double successes = 0;
    double lived = 0;
    double squares = 0;
  };

  void sum_up(Client& client, Time now);

  std::unordered_map<Process, Client> living_;
  std::pair<Process, Client*> last_found_;  // a client's events come in runs
  Time begin_{};
  bool ended_ = false;
  JainSums sums_;
  std::optional<Duration> longest_wait_;
};

// How long a lock stays free while somebody waits for it.
class HandOvers {
 public:
  void asked(const Call& acquire);
  void answered(const Complete& acquire, Time now);
  void released(const Call& release, Time now);

  Latency delays;

 private:
  struct Lock {
    int waiters = 0;
    Time freed = never;
  };

  Lock& lock_of(Key key);

  std::vector<Lock> locks_;
};

class Recoveries {
 public:
  void started(const FaultStart& start);
  void ended(const FaultEnd& end, Time now);
  void succeeded(Time now) {
    if (!awaited_.empty()) settle(now, true);
  }

  void begin();
  void end(Time now) { settle(now, false); }
  void describe(Load& load) const;

 private:
  struct Kind {
    Recovery recovery;
    Latency times;
  };

  void settle(Time now, bool recovered);

  std::map<FaultId, std::string> ongoing_;
  std::vector<std::pair<std::string, Time>> awaited_;
  std::map<std::string, Kind> kinds_;
};

struct Counts {
  std::int64_t answered = 0;
  std::int64_t ok = 0;
  std::int64_t commands = 0;
  std::int64_t retries = 0;
};

// What happened between two readings.
struct Stretch {
  Time from{};
  Time to = never;
  boost::container::small_vector<std::pair<Op, Counts>, 4> by_op;
  std::int64_t successes = 0;
  std::int64_t commands = 0;
  Duration restocking{};
  Duration harness_busy{};

  // In an open loop:
  std::int64_t offered = 0;
  std::int64_t iterations = 0;
  Latency latency;      // of the iterations that were planned in it
  Duration queueing{};  // of all clients, for replies, beyond what a round trip takes
};

// Above this share of its time, the harness's event loop is taken to have limited the load.
inline constexpr double saturated = 0.9;

Pace pace_of(const Stretch& stretch, std::optional<double> server_busy, std::size_t clients);

}  // namespace lockstep::inline verdict::metering
