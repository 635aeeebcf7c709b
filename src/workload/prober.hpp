#pragma once

#include "workload/driver.hpp"

namespace lockstep::inline workload {

// Tries a few keys, one call at a time, while no fault is running and no contender is at work.
class Prober {
 public:
  Prober(ClientPool& pool, Driver& driver) : pool_(pool), driver_(driver) {}

  // Faults left this key in doubt, so it is among the first to be tried.
  void suspect(Key key);
  // Between two stretches of a live run, or two rounds. False if no client could probe.
  Task<bool> probe_midway();
  // After the load: probes, lets the driver conclude, and has the result verified.
  Task<> probe_at_end();

 private:
  void add_first_keys();
  // The client that has lived longest, if it can take calls.
  Task<Client*> survivor();
  Task<> probe_all(Client* client, bool first, bool last);

  ClientPool& pool_;
  Driver& driver_;
  TrialContext& context_ = pool_.context;
  std::vector<Key> keys_;
  bool unserved_ = false;
};

}  // namespace lockstep::inline workload
