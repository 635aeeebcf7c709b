#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include <boost/core/noncopyable.hpp>

#include "redis/managed/server.hpp"
#include "redis/protocol/resp.hpp"

namespace lockstep::sim {

// A private server whose wall clock stands still until it is set. It expires keys and hash fields when they
// are looked at, and on LOCKSTEP.EXPIRE.
class ClockedServer : boost::noncopyable {
 public:
  // Proves with a short TTL that the clock is obeyed. If not, throws EnvironmentError, suggesting --mode
  // live.
  explicit ClockedServer(const std::string& program);
  ~ClockedServer();

  // It only writes to shared memory. The clock may be set back.
  void set_clock(std::chrono::microseconds since_epoch);
  // The time to set for the next LOCKSTEP.EXPIRE. It is within a microsecond of the whole millisecond at
  // which something may expire.
  [[nodiscard]] std::optional<std::chrono::microseconds> next_expiry() const;
  // Throws EnvironmentError unless this reply to TIME shows the clock as it is set.
  void verify_time(const redis::Reply& time) const;
  [[nodiscard]] const redis::Server& server() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lockstep::sim
