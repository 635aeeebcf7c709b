#include "load/capacity.hpp"

#include <fmt/format.h>

#include "os/open_files.hpp"

namespace lockstep::load {

std::int64_t connections_per_node(const Plan& plan) {
  // The control line, the pulse, the admin client and the fresh prober.
  constexpr int of_the_harness = 4;
  return plan.settings.clients + of_the_harness;
}

void make_room_for_clients(const Plan& plan) {
  // Ours, or those that a server of ours keeps back from its clients under the same limit.
  constexpr int other_files = 40;
  const Settings& settings = plan.settings;
  if (settings.mode != Mode::live) return;
  const int nodes = settings.layout.topology == redis::Topology::independent ? settings.layout.nodes : 1;
  const std::int64_t needed = (connections_per_node(plan) * nodes) + other_files;
  const std::int64_t limit = raise_file_limit();
  if (needed <= limit) return;
  throw EnvironmentError(fmt::format(
      "{}: {} clients need at least {} open files, and the hard limit is {}; raise `ulimit -Hn`, or "
      "use fewer clients",
      plan.scenario, settings.clients, needed, limit));
}

}  // namespace lockstep::load
