#pragma once

#include <unordered_map>
#include <unordered_set>

#include "history/event.hpp"

namespace lockstep::inline history {

// Holds a trial that comes from a file to what checks take for granted, so that a damaged or foreign history
// gets an error instead of a verdict. Throws BadLine.
class Coherence {
 public:
  explicit Coherence(const Rules& rules);

  void admit(const Event& event);

 private:
  struct OpenCall {
    Call call;
    Process process{};
    Time started{};
  };

  void admit(const Event& event, const Invoke& invoke);
  void admit(const Event& event, const Complete& complete);

  Time now_{};
  std::optional<CallId> last_call_;
  std::unordered_map<CallId, OpenCall> calls_;
  std::unordered_set<FaultId> faults_;
  std::optional<Process> without_subject_;
};

}  // namespace lockstep::inline history
