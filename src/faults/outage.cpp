#include "faults/outage.hpp"

#include <cassert>

#include "faults/replication.hpp"
#include "redis/managed/deployment.hpp"

namespace lockstep::inline faults {
namespace {

constexpr Topic victim{"node", Nature::input};

const std::string& key_of(const Injection& injection) {
  return injection.context.rules.name(injection.keys.empty() ? Key{} : injection.keys.front());
}

std::vector<int> taken_by(const Fleet& fleet, const std::vector<int>& victims) {
  return fleet.topology == redis::Topology::independent ? victims : fleet.all_nodes();
}

// In the one trial of a live run, a fault that is often due could otherwise keep another out for good.
bool insists(const Injection& injection) {
  return injection.spec.nth || (injection.first() && !injection.context.world.simulated());
}

bool may_inject(const Injection& injection, const std::vector<int>& victims) {
  Fleet& fleet = injection.context.world.fleet();
  const bool must = insists(injection) || injection.context.world.simulated();
  return !fleet.no_outages.closed() && std::ranges::none_of(taken_by(fleet, victims), [&](int node) {
    return fleet.condition(node).faulted ||
           (!must && injection.context.now() < fleet.condition(node).rested_at);
  });
}

}  // namespace

std::vector<int> victims_of(const Injection& injection) {
  const Fleet& fleet = injection.context.world.fleet();
  std::vector<int> victims = injection.spec.nodes;
  for (int& node : victims) --node;
  if (!victims.empty()) return victims;
  if (fleet.topology != redis::Topology::independent) return {fleet.node_for(key_of(injection))};
  return {injection.command.empty() ? injection.context.chooser.pick(injection.label, victim, fleet.size())
                                    : injection.node};
}

Task<> Outage::inflict(Injection injection, Damage damage) {
  TrialContext& context = injection.context;
  Fleet& fleet = context.world.fleet();
  std::vector<int> victims = victims_of(injection);
  while (!may_inject(injection, victims)) {
    if (!insists(injection)) co_return;
    co_await context.wait(fleet.no_outages.closed() ? fleet.no_outages.opened : fleet.outage.opened);
    if (context.recovering()) co_return;
    victims = victims_of(injection);
  }
  Outage outage(injection, std::move(victims));
  co_await damage(&outage);
  co_await outage.end();
}

Outage::Outage(const Injection& its_injection, std::vector<int> its_victims)
    : injection(its_injection),
      context(its_injection.context),
      fleet(context.world.fleet()),
      victims(std::move(its_victims)),
      taken_(taken_by(fleet, victims)),
      outage_(fleet.outage),
      held_(std::in_place, *injection.passage) {
  assert(!victims.empty() && !fleet.no_outages.closed());
  for (const int node : taken_) fleet.condition(node).faulted = true;
}

Outage::~Outage() {
  end_silence();
  for (const int node : taken_) {
    fleet.condition(node).faulted = false;
    // Or a run might see nothing but outages.
    fleet.condition(node).rested_at = context.now() + context.rules.time_scale();
  }
}

std::string_view Outage::way() const {
  return injection.spec.how ? std::string_view(*injection.spec.how) : injection.spec.kind->ways.front();
}

const std::string& Outage::key() const { return key_of(injection); }

void Outage::begin(std::string detail) {
  begun_ = true;
  injection.begin_on({}, std::move(detail));
}

void Outage::silence(int node) { fleet.condition(node).silenced = true; }

void Outage::end_silence() {
  for (const int node : taken_) {
    if (std::exchange(fleet.condition(node).silenced, false)) ++fleet.condition(node).silences;
  }
}

Task<> Outage::last(Duration duration) {
  release_client();
  context.longest_fault = std::max(context.longest_fault, duration);
  co_await context.sleep_until_recovery(duration);
}

Task<> Outage::end() {
  release_client();
  const bool related = fleet.size() > 1 && fleet.topology != redis::Topology::independent;
  if (related && context.world.deployment()->server(0) != nullptr) co_await await_healthy(&fleet);
  end_silence();
  // A lock that was released can come back, and stands in the way through no fault of the recipe's.
  if (rolled_back_to_ && context.rules.schema->has_holds()) {
    const Duration left = *rolled_back_to_ + context.rules.ttl - context.now();
    if (left > Duration::zero()) co_await context.sleep(left);
  }
  if (begun_) injection.end();
}

}  // namespace lockstep::inline faults
