#pragma once

#include "check/check.hpp"

namespace lockstep::inline check {

// A base of the checks that read the history through a Tracker, such as Holds. Each works alone, but side by
// side one tracker can serve them all: after `first.lead(other)`, feeding `other` does nothing, and its
// listener hears from `first`.
template <typename Tracker>
class Tracking {
 public:
  virtual ~Tracking() = default;
  virtual Tracker& tracker() = 0;
};

// The checks must then be fed in this order.
template <typename Tracker>
void share(const std::vector<Check*>& checks) {
  Tracker* first = nullptr;
  for (Check* check : checks) {
    auto* tracking = dynamic_cast<Tracking<Tracker>*>(check);
    if (tracking == nullptr) continue;
    if (first == nullptr) {
      first = &tracking->tracker();
    } else {
      first->lead(tracking->tracker());
    }
  }
}

}  // namespace lockstep::inline check
