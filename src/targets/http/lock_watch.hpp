#pragma once

#include <map>

#include "runtime/proxy/background_tasks.hpp"

namespace lockstep::service {

// Learns how long a service's own locks last, so that pauses can outlast them and probes wait them out. A key
// counts as a lock if it has a TTL, and the service deletes it before that runs out.
class LockWatch {
 public:
  // It looks at the keys of the first few commands, and keeps the trial's `own_lock` up to date.
  void observe(const Exchange& exchange, proxy::BackgroundTasks& background);
  [[nodiscard]] Duration longest() const { return longest_; }

 private:
  struct Lease {
    Duration length;
    Time end;
  };

  Task<> look_at(std::string key, int node, TrialContext* context);

  int commands_ = 0;
  std::map<std::string, Lease> leases_;
  Duration longest_{};
};

}  // namespace lockstep::service
