#include <list>
#include <span>

#include "faults/outage.hpp"

namespace lockstep::faults {
namespace {

Task<> cut_off(Strike strike) {
  const Fleet& fleet = strike.stage.world.fleet();
  const std::vector<int> nodes =
      strike.spec.nodes.empty() && !strike.command.empty() ? std::vector{strike.node} : victims_of(strike);
  std::list<Closure> further;
  for (const int node : std::span(nodes).subspan(1)) further.emplace_back(strike.actor.way_to(node));
  const std::string whence = fleet.size() == 1 ? "" : ", from " + fleet.names(nodes);
  co_await strike.hold(&strike.actor.way_to(nodes.front()), whence);
}

}  // namespace

FaultKind partition() {
  return {.name = "partition",
          .summary = "A client cannot reach a server for a while",
          .sites = {Site::between_calls, Site::request, Site::reply, Site::section},
.effects = {.costs_time = true, .disconnects = true},
          .takes_duration = true,
          .takes_nodes = true,
.variants = Strike::lengths + 1,
          .strike = cut_off};
}

}  // namespace lockstep::faults
