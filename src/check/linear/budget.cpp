#include "check/linear/budget.hpp"

#include <cstdio>

#include <fmt/format.h>
#include <unistd.h>

#include "os/interrupt.hpp"

namespace lockstep::inline check::linear {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

// 0 where there is no /proc.
std::int64_t resident_bytes() {
  std::FILE* file = std::fopen("/proc/self/statm", "re");
  if (file == nullptr) return 0;
  long pages = 0;
  if (std::fscanf(file, "%*d %ld", &pages) != 1) pages = 0;
  static_cast<void>(std::fclose(file));
  return pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

Budget::Budget(Limits limits) : limits_(limits), resident_before_(resident_bytes()) {}

void Budget::make_room(std::size_t bytes) const {
  if (bytes >= mebibyte) check_memory(bytes);
}

void Budget::restart_clock(Duration limit) {
  limits_.time = limit;
  began_ = Clock::now();
}

void Budget::check() {
  unchecked_ = 0;
  stop_if_interrupted();
  if (Clock::now() - began_ > limits_.time)
    throw OutOfBudget(fmt::format("the time limit of {} ran out", show_duration(limits_.time)));
  check_memory(0);
}

void Budget::check_memory(std::size_t wanted) const {
  if (resident_bytes() - resident_before_ + static_cast<std::int64_t>(wanted) > limits_.memory_mib * mebibyte)
    throw OutOfBudget(fmt::format("the memory limit of {} MiB ran out", limits_.memory_mib));
}

}  // namespace lockstep::inline check::linear
