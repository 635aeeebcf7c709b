#pragma once

#include "adapter/brief.hpp"
#include "adapter/family.hpp"
#include "redis/guarded_process.hpp"
#include "world/world.hpp"

namespace lockstep::adapter {

// An adapter's process: lines in, lines out, and a clock that can be set. Nothing here blocks for long.
class Child {
 public:
  Child(World& world, const Brief& brief);

  void send(std::string_view line);
  // Moves bytes both ways; false if there was nothing to read.
  bool pump();
  // The next line that `pump` has read, until the next `pump`. Throws BadMessage for an endless one.
  std::optional<std::string_view> next_line();
  [[nodiscard]] bool closed_its_output() const { return closed_; }

  // Learns anew which processes belong to it.
  void survey() { family = Family(process.pid()); }
  [[nodiscard]] bool obeys_clock() const;
  void set_clock(Duration offset) const;
  // The process is gone soon after.
  void kill();

 private:
  struct Pipe {
    Pipe();
    redis::Descriptor out;
    redis::Descriptor in;
  };

  Pipe input_;
  Pipe output_;
  redis::Descriptor clock_;

 public:
  redis::GuardedProcess process;
  Family family;
  Signal stirred;  // it may have printed, read or ended

 private:
  std::vector<std::unique_ptr<Watch>> watches_;
  std::string unsent_;
  std::string unread_;
  std::size_t line_start_ = 0;
  bool closed_ = false;
};

}  // namespace lockstep::adapter
