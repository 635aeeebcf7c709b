#pragma once

#include "faults/table.hpp"

// The list of faults, in the order in which `lockstep list` shows them. Each is defined in the file of its
// name, and the build makes a row of all_faults() of each line.
namespace lockstep::inline faults {

FaultKind gc_pause();
FaultKind ttl_expiry();
FaultKind connection_kill();
FaultKind script_flush();
FaultKind overstay();
FaultKind delay();
FaultKind client_crash();
FaultKind clock_skew();
FaultKind partition();
FaultKind cancel();
FaultKind server_pause();
FaultKind server_restart();
FaultKind busy_script();
FaultKind out_of_memory();
FaultKind failover();
FaultKind reshard();
FaultKind lost_response();
FaultKind duplicate_request();

}  // namespace lockstep::inline faults
