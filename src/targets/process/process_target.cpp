#include "targets/process/process_target.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "targets/lua/lua_recipe.hpp"
#include "targets/process/live_process.hpp"
#include "targets/process/sim_process.hpp"
#include "workload/service_spec.hpp"
#include "workload/workload.hpp"

namespace lockstep::adapter {
namespace {

// In a trial of `sim`, unless the scenario insists. Each replacement needs a snapshot of its own.
constexpr int most_crashes = 3;
// With declared servers. A transaction that is held at one request after another keeps its locks, and so the
// whole run would look stuck.
constexpr int most_waits_in_a_row = 2;

bool is_harness_op(Op op) { return op->use == OpSpec::Use::harness; }

// A recipe that has the harness's operations by default, and makes no other call.
lua::RecipeFiles stand_in_for(const RecipeTraits& traits) {
  std::string text = fmt::format("return {{ workload = '{}'", traits.workload->name());
  for (const Op op : traits.workload->schema->ops) {
    if (op->use == OpSpec::Use::required) text += fmt::format(", {} = function() end", op->name);
  }
  return {.name = traits.file, .text = text + " }"};
}

bool has_harness_ops(const RecipeTraits& traits) {
  return std::ranges::any_of(traits.workload->schema->ops, is_harness_op);
}

bool is_given_redis(const ServiceSpec& service) {
  return std::ranges::any_of(
      name_list("redis", "redis_port", "redis_nodes", "redis_sentinels"),
      [&](std::string_view name) { return uses_placeholder(service.command, service.environment, name); });
}

}  // namespace

void ProcessTarget::ProxyUse::add(const TargetProcess& process) {
  sent = sent || process.commands > 0;
  answered = answered || process.counts.answered > 0;
  served = served || process.counts.served > 0;
  served_by_redis = served_by_redis || process.counts.served_by_redis > 0;
  one_bypassed = one_bypassed || process.bypasses();
}

ProcessTarget::ProcessTarget(World& world, InitOptions init_options, std::optional<Simulation> simulation)
    : servers_(ServerSet::of(init_options.servers.get())),
      background_(std::make_unique<proxy::BackgroundTasks>(world)),
      pool_{.init_options = simulation ? std::move(init_options) : init_options.with_new_scratch(),
            .background = *background_},
      simulation_(std::move(simulation)) {
  for (const ServerSet::Entry& entry : servers_->entries) background_->spawn(watch_server(&entry.server));
  if (!simulation_) return;
  pool_.init_options.scratch = simulation_->scratch;
  pool_.traits = simulation_->traits;
  pool_.has_answered = simulation_->proven;
}

ProcessTarget::~ProcessTarget() {
  end_background_tasks();
  for (const auto& process : processes_) process->dismiss();
  if (pool_.init_options.processes == 0 && !pool_.has_answered) ServerSet::set_aside(std::move(servers_));
}

Task<> ProcessTarget::watch_server(const DeclaredServer* server) {
  constexpr Duration round_time = std::chrono::milliseconds(200);
  Signal ended;
  [[maybe_unused]] const auto watch = background_->world.watch(server->process().descriptor(), ended);
  ProcessTree tree(server->process().pid());
  while (true) {
    co_await background_->wait(ended, background_->world.now() + round_time);
    server->check_alive("during the run");
    server->process().trim_log();
    // A lock may live in it, and Redis's heartbeat does not show that it stood still.
    if (background_->context != nullptr && pool_.init_options.rules.schema->has_holds())
      notice_starvation(pool_, tree);
  }
}

void ProcessTarget::enter(TrialContext& context) {
  if (std::exchange(background_->context, &context) == nullptr && simulation_)
    pool_.punctual = context.chooser.choose({{}, topics::punctual}) != 0;
}

std::shared_ptr<TargetProcess> ProcessTarget::new_process(std::uint64_t seed, SimLaunch launch) {
  return processes_.emplace_back(std::make_shared<SimProcess>(pool_, std::move(launch), seed | 1U));
}

std::shared_ptr<TargetProcess> ProcessTarget::new_process(std::uint64_t seed) {
  if (simulation_) return new_process(seed, simulation_->start(static_cast<int>(processes_.size())));
  // Or a soak with crashes would gather them without end. The recovery phase has no KeepAlive for its
  // probers.
  if (background_->context != nullptr && !background_->context->recovering()) {
    std::erase_if(processes_, [&](const auto& process) {
      const bool spent = process->retire();
      if (spent) retired_.add(*process);
      return spent;
    });
  }
  return processes_.emplace_back(std::make_shared<LiveProcess>(pool_, *servers_));
}

std::unique_ptr<Client> ProcessTarget::make_stand_in(TrialContext& context,
                                                     const ClientOptions& client_options) {
  if (!has_harness_ops(traits())) return nullptr;
  if (!stand_in_) stand_in_ = std::make_unique<lua::LuaRecipe>(stand_in_for(traits()));
  return stand_in_->make_client(context, client_options);
}

bool ProcessTarget::needs_admin() const {
  return has_harness_ops(traits()) &&
         (traits().has(Op::setup) || std::ranges::any_of(traits().functions, is_harness_op));
}

Placeholders ProcessTarget::placeholders() const {
  Placeholders values;
  if (pool_.init_options.scratch) values["dir"] = pool_.init_options.scratch->path();
  for (const ServerSet::Entry& entry : servers_->entries)
    values[entry.server.name() + "_port"] = std::to_string(entry.server.port());
  return values;
}

void ProcessTarget::observe(const Event& event) {
  if (event.as<Complete>() != nullptr) waits_in_a_row_ = 0;
  const auto* fault = event.as<FaultStart>();
  if (fault == nullptr || fault->effects.skews_clock) return;
  pool_.faults_began = true;
  if (fault->effects.crashes_client && !is_share(fault->id)) ++crashes_;
  if (fault->effects.costs_time && !is_share(fault->id)) ++waits_in_a_row_;
}

bool ProcessTarget::spares(const Question& question) const {
  if (question.fixed || question.topic.nature != Nature::fault) return false;
  if (!servers_->entries.empty() && waits_in_a_row_ >= most_waits_in_a_row) return true;
  if (!question.topic.name.starts_with("client-crash")) return false;
  if (simulation_) return crashes_ >= most_crashes;
  // A service's other instances go on serving.
  const bool has_others = pool_.init_options.service && pool_.init_options.processes > 1;
  return pool_.starting > 0 || (!has_others && background_->world.now() < pool_.next_crash_at);
}

bool ProcessTarget::works_without_redis() const {
  return !servers_->redis_used && std::ranges::any_of(servers_->entries, &ServerSet::Entry::used);
}

Duration ProcessTarget::cpu_time_of_declared_servers() const { return servers_->cpu_time(); }

// Then the harness has looked at a server that the target may never have used.
bool ProcessTarget::stands_in() const {
  return std::ranges::any_of(traits().workload->schema->ops,
                             [&](Op op) { return is_harness_op(op) && !traits().has(op); });
}

std::optional<Doubt> ProcessTarget::doubt() const {
  for (const ServerSet::Entry& entry : servers_->entries) entry.server.check_alive("during the run");
  const std::string_view noun = pool_.init_options.noun();
  // It may use another Redis, as when the variable's name is wrong.
  if (works_without_redis() && pool_.init_options.service && is_given_redis(*pool_.init_options.service)) {
    return Doubt{
        "the service sent Redis nothing through its proxy, where alone faults can reach it; it must "
        "connect to {redis}, or not be given that if these requests need no Redis",
        stands_in()};
  }
  if (works_without_redis() && stands_in()) {
    return Doubt{fmt::format("the {} sent nothing to Redis, where lockstep filled and read for it; give it a "
                             "`fill` and a `read` of its own",
                             noun),
                 true};
  }
  for (const ServerSet::Entry& entry : servers_->entries) {
    if (entry.used || !pool_.has_answered) continue;
    const std::string& name = entry.server.name();
    return Doubt{
        fmt::format("the {} sent the server `{}` nothing through its proxy, where alone faults can "
                    "reach it; it must connect to {}",
                    noun, name, pool_.init_options.service ? "{" + name + "_port}" : "the `servers` of init"),
        !servers_->redis_used && stands_in()};
  }
  return doubt_of_bypass();
}

std::optional<Doubt> ProcessTarget::doubt_of_bypass() const {
  ProxyUse all = retired_;
  for (const auto& process : processes_) all.add(*process);
  // In `sim` it can reach nothing else, and a short trial may be served from memory.
  if ((!all.bypassed() || simulation_) && (all.sent || !all.answered)) return std::nullopt;
  return Doubt{
      fmt::format("the {} answered calls without a command through the proxy, where alone faults can reach "
                  "it; it must connect to {}",
                  pool_.init_options.noun(), pool_.init_options.service ? "{redis}" : "the `nodes` of init"),
      stands_in()};
}

std::optional<std::string> ProcessTarget::note() const {
  if (pool_.deaths == 0) return std::nullopt;
  return fmt::format("the {} ended by itself {}; the last time, {}", pool_.init_options.noun(),
                     counted(pool_.deaths, "time"), pool_.last_death);
}

}  // namespace lockstep::adapter
