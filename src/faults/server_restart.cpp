#include <fmt/format.h>

#include "faults/outage.hpp"
#include "os/port.hpp"

namespace lockstep::inline faults {
namespace {

// In sixteenths of the time scale: how long clients go on between the checkpoint and the kill.
constexpr std::array unsaved_lengths = {8, 20, 4, 1};

std::string loss_text(Persistence persistence, Duration unsaved) {
  if (persistence == Persistence::none) return "comes back empty";
  if (persistence == Persistence::aof) return "comes back from its AOF";
  return fmt::format("is killed in {}, and comes back {}", show_duration(unsaved),
                     persistence == Persistence::rdb ? "from an RDB of this moment"
                                                     : "from an AOF that ends at this moment");
}

// A cluster's node finds its primary in its own files.
redis::Command arguments_for(const Fleet& fleet, int node) {
  const bool replicated =
      fleet.topology == redis::Topology::replica || fleet.topology == redis::Topology::sentinel;
  if (!replicated || node == fleet.primary) return {};
  return {"--replicaof", loopback, fleet.port_of(fleet.primary)};
}

Task<> restart(Outage* outage) {
  Fleet& fleet = outage->fleet;
  TrialContext& context = outage->context;
  const Persistence persistence = named<Persistence>(outage->way()).value();
  const bool rolls_back = persistence == Persistence::rdb || persistence == Persistence::aof_tail;
  const Duration time_scale = context.rules.time_scale();
  const Duration unsaved =
      time_scale * unsaved_lengths.at(static_cast<std::size_t>(outage->injection.variant)) / 16;

  outage->begin(outage->victims_text() + " " + loss_text(persistence, unsaved));
  for (const int node : outage->victims) outage->silence(node);
  for (const int node : outage->victims) co_await fleet.checkpoint(node, persistence);
  if (rolls_back) {
    outage->note_rollback(context.now());
    co_await outage->last(unsaved);
  }
  for (const int node : outage->victims) fleet.kill(node);
  // In real time, starting takes long enough.
  co_await outage->last(outage->injection.spec.duration.value_or(context.world.hop()));
  for (const int node : outage->victims) co_await fleet.revive(node, persistence, arguments_for(fleet, node));
}

}  // namespace

FaultKind server_restart() {
  constexpr auto ways = names_of(Persistence{});
  return {.name = "server-restart",
          .summary = "A server is killed, and comes back empty, from an RDB, or from all or most of its AOF",
          .sites = {Site::between_calls, Site::request, Site::reply, Site::section},
          .effects = {.harms_holders = true, .disconnects = true},
          .takes_duration = true,
          .needs_own_server = true,
          .takes_nodes = true,
          .ways = {ways.begin(), ways.end()},
          .variants = unsaved_lengths.size(),
          .on_servers = true,
          .inject = Outage::of<restart>};
}

}  // namespace lockstep::inline faults
