#include "fault/table.hpp"

#include "fault/strike.hpp"

namespace lockstep {

const std::vector<FaultKind>& all_faults() {
  static const std::vector<FaultKind> table = {
      faults::gc_pause(),    faults::ttl_expiry(),    faults::connection_kill(), faults::script_flush(),
      faults::overstay(),    faults::delay(),         faults::client_crash(),    faults::clock_skew(),
      faults::partition(),   faults::cancel(),        faults::server_pause(),    faults::server_restart(),
      faults::busy_script(), faults::out_of_memory(), faults::failover(),        faults::reshard(),
  };
  return table;
}

const FaultKind* find_fault(std::string_view name) {
  const auto found = std::ranges::find(all_faults(), name, &FaultKind::name);
  return found == all_faults().end() ? nullptr : &*found;
}

}  // namespace lockstep
