// Module faults: one file for each kind of fault, and the Injector, which asks the chooser at each point. A
// fault records its start before it has any effect, and tells checks what it may do through its FaultEffects.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "history/event.hpp"
#include "redis/managed/layout.hpp"
#include "runtime/core/spot.hpp"

namespace lockstep::inline runtime {
template <typename Value>
class Task;
}

namespace lockstep::inline faults {

class Injection;

struct FaultKind {
  std::string_view name;
  std::string_view summary;
  std::vector<Site> sites;
  FaultEffects effects;
  bool takes_duration = false;   // a scenario may fix how long it lasts
  bool picks_key = false;        // a selector's `key` chooses its victim, not the commands to inject it at
  bool foreground_only = false;  // it is never injected at a background task's commands
  bool felt_by_others = false;   // by the other users of a server that is not ours
  bool needs_own_server = false;
  bool takes_nodes = false;
  bool needs_idempotence = false;           // sound code survives it only in a call that may come twice
  std::vector<redis::Topology> topologies;  // empty: all
  bool live_only = false;
  std::vector<std::string_view> ways;  // what a selector's `how` may name; the first is the default
  int variants = 1;                    // the ways to inject it that the chooser picks from
  bool last_variant_is_long = false;   // so long that `live` uses it only once at each point
  bool on_servers = false;             // it holds the servers, so the point at which it starts matters little
  // The client's traffic waits at the point until this returns.
  Task<void> (*inject)(Injection) = nullptr;

  [[nodiscard]] bool needs_service() const { return sites == std::vector{Site::http}; }
  [[nodiscard]] bool applies_to(const Schema& schema) const {
    return schema.has_sections || sites != std::vector{Site::section};
  }
};

const std::vector<FaultKind>& all_faults();
const FaultKind* find_fault(std::string_view name);

// A fault as a scenario asks for it. The optional fields are its selector: all of them must match.
struct FaultSpec {
  const FaultKind* kind = nullptr;
  bool by_name = false;  // listed in the scenario itself, not through a profile, so it must be injected
  std::optional<Site> at;
  std::optional<std::string> command;  // in capitals; EVAL and EVALSHA match each other
  std::optional<std::string> key;      // a glob, matched against the command's arguments
  std::optional<int> client;           // from 1; a crashed client's replacement matches too
  std::optional<int> nth;              // always at this match of a trial, from 1, and at no other
  std::optional<double> chance;        // at each match; absent: the search decides
  std::optional<Duration> duration;    // for clock-skew, the offset, which may be negative
  std::optional<Duration> max_ttl;     // for ttl-expiry: it spares what has longer to live
  std::optional<std::string> how;
  std::vector<int> nodes;  // its victims, from 1; empty: the fault chooses
};

}  // namespace lockstep::inline faults
