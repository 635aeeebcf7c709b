#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <boost/core/noncopyable.hpp>

#include "base/errors.hpp"
#include "base/time.hpp"
#include "runtime/core/chooser.hpp"
#include "runtime/core/server_connection.hpp"
#include "runtime/core/task.hpp"

namespace lockstep::redis {
class Deployment;
}

namespace lockstep::inline runtime {

class Fleet;

// No trial of `sim` begins earlier. It is 2024-01-01, at midnight, so that by default one begins where a
// window of any round length does.
inline constexpr std::int64_t first_epoch_ms = 1'704'067'200'000;

struct StallSpan {
  Time since;
  Time until;
};

// For as long as it lives, a signal is told when a descriptor may have become readable, writable or closed.
// It is told of changes only, so read or write until the call would block, and only then wait.
class Watch : boost::noncopyable {
 public:
  virtual ~Watch() = default;
};

// Real servers and the time that they live in: virtual in `sim`, real in `live`.
class World : boost::noncopyable {
 public:
  virtual ~World() = default;

  // Empties the server and sets the time to 0.
  virtual void begin_trial(Chooser& chooser, Duration time_scale) = 0;
  // Resumes coroutines as they fall due, until `done`. Throws Interrupted when an interrupt is overdue.
  virtual void run(const bool& done) = 0;

  [[nodiscard]] virtual Time now() const = 0;
  // The server's clock at time 0.
  [[nodiscard]] virtual std::int64_t epoch_ms() const = 0;
  // How long a request or a reply travels; 0 where real sockets see to that.
  [[nodiscard]] virtual Duration hop() const = 0;
  [[nodiscard]] bool simulated() const { return hop() > Duration::zero(); }
  // When the machine has held the harness or the server up, in order. Each stall is told once.
  virtual std::vector<StallSpan> take_stalls(Time now) = 0;

  // For how long, since time 0, the harness has had work to do; 0 in `sim`.
  [[nodiscard]] virtual Duration busy_time() const { return {}; }

  virtual Fleet& fleet() = 0;
  // The connection notifies `changed` of every reply, message and breakage. Nodes count from 0, and the
  // sentinels follow them.
  virtual std::unique_ptr<ServerConnection> connect(Signal& changed, int node,
                                                    ServerConnection::User user) = 0;
  // A command of the harness's own, which no fault touches.
  virtual Task<redis::Reply> control(redis::Command command, int node) = 0;

  // `never` if the key has none. Nothing if there is no such key, and in `live`, where asking takes time.
  virtual std::optional<Duration> ttl_of(const std::string& /*key*/, int /*node*/) { return std::nullopt; }

  // Null in `sim`.
  virtual redis::Deployment* deployment() { return nullptr; }
  // A watch must end before its descriptor is closed.
  virtual std::unique_ptr<Watch> watch(int descriptor, Signal& ready) = 0;
  // `sim` looks at the watched descriptors only when it is told that another process has run.
  virtual void look_at_descriptors() {}

  Scheduler scheduler;
};

inline InputError endless_server_script() {
  return InputError(
      "a server script was still running after several seconds; look for an endless loop in it");
}

// How long the machine may hold up the harness, a server or an adapter before that is recorded as a stall.
constexpr Duration longest_delay(Duration time_scale) {
  return std::max<Duration>(time_scale / 8, std::chrono::milliseconds(2));
}

}  // namespace lockstep::inline runtime
