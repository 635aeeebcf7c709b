#include "os/cpu.hpp"

#include <algorithm>
#include <vector>

namespace lockstep::inline os {
namespace {

// Read once, before any pin narrows what a new thread inherits.
const std::vector<int>& cpus() {
  static const std::vector<int> usable = [] {
    std::vector<int> found;
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &allowed)) found.push_back(cpu);
    }
    // So that several small runs at once do not all crowd onto the first.
    std::ranges::rotate(found, std::ranges::find(found, sched_getcpu()));
    return found;
  }();
  return usable;
}

}  // namespace

int usable_cpus() { return std::max(1, static_cast<int>(cpus().size())); }

// Only speed depends on it, so a refusal is ignored.
CpuPin::CpuPin(int index) {
  sched_getaffinity(0, sizeof before_, &before_);
  if (cpus().empty()) return;
  cpu_set_t one{};
  CPU_SET(cpus()[static_cast<std::size_t>(index) % cpus().size()], &one);
  sched_setaffinity(0, sizeof one, &one);
}

CpuPin::~CpuPin() { sched_setaffinity(0, sizeof before_, &before_); }

}  // namespace lockstep::inline os
