#pragma once

#include <map>
#include <memory>

#include <boost/core/noncopyable.hpp>

#include "history/event.hpp"
#include "redis/protocol/resp.hpp"
#include "runtime/core/chooser.hpp"
#include "runtime/core/scheduler.hpp"
#include "runtime/core/spot.hpp"

namespace lockstep::inline runtime {

// A connection as a fault sees it.
class Connection : boost::noncopyable {
 public:
  virtual ~Connection() = default;

  // The network drops the connection, and whatever is on its way.
  virtual void cut() = 0;
  // Of an HTTP request: the network delivers it twice.
  virtual void duplicate() {}
};

// A client as a fault sees it.
class Actor : boost::noncopyable {
 public:
  explicit Actor(Process number) : process(number) {}
  virtual ~Actor() = default;

  virtual void crash() = 0;
  // Abandons the call in flight, and the tasks that it spawned.
  virtual void cancel() = 0;
  // Around a time for which `running` is closed, for a client whose code runs in another process.
  virtual void suspend() {}
  virtual void resume() {}
  // While it is suspended: makes the locks that its process holds expire now, and returns their keys.
  virtual std::vector<std::string> expire_locks() { return {}; }
  // False if its clock cannot be set, or can no longer be.
  virtual bool skew(Duration offset) {
    clock_offset = offset;
    return true;
  }

  // Whether it replaces a broken connection by itself, in its own time.
  [[nodiscard]] virtual bool reconnects() const { return false; }
  // Closed: nothing travels between it and that node.
  virtual Gate& way_to(int node) { return ways_[node]; }
  // The other clients in its process, which share its connections, its clock and its crash.
  [[nodiscard]] virtual std::vector<Process> process_peers() const { return {}; }

  const Process process;
  Gate running;  // closed: none of its code runs
  Duration clock_offset{};
  bool dead = false;
  // Once it has set this, an actor may be freed. Whoever can refer to it after its crash has a KeepAlive.
  bool disposable = false;
  using KeepAlive = std::shared_ptr<const void>;
  const KeepAlive keep_alive = std::make_shared<char>();

 private:
  std::map<int, Gate> ways_;
};

// Commands that differ only in their keys' numbers, as in "SET idem:*". A service sends many in one call, and
// the calls of its clients overlap, so a command's place in its call says little.
struct CommandPattern {
  int number = 0;  // from 1, in the order in which they first came; 0: none
  std::string_view text;
};

// A moment at which a fault can be injected.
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
  int node = 0;
  bool declined = false;  // at a reply: it is nil, 0 or an error, as when a command changed nothing
  bool polls = false;     // its call has sent this command several times already
  CommandPattern pattern;

  bool idempotent = false;  // before an HTTP request: the service promises that it is
};

inline Spot spot_of(const Point& point) {
  Spot spot{.site = point.site,
            .op = point.call == nullptr ? Op::setup : point.call->op,
            .declined = point.declined};
  if (point.pattern.number != 0) {
    spot.command = point.pattern.number;
    spot.pattern = point.pattern.text;
  } else if (point.command != nullptr) {
    spot.command =
        point.background ? Spot::background : std::min(1 + (point.label.point / 2), Spot::last_command);
  }
  return spot;
}

inline bool declines(const redis::Reply& reply) {
  using Type = redis::Reply::Type;
  return reply.type == Type::nil || reply.is_error() || (reply.type == Type::integer && reply.integer == 0);
}

}  // namespace lockstep::inline runtime
