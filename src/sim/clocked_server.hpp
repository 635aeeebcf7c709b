#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "redis/server.hpp"

namespace lockstep {

// A private server whose wall clock stands still until it is set, and which expires keys only when they are
// looked at.
class ClockedServer {
 public:
  // Proves with a short TTL that the clock is obeyed. If not, throws EnvironmentError, suggesting --mode
  // live.
  explicit ClockedServer(const std::string& program);
  ClockedServer(const ClockedServer&) = delete;
  ClockedServer& operator=(const ClockedServer&) = delete;
  ~ClockedServer();

  // One store to shared memory. The clock may be set back.
  void set_clock(std::chrono::microseconds since_epoch);
  [[nodiscard]] const redis::Server& server() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lockstep
