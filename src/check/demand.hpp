#pragma once

#include <memory>

#include "history/event.hpp"

namespace lockstep {

// Tells whether a trial asked for more than there was: without that, a pass proves nothing. Probes do not
// count.
class Demand {
 public:
  // The rules outlive it.
  explicit Demand(const Rules& rules);
  Demand(const Demand&) = delete;
  Demand& operator=(const Demand&) = delete;
  ~Demand();

  void feed(const Event& event);
  [[nodiscard]] bool exceeded() const;

  // Why a run in which it never did is inconclusive, and which settings would mend that.
  static std::string shortfall(Workload workload);

 private:
  struct State;
  std::unique_ptr<State> state_;  // dropped once demand has exceeded supply
};

}  // namespace lockstep
