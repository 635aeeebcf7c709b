#pragma once

#include "check/id_map.hpp"
#include "history/event.hpp"

namespace lockstep::inline check {

// Tells whether a client's calls were left alone. Slow work and a wrong clock disturb no call, so they do not
// count. A stall of the machine does.
class FaultHits {
 public:
  void feed(const Event& event);

  // Whether a fault has been on some key or on the servers at any time from `since` on.
  [[nodiscard]] bool on_servers(Time since) const { return servers_.reaches(since); }
  // The same, or on this client.
  bool on_client(Process process, Time since);
  // Like on_client(), but without faults on other keys, and those that missed.
  bool on_call(Process process, Key key, Time since);
  // Whether any client's clock has been set wrong.
  [[nodiscard]] bool skewed() const { return skewed_; }

 private:
  struct Hits {
    int lasting = 0;
    Time last_end = -never;

    [[nodiscard]] bool reaches(Time since) const { return lasting > 0 || last_end >= since; }
  };

  Hits* hits_on(Process process) { return process == Process::harness ? &servers_ : clients_.find(process); }

  Hits servers_;
  Hits all_keys_;
  IdMap<Key, Hits> keys_;
  IdMap<FaultId, std::vector<Key>> victims_;  // of the lasting faults that are on no client
  IdMap<Process, Hits> clients_;
  IdMap<FaultId, Process> lasting_;
  bool skewed_ = false;
};

}  // namespace lockstep::inline check
