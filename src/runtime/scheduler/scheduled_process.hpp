// Module runtime/scheduler: a process on the virtual clock. It runs one step at a time, each until all its
// threads wait. So what it does depends on nothing but its inputs and the times that it is told.
#pragma once

#include <memory>

#include <boost/core/noncopyable.hpp>

#include "base/errors.hpp"
#include "os/guarded_process.hpp"
#include "os/line_pipes.hpp"
#include "runtime/scheduler/control_socket.hpp"

namespace lockstep::scheduler {

// The process does what only real time allows. The text completes "it".
class Unschedulable : public InputError {
 public:
  using InputError::InputError;
};

// Since the epoch.
using WallTime = Duration;

class ScheduledProcess : boost::noncopyable {
 public:
  struct Launch {
    std::string command;  // for a shell
    std::filesystem::path folder;
    int identity = 0;  // no two processes of a trial have the same
    WallTime start{};
    std::uint64_t seed = 0;  // of its first random numbers, with the identity
    std::vector<std::string> environment;
    std::filesystem::path service_folder;  // where a service may keep files; empty for an adapter
  };
  struct Step {
    WallTime now{};
    Duration skew{};
    std::uint64_t seed = 0;  // of its random numbers from now on, unless 0
    bool starting = false;   // it may work for longer before it counts as spinning
  };
  struct Opened {
    int node = 0;
    std::uint64_t serial = 0;  // a fork's connections have the snapshot's
    Descriptor socket;
  };

  // These three return when it is idle or has ended. They throw Unschedulable, and Interrupted.
  explicit ScheduledProcess(const Launch& launch);
  // From any thread. The snapshot must outlive it, and never run again.
  static std::unique_ptr<ScheduledProcess> fork_of(const ScheduledProcess& snapshot);
  void run(const Step& step);

  ~ScheduledProcess();

  [[nodiscard]] WallTime next_timer() const { return next_timer_; }
  // The connections that it has opened since the last time.
  std::vector<Opened> take_connections() { return std::exchange(opened_, {}); }
  // "exited with status 1", if it has ended by itself.
  [[nodiscard]] const std::optional<std::string>& ending() const { return ending_; }
  [[nodiscard]] std::vector<std::string> end_of_log() const { return last_lines(log_); }
  [[nodiscard]] bool can_fork() const { return can_fork_; }
  // As in "node v20.20.2".
  [[nodiscard]] std::string runtime() const;
  void kill();
  // Once it is killed: returns when it has let go of its files and their locks.
  void await_end() const;
  // To a service. No descriptor if it does not listen.
  [[nodiscard]] Descriptor connect() const;

  LinePipes pipes;

 private:
  ScheduledProcess() = default;
  void await_attaching(const ControlListener& listener, bool service);
  void await_idle(bool starting);
  bool take(ControlSocket::Received received);

  std::unique_ptr<GuardedProcess> guarded_;  // null for a fork, which its snapshot's reaper covers
  ControlSocket control_;
  Descriptor log_;
  std::vector<Descriptor> listeners_;  // the far ends of a service's, as for IPv4 and IPv6
  Descriptor handle_;                  // a pidfd
  int pid_ = 0;
  bool can_fork_ = false;
  bool in_step_ = true;
  std::string runtime_;
  WallTime next_timer_ = never;
  std::vector<Opened> opened_;
  std::optional<int> status_;
  std::optional<std::string> ending_;
};

}  // namespace lockstep::scheduler
