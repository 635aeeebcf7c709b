#pragma once

#include <map>

#include "os/descriptor.hpp"
#include "runtime/core/world.hpp"

namespace lockstep::sim {

// The descriptors that the simulation watches. Nothing waits for them: their other ends change only while
// lockstep lets a process run.
class Watches {
 public:
  std::unique_ptr<Watch> add(int descriptor, Signal& ready);
  // Tells those that have changed, the oldest first, since the kernel's order would not repeat.
  void look();

 private:
  class Entry;

  Descriptor epoll_;
  std::map<std::uint64_t, Signal*> signals_;
  std::uint64_t added_ = 0;
};

}  // namespace lockstep::sim
