#pragma once

#include "check/id_map.hpp"
#include "history/event.hpp"

namespace lockstep::inline workloads::lock {

// Tells since when nothing has disturbed an election. A fault on any client counts, since a candidate that it
// hits may have won without knowing.
class Calm {
 public:
  // With `in_the_way` false, a fault that starts here disturbs only as it starts and as it ends.
  void feed(const Event& event, bool in_the_way = true) {
    if (const auto* start = event.as<FaultStart>()) {
      if (start->effects.spares_calls || faults_.find(start->id) != nullptr) return;
      faults_.emplace(start->id, in_the_way);
      lasting_ += in_the_way ? 1 : 0;
      disturb(event.time);
    } else if (const auto* end = event.as<FaultEnd>()) {
      const std::optional<bool> counted = faults_.take(end->id);
      if (!counted) return;
      lasting_ -= *counted ? 1 : 0;
      disturb(event.time);
    } else if (event.as<Stall>() != nullptr || event.as<Crashed>() != nullptr) {
      disturb(event.time);
    }
  }

  void disturb(Time now) { since_ = now; }
  [[nodiscard]] Time since(Time now) const { return lasting_ > 0 ? now : since_; }

 private:
  IdMap<FaultId, bool> faults_;
  int lasting_ = 0;
  Time since_{};
};

}  // namespace lockstep::inline workloads::lock
