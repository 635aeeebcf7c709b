#include "faults/outage.hpp"

namespace lockstep::inline faults {
namespace {

Task<> configure(Outage* outage, std::string name, std::string value) {
  for (const int node : outage->victims) co_await outage->demand(node, "CONFIG", "SET", name, value);
}

Task<> refuse_writes(Outage* outage) {
  const Duration length = outage->injection.length();
  outage->begin(outage->victims_text() + " refuses writes for " + show_duration(length));
  co_await configure(outage, "maxmemory", "1");
  co_await outage->last(length);
  co_await configure(outage, "maxmemory", "0");
}

Task<> evict(Outage* outage) {
  outage->begin(outage->victims_text() + " evicts every key that has a TTL");
  // Or it would evict in slices of real time.
  co_await configure(outage, "maxmemory-eviction-tenacity", "100");
  co_await configure(outage, "maxmemory-policy", "volatile-ttl");
  co_await configure(outage, "maxmemory", "1");
  if (outage->injection.spec.duration) co_await outage->last(*outage->injection.spec.duration);
  // Like any command, this one first makes the server evict.
  co_await configure(outage, "maxmemory", "0");
  co_await configure(outage, "maxmemory-policy", "noeviction");
}

Task<> exhaust(Outage* outage) { return outage->way() == "errors" ? refuse_writes(outage) : evict(outage); }

}  // namespace

FaultKind out_of_memory() {
  return {
      .name = "out-of-memory",
      .summary = "A server reaches maxmemory: it refuses writes with OOM, or evicts the keys that have a TTL",
      .sites = {Site::between_calls, Site::request, Site::section},
      .effects = {.harms_holders = true},
      .takes_duration = true,
      .needs_own_server = true,
      .takes_nodes = true,
      .ways = {"errors", "eviction"},
      .variants = Injection::lengths,
      .on_servers = true,
      .inject = Outage::of<exhaust>};
}

}  // namespace lockstep::inline faults
