#pragma once

#include <optional>
#include <span>
#include <string>

#include "os/descriptor.hpp"
#include "runtime/scheduler/protocol.h"

namespace lockstep::scheduler {

// lockstep's end of the protocol with one process.
class ControlSocket {
 public:
  struct Received {
    SchedulerMessage message{};  // its kind is 0 once the process has gone
    Descriptor attachment;
  };

  ControlSocket() = default;
  explicit ControlSocket(Descriptor socket);
  // Gives the other end too.
  static ControlSocket paired_with(Descriptor& far_end);

  // From any thread. A process that has gone shows in `receive`.
  void send(const SchedulerMessage& message, std::span<const int> attachments = {}) const;
  // Nothing if the process has been silent for a `nap`.
  [[nodiscard]] std::optional<Received> receive() const;
  // The process ends when it next waits to be run.
  void hang_up() const;

  static constexpr int nap_ms = 100;

 private:
  Descriptor socket_;
};

// With one byte, over a stream. False if that is closed or full.
bool send_descriptor(const Descriptor& socket, const Descriptor& attachment);

// Where a process that is being started attaches.
class ControlListener {
 public:
  ControlListener();

  [[nodiscard]] const std::string& name() const { return name_; }
  // A process of this account that attaches within that time, with its pid.
  [[nodiscard]] std::optional<std::pair<ControlSocket, int>> accept(int milliseconds) const;

 private:
  std::string name_;
  Descriptor socket_;
};

}  // namespace lockstep::scheduler
