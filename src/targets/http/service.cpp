#include "targets/http/service.hpp"

#include <fmt/format.h>

#include "targets/http/service_client.hpp"
#include "targets/process/sim_process.hpp"

namespace lockstep::service {
namespace {

constexpr Topic cold_start{"cold-start", Nature::input};
constexpr Topic service_dice{"service-dice", Nature::input};
constexpr double cold_start_chance = 0.04;

}  // namespace

Service::Service(World& world, adapter::InitOptions init_options,
                 std::optional<adapter::Simulation> simulation)
    : ProcessTarget(world, std::move(init_options), std::move(simulation)),
      instances_(static_cast<std::size_t>(spec().instances)) {
  if (!simulation_) background_->run(start_all());
}

// One after another, as in a rolling start, since each may create the same tables.
Task<> Service::start_all() {
  for (int index = 0; index < std::max(pool_.init_options.processes, 1); ++index)
    co_await instance(index)->await_start();
  pool_.traits = instances_.front()->traits();
}

const std::shared_ptr<TargetProcess>& Service::instance(int index) {
  std::shared_ptr<TargetProcess>& process = instances_.at(static_cast<std::size_t>(index));
  if (process && process->state() != TargetProcess::State::gone) return process;
  process = simulation_ ? start_in_sim(index, process != nullptr) : new_process(0);
  http_of(*process).number = index + 1;
  return process;
}

std::shared_ptr<TargetProcess> Service::start_in_sim(int index, bool again) {
  // A real start may take as long as ten trials, so most restarts are forks of the instance's snapshot. Those
  // skip what the service does as it starts, so a violation is confirmed with real ones.
  const int start = starts_++;
  const bool cold =
      again &&
      (background_->context->chooser.choose({{.call = start}, cold_start, 2, cold_start_chance}) != 0 ||
       pool_.punctual);
  return new_process(mix(seed_, static_cast<std::uint64_t>(start)), simulation_->start(cold ? start : index));
}

std::unique_ptr<Client> Service::make_client(TrialContext& context, const ClientOptions& client_options) {
  enter(context);
  // Before the stock is filled, as in `live`.
  if (simulation_ && starts_ == 0) {
    // Mixed, or it could cancel the identity, with which a process mixes it in the same way.
    seed_ = mix(service_dice.id, static_cast<std::uint64_t>(context.chooser.pick({}, service_dice, 1 << 30)));
    for (int index = 0; index < spec().instances; ++index) instance(index);
  }
  auto stand_in = make_stand_in(context, client_options);
  if (client_options.process == Process::harness && stand_in && !needs_admin()) return stand_in;
  return std::make_unique<ServiceClient>(*this, context, client_options, std::move(stand_in));
}

void Service::observe(const Event& event) {
  ProcessTarget::observe(event);
  const auto* exchange = event.as<Exchange>();
  // Its locks are then the very thing under test, and the workload knows how long they last.
  if (exchange != nullptr && event.process != Process::harness &&
      !pool_.init_options.rules.schema->has_sections)
    locks_.observe(*exchange, *background_);
}

std::vector<std::string> Service::not_tested() const {
  const Duration longest = locks_.longest();
  if (locks_.longest_cut_short ||
      longest <= std::max(longest_lock_outlasted_in_live, pool_.init_options.rules.time_scale()))
    return {};
  const Schema& schema = *pool_.init_options.rules.schema;
  return {fmt::format(
      "pauses that outlast the service's own lock of {}: shorten that for the test, or set {}.{} to it",
      show_duration(longest), schema.name, schema.time_scale == nullptr ? "ttl" : schema.time_scale->name)};
}

}  // namespace lockstep::service
