#include "targets/process/adapter.hpp"

#include <map>
#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"
#include "targets/lua/lua_recipe.hpp"
#include "targets/process/adapter_client.hpp"
#include "targets/process/live_process.hpp"
#include "targets/process/sim_process.hpp"
#include "workload/workload.hpp"

namespace lockstep::adapter {
namespace {

// So that each starts within its time on a small machine.
constexpr int most_starting_at_once = 4;
constexpr int admin_group = -1;
// In a trial of `sim`, unless the scenario insists. Each replacement needs a snapshot of its own.
constexpr int most_crashes = 3;

bool is_harness_op(Op op) { return op->use == OpSpec::Use::harness; }

// A recipe that has the harness's operations by default, and makes no other call.
lua::RecipeFiles stand_in_for(const RecipeTraits& traits) {
  std::string text = fmt::format("return {{ workload = '{}'", traits.workload->name());
  for (const Op op : traits.workload->schema->ops) {
    if (op->use == OpSpec::Use::required) text += fmt::format(", {} = function() end", op->name);
  }
  return {.name = traits.file, .text = text + " }"};
}

// What some processes did, as far as it shows whether they used the proxy.
struct ProxyUse {
  void add(const AdapterProcess& process) {
    sent = sent || process.commands > 0;
    answered = answered || process.counts.answered > 0;
    served = served || process.counts.served > 0;
    served_by_redis = served_by_redis || process.counts.served_by_redis > 0;
    one_bypassed = one_bypassed || process.bypasses();
  }
  [[nodiscard]] bool bypassed() const { return one_bypassed || (served && !served_by_redis); }

  bool sent = false;
  bool answered = false;
  bool served = false;
  bool served_by_redis = false;
  bool one_bypassed = false;
};

}  // namespace

struct Adapter::State {
  State(World& world, InitOptions init_options)
      : background(std::make_unique<proxy::BackgroundTasks>(world)),
        pool{.init_options = std::move(init_options), .background = *background} {}
  ~State() {
    background.reset();
    for (const auto& process : processes) process->dismiss();
  }

  // `seed` is of its first client.
  std::shared_ptr<AdapterProcess> new_process(std::uint64_t seed) {
    if (simulation) {
      SimLaunch process = simulation->start(static_cast<int>(processes.size()));
      return processes.emplace_back(std::make_shared<SimProcess>(pool, std::move(process), seed | 1U));
    }
    // Or a soak with crashes would gather them without end. The recovery phase has no KeepAlive for its
    // probers.
    if (background->context != nullptr && !background->context->recovering()) {
      std::erase_if(processes, [&](const auto& process) {
        const bool spent = process->retire();
        if (spent) retired.add(*process);
        return spent;
      });
    }
    return processes.emplace_back(std::make_shared<LiveProcess>(pool));
  }

  const std::shared_ptr<AdapterProcess>& process_of(int group, std::uint64_t seed = 0) {
    std::shared_ptr<AdapterProcess>& process = groups[group];
    if (!process || process->state() == AdapterProcess::State::gone) process = new_process(seed);
    return process;
  }

  [[nodiscard]] bool has_harness_ops() const {
    return std::ranges::any_of(traits.workload->schema->ops, is_harness_op);
  }
  [[nodiscard]] bool needs_admin() const {
    return has_harness_ops() &&
           (traits.has(Op::setup) || std::ranges::any_of(traits.functions, is_harness_op));
  }

  Task<> start_all() {
    const int needed = pool.init_options.processes();
    for (int group = 0; group < std::max(needed, 1); ++group) {
      if (group >= most_starting_at_once) co_await process_of(group - most_starting_at_once)->await_start();
      process_of(group);
    }
    co_await process_of(0)->await_start();
    traits = process_of(0)->traits();
    if (needed > 0 && needs_admin()) process_of(admin_group);
    for (const auto& process : processes) co_await process->await_start();
  }

  std::unique_ptr<proxy::BackgroundTasks> background;
  AdapterPool pool;
  RecipeTraits& traits = pool.traits;
  std::optional<Simulation> simulation;
  int crashes = 0;
  // All but the retired, which last as long as their clients.
  std::vector<std::shared_ptr<AdapterProcess>> processes;
  std::map<int, std::shared_ptr<AdapterProcess>> groups;  // of slots
  ProxyUse retired;
  std::optional<lua::LuaRecipe> stand_in;
};

Adapter::Adapter(World& world, InitOptions init_options)
    : state_(std::make_unique<State>(world, std::move(init_options))) {
  state_->background->run(state_->start_all());
}

Adapter::Adapter(World& world, InitOptions init_options, Simulation simulation)
    : state_(std::make_unique<State>(world, std::move(init_options))) {
  state_->traits = simulation.traits;
  state_->pool.has_answered = simulation.proven;
  state_->simulation = std::move(simulation);
}

Adapter::~Adapter() = default;

const RecipeTraits& Adapter::traits() const { return state_->traits; }

std::unique_ptr<Client> Adapter::make_client(TrialContext& context, const ClientOptions& client_options) {
  State& state = *state_;
  if (std::exchange(state.background->context, &context) == nullptr && state.simulation)
    state.pool.punctual = context.chooser.choose({{}, topics::punctual}) != 0;
  const bool admin = client_options.process == Process::harness;
  if (state.has_harness_ops() && !state.stand_in) state.stand_in.emplace(stand_in_for(traits()));
  auto stand_in = state.stand_in ? state.stand_in->make_client(context, client_options) : nullptr;
  if (admin && stand_in && !state.needs_admin()) return stand_in;
  const bool shared = state.simulation && state.simulation->one_process;
  const int group =
      admin || shared ? admin_group : (client_options.slot - 1) / state.pool.init_options.clients_per_process;
  // The fresh client of the recovery phase has a fresh process.
  auto process = admin || shared || client_options.slot > 0 ? state.process_of(group, client_options.seed)
                                                            : state.new_process(client_options.seed);
  return std::make_unique<AdapterClient>(std::move(process), context, client_options, std::move(stand_in));
}

void Adapter::observe(const Event& event) {
  const auto* fault = event.as<FaultStart>();
  if (fault == nullptr || fault->effects.skews_clock) return;
  state_->pool.faults_began = true;
  if (fault->effects.crashes_client && !is_share(fault->id)) ++state_->crashes;
}

bool Adapter::spares(const Question& question) const {
  if (question.fixed || !question.topic.name.starts_with("client-crash")) return false;
  if (state_->simulation) return state_->crashes >= most_crashes;
  return state_->pool.starting > 0 || state_->background->world.now() < state_->pool.next_crash_at;
}

std::optional<Doubt> Adapter::doubt() const {
  ProxyUse all = state_->retired;
  for (const auto& process : state_->processes) all.add(*process);
  // In `sim` it can reach nothing else, and a short trial may be served from memory.
  if ((!all.bypassed() || state_->simulation) && (all.sent || !all.answered)) return std::nullopt;
  // Then the harness has looked at a server that the adapter may never have used.
  const bool stood_in = std::ranges::any_of(traits().workload->schema->ops,
                                            [&](Op op) { return is_harness_op(op) && !traits().has(op); });
  return Doubt{
      "the adapter answered calls without a command through the proxy, where alone faults can reach it; "
      "it must connect to the `nodes` of init",
      stood_in};
}

std::optional<std::string> Adapter::note() const {
  const AdapterPool& pool = state_->pool;
  if (pool.deaths == 0) return std::nullopt;
  return fmt::format("the adapter ended by itself {}; the last time, {}", counted(pool.deaths, "time"),
                     pool.last_death);
}

}  // namespace lockstep::adapter
