#include <list>
#include <span>

#include "base/text.hpp"
#include "faults/declared_servers.hpp"
#include "faults/outage.hpp"

namespace lockstep::inline faults {
namespace {

// At a request or a reply, only its own server. Elsewhere the declared servers too, or a holder would never
// be cut off from a lock that lives in one.
std::vector<int> unreachable(const Injection& injection, std::size_t declared) {
  if (!injection.spec.nodes.empty()) return victims_of(injection);
  if (!injection.command.empty()) return {injection.node};
  std::vector<int> nodes = victims_of(injection);
  for (std::size_t index = 0; index < declared; ++index) nodes.push_back(node_of_declared_server(index));
  return nodes;
}

Task<> cut_off(Injection injection) {
  const Fleet& fleet = injection.context.world.fleet();
  const auto* user = dynamic_cast<const ServerUser*>(&injection.actor);
  const std::vector<std::string> declared = user == nullptr ? std::vector<std::string>() : user->server_names;
  const std::vector<int> nodes = unreachable(injection, declared.size());
  std::list<GateGuard> further;
  for (const int node : std::span(nodes).subspan(1)) further.emplace_back(injection.actor.way_to(node));

  std::vector<std::string> names;
  for (const int node : nodes) {
    if (!is_declared_server(node)) names.push_back(fleet.size() == 1 ? "Redis" : fleet.name(node));
  }
  for (std::size_t index = 0; index < declared.size(); ++index) {
    if (contains(nodes, node_of_declared_server(index))) names.push_back(declared[index]);
  }
  const std::string from = fleet.size() == 1 && declared.empty() ? "" : ", from " + listed(names);
  co_await injection.hold(&injection.actor.way_to(nodes.front()), from + injection.place(", "));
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
