#pragma once

#include "runtime/core/trial_context.hpp"
#include "trial/command_run.hpp"

namespace lockstep::inline trial {

// Lets the commands of [verify] reach the trial's Redis, through a port of 127.0.0.1 that needs no password.
// No fault hits their traffic, and the history does not have it.
class RedisAccess : boost::noncopyable {
 public:
  virtual ~RedisAccess() = default;

  // Of the first node, or of the primary.
  [[nodiscard]] virtual std::string port() = 0;
  // Serves the command until it is done. In `sim` that takes no virtual time.
  virtual Task<> serve_until_done(CommandRun* run) = 0;
};

// It listens only once it is asked for its port.
std::unique_ptr<RedisAccess> make_redis_access(TrialContext& context);

}  // namespace lockstep::inline trial
