#pragma once

#include <map>
#include <set>

#include "runtime/proxy/background_tasks.hpp"

namespace lockstep::service {

// Learns how long a service's own locks last, so that pauses can outlast them and probes wait them out. A key
// counts as a lock if it has a TTL, and the service deletes it before that runs out.
class LockWatch {
 public:
  // It looks at the keys of the first few commands, and keeps the trial's `own_lock` up to date.
  void observe(const Exchange& exchange, proxy::BackgroundTasks& background);
  [[nodiscard]] Duration longest() const { return longest_; }
  // Whether it differs from one only in its numbers.
  [[nodiscard]] bool is_lock(std::string_view key) const;

  bool longest_cut_short = false;  // a pause has made such a lock expire

 private:
  struct Lease {
    Duration length;
    Time end;
  };

  Task<> look_at(std::string key, int node, TrialContext* context);

  int commands_ = 0;
  std::map<std::string, Lease> leases_;
  std::set<std::string> patterns_;
  Duration longest_{};
};

}  // namespace lockstep::service
