#include "faults/outage.hpp"
#include "redis/managed/deployment.hpp"

namespace lockstep::inline faults {
namespace {

Task<> pause(Outage* outage) {
  const redis::Deployment& deployment = *outage->context.world.deployment();
  const Duration length = outage->injection.length();
  outage->begin(outage->victims_text() + " for " + show_duration(length));
  for (const int node : outage->victims) {
    outage->silence(node);
    if (redis::Server* server = deployment.server(node)) {
      server->freeze();
    } else {
      const std::string ms = std::to_string(std::max<std::int64_t>(whole_ms(length), 1));
      co_await outage->demand(node, "CLIENT", "PAUSE", ms);
    }
  }
  co_await outage->last(length);
  for (const int node : outage->victims) {
    if (redis::Server* server = deployment.server(node)) server->thaw();
  }
  // CLIENT PAUSE cannot be cut short, and ends only on a tick of the server's timer.
  for (const int node : outage->victims) co_await outage->demand(node, "PING");
}

}  // namespace

FaultKind server_pause() {
  return {.name = "server-pause",
          .summary = "A server stands still for about the TTL or window, while its keys' time runs on",
          .sites = {Site::between_calls, Site::request, Site::section},
          .effects = {.costs_time = true, .harms_holders = true},
          .takes_duration = true,
          .felt_by_others = true,
          .takes_nodes = true,
          .live_only = true,
          .variants = Injection::lengths,
          .on_servers = true,
          .inject = Outage::of<pause>};
}

}  // namespace lockstep::inline faults
