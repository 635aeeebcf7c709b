#include "fault/table.hpp"

namespace lockstep {

const std::vector<FaultKind>& all_faults() {
  using enum Site;
  static const std::vector<FaultKind> table = {
      {.name = "gc-pause", .sites = {between_calls, request, reply, section}, .takes_duration = true},
      {.name = "ttl-expiry", .sites = {between_calls, request, reply, section}, .picks_key = true},
      {.name = "connection-kill", .sites = {request, reply}},
      {.name = "script-flush", .sites = {between_calls, request, section}},
      {.name = "overstay",
       .sites = {section},
       .workloads = {Workload::lock, Workload::queue},
       .takes_duration = true},
      {.name = "delay", .sites = {request, reply}, .takes_duration = true},
      {.name = "client-crash", .sites = {between_calls, request, reply, section}},
      {.name = "clock-skew", .sites = {birth}, .takes_duration = true},
      {.name = "partition", .sites = {between_calls, request, reply, section}, .takes_duration = true},
      {.name = "cancel", .sites = {request, reply}, .foreground_only = true},
  };
  return table;
}

const FaultKind* find_fault(std::string_view name) {
  const auto found = std::ranges::find(all_faults(), name, &FaultKind::name);
  return found == all_faults().end() ? nullptr : &*found;
}

}  // namespace lockstep
