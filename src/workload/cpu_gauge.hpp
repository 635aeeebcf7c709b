#pragma once

#include "runtime/core/trial_context.hpp"

namespace lockstep::inline workload {

// Asks the servers for their CPU time, beside the load, so that one that is stopped holds nothing up.
class CpuGauge {
 public:
  explicit CpuGauge(TrialContext& context) : context_(context) {}

  // Records the reading again, with the sum, once every node has answered. After a node has refused or
  // restarted it records no more.
  void complete(const Reading& reading);
  // Waits for the answers that are out, as long as a client would.
  Task<> finish();

 private:
  Task<> ask(Reading reading);
  Task<std::optional<Duration>> cpu_of(std::size_t node);

  TrialContext& context_;
  std::vector<std::string> run_ids_;  // by node
  bool spoilt_ = false;
  int asking_ = 0;
  Signal answered_;
};

}  // namespace lockstep::inline workload
