#pragma once

#include <memory>

#include "history/event.hpp"
#include "redis/resp.hpp"
#include "world/agenda.hpp"
#include "world/chooser.hpp"
#include "world/site.hpp"

namespace lockstep {

class Connection;

// A client as a fault sees it.
class Actor {
 public:
  explicit Actor(Process number) : process(number) {}
  Actor(const Actor&) = delete;
  Actor& operator=(const Actor&) = delete;
  virtual ~Actor() = default;

  virtual void crash() = 0;
  // Abandons the call in flight, and the tasks that it spawned.
  virtual void cancel() = 0;

  const Process process;
  Gate running;    // closed: none of its code runs
  Gate reachable;  // closed: nothing travels between it and the server
  Duration clock_offset{};
  bool dead = false;
};

// A moment at which a fault can strike.
struct Point {
  Site site{};
  Label label;
  Actor& actor;
  std::shared_ptr<Gate> passage;  // what is under way here waits while this is closed
  const Call* call = nullptr;     // in a critical section, the call that opened it

  // At a request or a reply:
  const redis::Command* command = nullptr;
  std::shared_ptr<Connection> connection;
  bool background = false;
};

}  // namespace lockstep
