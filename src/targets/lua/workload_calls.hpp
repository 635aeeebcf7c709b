#pragma once

#include <vector>

#include "history/event.hpp"

namespace lockstep {

// The functions that a recipe or an adapter has for a workload, beside `setup` and `verify`.
struct WorkloadCalls {
  std::vector<Op> required;
  std::vector<Op> optional;
  std::vector<Op> of_harness;  // optional too, and never called by a client
};

inline WorkloadCalls calls_of(Workload workload) {
  using enum Op;
  switch (workload) {
    case Workload::lock:
      return {{acquire, release}, {extend}, {}};
    case Workload::stock:
      return {{deduct}, {refund, transfer}, {fill, read}};
    case Workload::limiter:
      return {{allow}, {}, {}};
    case Workload::cas_register:
      return {{read, write, cas}, {}, {}};
    case Workload::queue:
      break;
  }
  return {{put, claim, finish}, {sweep}, {}};
}

}  // namespace lockstep
