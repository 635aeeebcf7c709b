#include "runtime/core/fleet.hpp"

#include <numeric>

#include <fmt/format.h>

#include "base/text.hpp"
#include "redis/managed/deployment.hpp"
#include "redis/transport/slots.hpp"

namespace lockstep::inline runtime {
namespace {

using namespace std::chrono_literals;

// A sentinel that a busy machine held up rests for 30 s, and that may happen twice.
constexpr Duration longest_poll = 90s;

bool will_pass(const redis::Reply& reply) {
  const std::string first_word = reply.text.substr(0, reply.text.find(' '));
  return reply.is_error() &&
         contains(name_list("LOST", "LOADING", "BUSY", "NOREPLICAS", "CLUSTERDOWN", "IOERR"), first_word);
}

}  // namespace

Fleet::Fleet(World& its_world, redis::Topology its_topology, std::vector<redis::Endpoint> its_nodes)
    : world(its_world),
      topology(its_topology),
      nodes(std::move(its_nodes)),
      conditions_(nodes.size() + redis::sentinel_count) {}

std::string Fleet::port_of(int node) const {
  return std::to_string(nodes.at(static_cast<std::size_t>(node)).port);
}

std::string Fleet::name(int node) const {
  return size() == 1 ? "the server" : fmt::format("node {}", node + 1);
}

std::string Fleet::names(const std::vector<int>& some) const {
  std::vector<std::string> each;
  for (const int node : some) each.push_back(name(node));
  return listed(each);
}

Task<> Fleet::survey() {
  static const redis::Command question = {"CLUSTER", "SLOTS"};
  if (!clustered()) co_return;
  const redis::Reply answer = co_await demand(question, 0);
  owners_ = redis::slot_owners(answer, nodes);
  if (contains(owners_, -1)) fail(0, "knows of slots that no node serves");
  slot_holders_.clear();
  for (int node = 0; node < size(); ++node) {
    if (contains(owners_, node)) slot_holders_.push_back(node);
  }
}

int Fleet::node_for(std::string_view key) const {
  return clustered() ? owner_of(redis::key_slot(key)) : primary;
}

std::vector<int> Fleet::primaries() const {
  if (clustered()) return slot_holders_;
  return topology == redis::Topology::independent ? all_nodes() : std::vector{primary};
}

std::vector<int> Fleet::all_nodes() const {
  std::vector<int> all(nodes.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Task<> Fleet::heal() {
  while (outage.closed()) co_await Wait(world.scheduler, never, &outage.opened);
}

Task<redis::Reply> Fleet::demand(redis::Command command, int node) {
  const std::string shown = command.front() + (command.size() > 1 ? " " + printable(command[1]) : "");
  Poll poll(*this, node, "accept " + shown);
  redis::Reply reply = co_await world.control(command, node);
  while (will_pass(reply)) {
    co_await poll.nap();
    reply = co_await world.control(command, node);
  }
  if (reply.is_error()) fail(node, fmt::format("answered {} with {}", shown, redis::show(reply)));
  co_return reply;
}

void Fleet::fail(int node, std::string_view what) const {
  const redis::Deployment* deployment = world.deployment();
  if (deployment != nullptr && deployment->server(node) != nullptr) deployment->server(node)->fail(what);
  throw EnvironmentError(fmt::format("{} {}", name(node), what));
}

Wait Poll::nap() {
  const Time now = fleet_.world.now();
  if (now - since_ > longest_poll)
    fleet_.fail(node_, fmt::format("did not {} within {}", what_, show_duration(longest_poll)));
  return {fleet_.world.scheduler, now + std::clamp<Duration>((now - since_) / 8, 1ms, 20ms)};
}

redis::Reply lost_reply() {
  return {.type = redis::Reply::Type::error, .text = "LOST a fault broke the connection"};
}

}  // namespace lockstep::inline runtime
