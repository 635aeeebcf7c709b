#include "scenario/layout.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "redis/managed/deployment.hpp"

namespace lockstep::scenario {
namespace {

using redis::Topology;

constexpr int most_nodes = 15;
constexpr const char* go_live = "set mode = \"live\" or pass --mode live";

struct Sizes {
  int fewest;
  int usual;
  int most = most_nodes;
};

Sizes sizes_of(Topology topology) {
  if (topology == Topology::single) return {1, 1, 1};
  if (topology == Topology::independent) return {2, 5};
  return topology == Topology::cluster ? Sizes{3, 3} : Sizes{2, 2};
}

bool is_failover(const FaultSpec& spec) { return spec.kind->name == "failover"; }

void read_nodes(const Value& nodes, FaultSpec& spec) {
  const std::string_view name = spec.kind->name;
  if (!spec.kind->takes_nodes) nodes.refuse("{} takes no nodes", name);
  for (const Value& item : nodes.items()) {
    const auto node = static_cast<int>(item.integer(1, most_nodes));
    if (contains(spec.nodes, node)) item.refuse("nodes names {} twice", node);
    spec.nodes.push_back(node);
  }
  if (spec.nodes.empty()) nodes.refuse("nodes is empty; leave it out to let the fault choose");
  if (name == "busy-script" && spec.nodes.size() > 1) nodes.refuse("busy-script holds one node at a time");
}

}  // namespace

bool has_simulable_topology(const Value& root) {
  const Value* topology = root.find("topology");
  return topology == nullptr || contains(std::array{Topology::single, Topology::independent},
                                         topology->choice<Topology>("topology"));
}

void read_layout(const Value& root, Written& written) {
  Settings& settings = written.plan.settings;
  redis::Layout& layout = settings.layout;
  if (const Value* topology = root.find("topology")) {
    layout.topology = topology->choice<Topology>("topology");
    if (settings.mode == Mode::sim && !has_simulable_topology(root)) {
      topology->refuse(
          "the servers of the topology \"{}\" talk to each other in real time, which sim "
          "cannot repeat; {}",
          topology->text(), go_live);
    }
  }
  const Sizes sizes = sizes_of(layout.topology);
  layout.nodes = sizes.usual;
  if (const Value* nodes = root.find("nodes")) {
    if (layout.topology == Topology::single && nodes->integer(1, most_nodes) > 1)
      nodes->refuse("more than one node needs a topology: independent, replica, sentinel or cluster");
    layout.nodes = static_cast<int>(nodes->integer(sizes.fewest, sizes.most));
    written.nodes_given = true;
  }
  settings.prefix = layout.topology == Topology::cluster ? default_tag(layout) : "lockstep:";
}

std::string_view default_tag(redis::Layout layout) {
  return layout.topology == Topology::cluster ? "{lockstep}:" : "";
}

void read_server_selector(const Value& table, FaultSpec& spec) {
  if (const Value* how = table.find("how")) {
    const std::vector<std::string> ways(spec.kind->ways.begin(), spec.kind->ways.end());
    if (ways.empty()) how->refuse("{} works in only one way, so it takes no how", spec.kind->name);
    spec.how = ways.at(how->choice("way", ways));
  }
  if (const Value* nodes = table.find("nodes")) read_nodes(*nodes, spec);
}

std::optional<std::string> why_inapplicable(const FaultSpec& spec, const Written& written) {
  const FaultKind& kind = *spec.kind;
  const redis::Layout& layout = written.plan.settings.layout;
  const bool needs_live = kind.live_only && written.plan.settings.mode == Mode::sim;
  if (kind.needs_service() && !written.may_have_service)
    return fmt::format("{} hits HTTP requests, and the scenario has no [service]", kind.name);
  if (!kind.topologies.empty() && !contains(kind.topologies, layout.topology)) {
    std::vector<std::string> names;
    for (const Topology topology : kind.topologies) names.push_back(fmt::format("\"{}\"", name_of(topology)));
    return fmt::format("{} cannot apply to the topology \"{}\"; set topology = {}{}", kind.name,
                       name_of(layout.topology), joined(names, " or "),
                       needs_live ? std::string(", and ") + go_live : "");
  }
  if (needs_live) return fmt::format("{} needs real time, which sim does not have; {}", kind.name, go_live);
  if (is_failover(spec) && layout.topology == Topology::cluster && written.nodes_given &&
      layout.nodes < redis::fewest_replicated_cluster_nodes) {
    return fmt::format("failover needs replicas, which a cluster has from nodes = {} on",
                       redis::fewest_replicated_cluster_nodes);
  }
  if (!spec.nodes.empty() && std::ranges::max(spec.nodes) > layout.nodes) {
    return fmt::format("{} selects node {}, but the topology \"{}\" has {}", kind.name,
                       std::ranges::max(spec.nodes), name_of(layout.topology), counted(layout.nodes, "node"));
  }
  return std::nullopt;
}

void add_replicas_for_failover(Written& written) {
  redis::Layout& layout = written.plan.settings.layout;
  if (layout.topology == Topology::cluster && !written.nodes_given &&
      std::ranges::any_of(written.plan.faults, is_failover))
    layout.nodes = redis::fewest_replicated_cluster_nodes;
}

}  // namespace lockstep::scenario
