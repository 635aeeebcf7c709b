#pragma once

#include <memory>

#include "base/errors.hpp"
#include "redis/server.hpp"
#include "world/chooser.hpp"
#include "world/link.hpp"
#include "world/task.hpp"

namespace lockstep {

// A real server and the time that it lives in: virtual in `sim`, real in `live`.
class World {
 public:
  World() = default;
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  virtual ~World() = default;

  // Empties the server and sets the time to 0. `span` is the workload's time scale.
  virtual void begin_trial(Chooser& chooser, Duration span) = 0;
  // Resumes coroutines as they fall due, until `done`.
  virtual void run(const bool& done) = 0;

  [[nodiscard]] virtual Time now() const = 0;
  // The server's clock at time 0.
  [[nodiscard]] virtual std::int64_t epoch_ms() const = 0;
  // How long a request or a reply travels; 0 where real sockets see to that.
  [[nodiscard]] virtual Duration hop() const = 0;
  [[nodiscard]] bool simulated() const { return hop() > Duration::zero(); }
  // Since when the machine has held the harness or the server up, if it has. Each stall is told once.
  virtual std::optional<Time> take_stall() = 0;

  // The link notifies `changed` of every reply, message and breakage.
  virtual std::unique_ptr<Link> connect(Signal& changed) = 0;
  // A command of the harness's own, which no fault touches.
  virtual Task<redis::Reply> control(redis::Command command) = 0;
  [[nodiscard]] virtual const redis::Server& server() const = 0;

  Agenda agenda;
};

inline InputError endless_server_script() {
  return InputError(
      "a server script was still running after several seconds; look for an endless loop in it");
}

}  // namespace lockstep
