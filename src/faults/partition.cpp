#include <list>
#include <span>

#include "faults/outage.hpp"

namespace lockstep::inline faults {
namespace {

Task<> cut_off(Injection injection) {
  const Fleet& fleet = injection.context.world.fleet();
  const std::vector<int> nodes = injection.spec.nodes.empty() && !injection.command.empty()
                                     ? std::vector{injection.node}
                                     : victims_of(injection);
  std::list<GateGuard> further;
  for (const int node : std::span(nodes).subspan(1)) further.emplace_back(injection.actor.way_to(node));
  const std::string from = fleet.size() == 1 ? "" : ", from " + fleet.names(nodes);
  co_await injection.hold(&injection.actor.way_to(nodes.front()), from);
}

}  // namespace

FaultKind partition() {
  return {.name = "partition",
          .summary = "A client cannot reach a server for a while",
          .sites = {Site::between_calls, Site::request, Site::reply, Site::section},
          .effects = {.costs_time = true, .disconnects = true},
          .takes_duration = true,
          .takes_nodes = true,
          .variants = Injection::lengths + 1,
          .inject = cut_off};
}

}  // namespace lockstep::inline faults
