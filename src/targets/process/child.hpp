#pragma once

#include "os/line_pipes.hpp"
#include "os/process_tree.hpp"
#include "runtime/core/world.hpp"
#include "targets/process/brief.hpp"

namespace lockstep::adapter {

// An adapter's process in real time, with a clock that can be set. Nothing here blocks for long.
class Child {
 public:
  Child(World& world, const InitOptions& init_options);

  // Learns anew which processes belong to it.
  void survey() { tree = ProcessTree(process->pid()); }
  [[nodiscard]] bool obeys_clock() const;
  void set_clock(Duration offset) const;
  // The process is gone soon after.
  void kill();

 private:
  Descriptor clock_;

 public:
  LinePipes pipes;
  std::unique_ptr<GuardedProcess> process;
  ProcessTree tree;
  Signal activity;  // it may have printed, read or ended

 private:
  std::vector<std::unique_ptr<Watch>> watches_;
};

}  // namespace lockstep::adapter
