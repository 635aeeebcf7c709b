#include "targets/process/adapter.hpp"

#include "targets/process/adapter_client.hpp"

namespace lockstep::adapter {
namespace {

// So that each starts within its time on a small machine.
constexpr int most_starting_at_once = 4;
constexpr int admin_group = -1;

}  // namespace

Adapter::Adapter(World& world, InitOptions init_options, std::optional<Simulation> simulation)
    : ProcessTarget(world, std::move(init_options), std::move(simulation)) {
  if (!simulation_) background_->run(start_all());
}

const std::shared_ptr<TargetProcess>& Adapter::process_of(int group, std::uint64_t seed) {
  std::shared_ptr<TargetProcess>& process = groups_[group];
  if (!process || process->state() == TargetProcess::State::gone) process = new_process(seed);
  return process;
}

Task<> Adapter::start_all() {
  const int needed = pool_.init_options.processes;
  for (int group = 0; group < std::max(needed, 1); ++group) {
    if (group >= most_starting_at_once) co_await process_of(group - most_starting_at_once)->await_start();
    process_of(group);
  }
  co_await process_of(0)->await_start();
  pool_.traits = process_of(0)->traits();
  if (needed > 0 && (needs_admin() || traits().has(Op::verify))) process_of(admin_group);
  for (const auto& process : processes_) co_await process->await_start();
}

std::unique_ptr<Client> Adapter::make_client(TrialContext& context, const ClientOptions& client_options) {
  enter(context);
  const bool admin = client_options.process == Process::harness;
  auto stand_in = make_stand_in(context, client_options);
  if (admin && stand_in && !needs_admin() && !traits().has(Op::verify)) return stand_in;
  const bool shared = simulation_ && simulation_->one_process;
  const int group =
      admin || shared ? admin_group : (client_options.slot - 1) / pool_.init_options.clients_per_process;
  // The fresh client of the recovery phase has a fresh process.
  auto process = admin || shared || client_options.slot > 0 ? process_of(group, client_options.seed)
                                                            : new_process(client_options.seed);
  return std::make_unique<AdapterClient>(std::move(process), context, client_options, std::move(stand_in));
}

}  // namespace lockstep::adapter
