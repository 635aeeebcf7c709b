#include "targets/process/adapter.hpp"

#include <map>
#include <vector>

#include <fmt/format.h>

#include "targets/process/adapter_client.hpp"
#include "targets/process/live_process.hpp"
#include "targets/process/sim_process.hpp"
#include "base/text.hpp"
#include "targets/lua/lua_recipe.hpp"
#include "workload/workload.hpp"

namespace lockstep {
namespace {

using adapter::Host;

// So that each starts within its time on a small machine.
constexpr int most_starting_at_once = 4;
constexpr int steward_group = -1;
// In a trial of `sim`, unless the scenario insists. Each replacement needs a snapshot of its own.
constexpr int most_crashes = 3;


bool is_harness_op(Op op) { return op->use == OpSpec::Use::harness; }

// A recipe that has the harness's operations by default, and makes no other call.
RecipeFiles stand_in_for(const RecipeTraits& traits) {
  std::string text = fmt::format("return {{ workload = '{}'", traits.workload->name());
  for (const Op op : traits.workload->schema->ops) {
    if (op->use == OpSpec::Use::required) text += fmt::format(", {} = function() end", op->name);
  }
  return {.name = traits.file, .text = text + " }"};
}

// What some processes did, as far as it shows whether they used the proxy.
struct Conduct {
  void add(const Host& host) {
    sent = sent || host.commands > 0;
    answered = answered || host.counts.answered > 0;
    bypassed = bypassed || host.bypasses();
  }

  bool sent = false;
  bool answered = false;
  bool bypassed = false;
};

}  // namespace

struct Adapter::State {
  State(World& world, adapter::Brief brief)
      : wings(std::make_unique<proxy::Wings>(world)), company{.brief = std::move(brief), .wings = *wings} {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    wings.reset();
    for (const auto& host : hosts) host->dismiss();
  }

  // `seed` is of its first client.
  std::shared_ptr<Host> new_host(std::uint64_t seed) {
    if (simulation) {
      adapter::SimProcess process = simulation->start(static_cast<int>(hosts.size()));
      return hosts.emplace_back(std::make_shared<adapter::SimHost>(company, std::move(process), seed | 1U));
    }
    // Or a soak with crashes would gather them without end. The calm phase keeps no tether on its probers.
    if (wings->stage != nullptr && !wings->stage->calm()) {
      std::erase_if(hosts, [&](const auto& host) {
        const bool spent = host->retire();
        if (spent) retired.add(*host);
        return spent;
      });
    }
    return hosts.emplace_back(std::make_shared<adapter::LiveHost>(company));
  }

  const std::shared_ptr<Host>& host_of(int group, std::uint64_t seed = 0) {
    std::shared_ptr<Host>& host = groups[group];
    if (!host || host->state() == Host::State::gone) host = new_host(seed);
    return host;
  }

[[nodiscard]] bool has_harness_ops() const { return std::ranges::any_of(traits.workload->schema->ops, is_harness_op); }
  [[nodiscard]] bool needs_steward() const {
    return has_harness_ops() && (traits.has(Op::setup) || std::ranges::any_of(traits.functions, is_harness_op));
  }

  Task<> start_all() {
    const adapter::Brief& brief = company.brief;
    const int processes = (brief.clients + brief.clients_per_process - 1) / brief.clients_per_process;
    for (int group = 0; group < std::max(processes, 1); ++group) {
      if (group >= most_starting_at_once) co_await host_of(group - most_starting_at_once)->await_start();
      host_of(group);
    }
    co_await host_of(0)->await_start();
    traits = host_of(0)->traits();
    if (processes > 0 && needs_steward()) host_of(steward_group);
    for (const auto& host : hosts) co_await host->await_start();
  }

  std::unique_ptr<proxy::Wings> wings;
  adapter::Company company;
  RecipeTraits& traits = company.traits;
  std::optional<adapter::Simulation> simulation;
  int crashes = 0;
  std::vector<std::shared_ptr<Host>> hosts;     // all but the retired, which last as long as their clients
  std::map<int, std::shared_ptr<Host>> groups;  // of seats
  Conduct retired;
  std::optional<LuaRecipe> stand_in;
};

Adapter::Adapter(World& world, adapter::Brief brief)
    : state_(std::make_unique<State>(world, std::move(brief))) {
  state_->wings->run(state_->start_all());
}

Adapter::Adapter(World& world, adapter::Brief brief, adapter::Simulation simulation)
    : state_(std::make_unique<State>(world, std::move(brief))) {
  state_->traits = simulation.traits;
  state_->company.has_answered = simulation.proven;
  state_->simulation = std::move(simulation);
}

Adapter::~Adapter() = default;

const RecipeTraits& Adapter::traits() const { return state_->traits; }

std::unique_ptr<Client> Adapter::make_client(Stage& stage, const Briefing& briefing) {
  State& state = *state_;
  if (std::exchange(state.wings->stage, &stage) == nullptr && state.simulation)
    state.company.punctual = stage.chooser.choose({{}, topics::punctual}) != 0;
  const bool steward = briefing.process == Process::harness;
  if (state.has_harness_ops() && !state.stand_in) state.stand_in.emplace(stand_in_for(traits()));
  auto stand_in = state.stand_in ? state.stand_in->make_client(stage, briefing) : nullptr;
  if (steward && stand_in && !state.needs_steward()) return stand_in;
  const bool shared = state.simulation && state.simulation->one_process;
  const int group =
      steward || shared ? steward_group : (briefing.seat - 1) / state.company.brief.clients_per_process;
  // The fresh client of the calm phase has a fresh process.
  auto host = steward || shared || briefing.seat > 0 ? state.host_of(group, briefing.seed)
                                                     : state.new_host(briefing.seed);
  return std::make_unique<adapter::AdapterClient>(std::move(host), stage, briefing, std::move(stand_in));
}

void Adapter::observe(const Event& event) {
  const auto* fault = event.as<FaultStart>();
  if (fault == nullptr || fault->effects.skews_clock) return;
  state_->company.faults_began = true;
  if (fault->effects.crashes_client && !is_share(fault->id)) ++state_->crashes;
}

bool Adapter::spares(const Question& question) const {
  if (question.fixed || !question.topic.name.starts_with("client-crash")) return false;
  if (state_->simulation) return state_->crashes >= most_crashes;
  return state_->company.starting > 0 || state_->wings->world.now() < state_->company.rested_at;
}

std::optional<Doubt> Adapter::doubt() const {
  Conduct all = state_->retired;
  for (const auto& host : state_->hosts) all.add(*host);
  // In `sim` it can reach nothing else, and a short trial may be served from memory.
  if ((!all.bypassed || state_->simulation) && (all.sent || !all.answered)) return std::nullopt;
  // Then the harness has looked at a server that the adapter may never have used.
  const bool stood_in = std::ranges::any_of(traits().workload->schema->ops, [&](Op op) { return is_harness_op(op) && !traits().has(op); });
  return Doubt{"the adapter answered calls without a command through the proxy, where alone faults can reach it; "
         "it must connect to the `nodes` of init", stood_in};
}

std::optional<std::string> Adapter::note() const {
  const adapter::Company& company = state_->company;
  if (company.deaths == 0) return std::nullopt;
  return fmt::format("the adapter ended by itself {}; the last time, {}", counted(company.deaths, "time"),
                     company.last_death);
}

}  // namespace lockstep
