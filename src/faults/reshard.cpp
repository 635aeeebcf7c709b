#include <fmt/format.h>

#include "faults/outage.hpp"
#include "os/port.hpp"
#include "redis/transport/slots.hpp"

namespace lockstep::inline faults {
namespace {

struct Move {
  std::string slot;
  int source = 0;
  int target = 0;
};

// False if no key was left.
Task<bool> migrate(Outage* outage, const Move* move, int most_keys) {
  const redis::Reply keys = co_await outage->demand(move->source, "CLUSTER", "GETKEYSINSLOT", move->slot,
                                                    std::to_string(most_keys));
  if (keys.elements.empty()) co_return false;
  redis::Command command = words("MIGRATE", loopback, outage->fleet.port_of(move->target), "", "0", "60000",
                                 "REPLACE", "AUTH", outage->fleet.password(), "KEYS");
  for (const redis::Reply& key : keys.elements) command.push_back(key.text);
  co_await outage->fleet.demand(command, move->source);
  co_return true;
}

Task<> move_slot(Outage* outage) {
  constexpr int keys_at_once = 100;
  Fleet& fleet = outage->fleet;
  const int slot = redis::key_slot(outage->key());
  const std::vector<int> primaries = fleet.primaries();
  Move move{std::to_string(slot), fleet.owner_of(slot), primaries.front()};
  if (const auto next = std::ranges::upper_bound(primaries, move.source); next != primaries.end())
    move.target = *next;
  const Duration length = outage->injection.length();
  const redis::Reply source = co_await outage->demand(move.source, "CLUSTER", "MYID");
  const redis::Reply target = co_await outage->demand(move.target, "CLUSTER", "MYID");

  outage->begin(fmt::format("slot {} moves from {} to {} in {}", slot, fleet.name(move.source),
                            fleet.name(move.target), show_duration(length)));
  co_await outage->demand(move.target, "CLUSTER", "SETSLOT", move.slot, "IMPORTING", source.text);
  co_await outage->demand(move.source, "CLUSTER", "SETSLOT", move.slot, "MIGRATING", target.text);
  co_await outage->last(length / 2);
  // The hard part for clients is a slot with keys on both sides.
  co_await migrate(outage, &move, 1);
  co_await outage->last(length / 2);
  for (bool more = true; more;) more = co_await migrate(outage, &move, keys_at_once);
  co_await outage->demand(move.target, "CLUSTER", "SETSLOT", move.slot, "NODE", target.text);
  co_await outage->demand(move.source, "CLUSTER", "SETSLOT", move.slot, "NODE", target.text);
}

}  // namespace

FaultKind reshard() {
  return {
      .name = "reshard",
      .summary = "The slot of a key in use moves to another node, and clients get ASK, TRYAGAIN and MOVED",
      .sites = {Site::between_calls, Site::request, Site::section},
      .effects = {.disconnects = true},
      .takes_duration = true,
      .needs_own_server = true,
      .topologies = {redis::Topology::cluster},
      .live_only = true,
      .variants = Injection::lengths,
      .on_servers = true,
      .inject = Outage::of<move_slot>};
}

}  // namespace lockstep::inline faults
