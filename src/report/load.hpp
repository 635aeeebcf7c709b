#pragma once

#include <optional>

#include "history/event.hpp"

namespace lockstep {

// Figures that mean something only in real time. Each is absent without samples.
struct Load {
  std::optional<double> calls_per_s;  // that got a definite answer, until the calm phase
  // Jain's index of the clients' successes per second of their lives: 1 if all fared alike, 1/n if one of n
  // got all.
  std::optional<double> fairness;
};

class LoadMeter {
 public:
  void feed(const Event& event);
  [[nodiscard]] Load load() const;

 private:
  struct Life {
    Time first = never;
    Time last = never;
    double successes = 0;
  };

  std::vector<Life> lives_;  // by client
  double answered_ = 0;
  Time calm_ = never;
};

}  // namespace lockstep
