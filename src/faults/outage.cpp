#include "faults/outage.hpp"

#include <numeric>

#include "faults/replication.hpp"
#include "redis/managed/deployment.hpp"

namespace lockstep {
namespace {

constexpr Topic victim{"node", Nature::input};

const std::string& key_of(const Strike& strike) {
  return strike.stage.rules.name(strike.keys.empty() ? Key{} : strike.keys.front());
}

std::vector<int> taken_by(const Fleet& fleet, const std::vector<int>& victims) {
  if (fleet.topology == redis::Topology::independent) return victims;
  std::vector<int> all(fleet.nodes.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

// In the one trial of a live run, a fault that is often due could otherwise keep another out for good.
bool insists(const Strike& strike) {
  return strike.spec.nth || (strike.first() && !strike.stage.world.simulated());
}

bool may_strike(const Strike& strike, const std::vector<int>& victims) {
  Fleet& fleet = strike.stage.world.fleet();
  const bool must = insists(strike) || strike.stage.world.simulated();
  return !fleet.truce.closed() && std::ranges::none_of(taken_by(fleet, victims), [&](int node) {
    return fleet.condition(node).struck || (!must && strike.stage.now() < fleet.condition(node).rested_at);
  });
}

}  // namespace

std::vector<int> victims_of(const Strike& strike) {
  const Fleet& fleet = strike.stage.world.fleet();
  std::vector<int> victims = strike.spec.nodes;
  for (int& node : victims) --node;
  if (!victims.empty()) return victims;
  if (fleet.topology != redis::Topology::independent) return {fleet.node_for(key_of(strike))};
  return {strike.command.empty() ? strike.stage.chooser.pick(strike.label, victim, fleet.size())
                                 : strike.node};
}

Task<> Outage::inflict(Strike strike, Damage damage) {
  Stage& stage = strike.stage;
  Fleet& fleet = stage.world.fleet();
  std::vector<int> victims = victims_of(strike);
  while (!may_strike(strike, victims)) {
    if (!insists(strike)) co_return;
    co_await stage.wait(fleet.truce.closed() ? fleet.truce.opened : fleet.outage.opened);
    if (stage.calm()) co_return;
    victims = victims_of(strike);
  }
  Outage outage(strike, std::move(victims));
  co_await damage(&outage);
  co_await outage.end();
}

Outage::Outage(const Strike& its_strike, std::vector<int> its_victims)
    : strike(its_strike),
      stage(its_strike.stage),
      fleet(stage.world.fleet()),
      victims(std::move(its_victims)),
      taken_(taken_by(fleet, victims)),
      outage_(fleet.outage),
      held_(std::in_place, *strike.passage) {
  for (const int node : taken_) fleet.condition(node).struck = true;
}

Outage::~Outage() {
  end_silence();
  for (const int node : taken_) {
    fleet.condition(node).struck = false;
    // Or a run might see nothing but outages.
    fleet.condition(node).rested_at = stage.now() + stage.rules.span();
  }
}

std::string_view Outage::way() const {
  return strike.spec.how ? std::string_view(*strike.spec.how) : strike.spec.kind->ways.front();
}

const std::string& Outage::key() const { return key_of(strike); }

void Outage::begin(std::string detail) {
  begun_ = true;
  strike.begin_on({}, std::move(detail));
}

void Outage::silence(int node) { fleet.condition(node).silenced = true; }

void Outage::end_silence() {
  for (const int node : taken_) {
    if (std::exchange(fleet.condition(node).silenced, false)) ++fleet.condition(node).silences;
  }
}

Task<> Outage::last(Duration duration) {
  let_client_on();
  stage.longest_fault = std::max(stage.longest_fault, duration);
  co_await stage.sleep_until_calm(duration);
}

Task<> Outage::end() {
  let_client_on();
  const bool related = fleet.size() > 1 && fleet.topology != redis::Topology::independent;
  if (related && stage.world.deployment()->server(0) != nullptr) co_await await_whole(&fleet);
  end_silence();
  // A lock that was released can come back, and stands in the way through no fault of the recipe's.
  if (rolled_back_to_ && stage.rules.schema->has_holds()) {
    const Duration left = *rolled_back_to_ + stage.rules.ttl - stage.now();
    if (left > Duration::zero()) co_await stage.sleep(left);
  }
  if (begun_) strike.end();
}

}  // namespace lockstep
