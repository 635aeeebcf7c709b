#pragma once

#include <boost/core/noncopyable.hpp>

#include "history/event.hpp"
#include "runtime/core/task.hpp"

namespace lockstep::inline workload {

// The commands of [verify], as the loop of one trial sees them. Nothing is in flight while they run.
class Verifier : boost::noncopyable {
 public:
  virtual ~Verifier() = default;

  // Before the trial's first call, and before each restock.
  virtual Task<> begin_round() = 0;
  // False if this round's calls can wait to be verified with those of a later one.
  [[nodiscard]] virtual bool due() const = 0;
  // Records a call of `verify`.
  virtual Task<> verify(CallId id) = 0;
};

}  // namespace lockstep::inline workload
