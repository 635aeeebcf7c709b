#include "adapter/adapter.hpp"

#include <deque>

#include <fmt/core.h>

#include "adapter/adapter_client.hpp"
#include "base/text.hpp"
#include "client/lua_recipe.hpp"

namespace lockstep {
namespace {

using adapter::Host;

// So that each starts within its time on a small machine.
constexpr int most_starting_at_once = 4;
constexpr int steward_group = -1;

// It has the usual `fill` and `read`.
constexpr const char* plain_stock = R"(return { workload = "stock", deduct = function() end })";

}  // namespace

struct Adapter::State {
  State(World& world, adapter::Brief brief)
      : wings(std::make_unique<proxy::Wings>(world)), company{.brief = std::move(brief), .wings = *wings} {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    wings.reset();
    for (const Host& host : hosts) host.dismiss();
  }

  Host& host_of(int group) {
    Host*& host = groups[group];
    if (host == nullptr || host->state() == Host::State::gone) host = &hosts.emplace_back(company);
    return *host;
  }

  [[nodiscard]] bool needs_steward() const {
    return traits.workload == Workload::stock &&
           (traits.has(Op::setup) || traits.has(Op::fill) || traits.has(Op::read));
  }

  Task<> start_all() {
    const adapter::Brief& brief = company.brief;
    const int processes = (brief.clients + brief.clients_per_process - 1) / brief.clients_per_process;
    for (int group = 0; group < std::max(processes, 1); ++group) {
      if (group >= most_starting_at_once) co_await host_of(group - most_starting_at_once).await_start();
      host_of(group);
    }
    co_await host_of(0).await_start();
    traits = host_of(0).traits();
    if (processes > 0 && needs_steward()) host_of(steward_group);
    for (Host& host : hosts) co_await host.await_start();
  }

  std::unique_ptr<proxy::Wings> wings;
  adapter::Company company;
  RecipeTraits traits;
  std::deque<Host> hosts;       // those that are gone too, since their clients last the trial
  std::map<int, Host*> groups;  // of seats
  std::optional<LuaRecipe> stand_in;
};

Adapter::Adapter(World& world, adapter::Brief brief)
    : state_(std::make_unique<State>(world, std::move(brief))) {
  state_->wings->run(state_->start_all());
  if (traits().workload == Workload::stock)
    state_->stand_in.emplace(RecipeFiles{.name = traits().file, .text = plain_stock});
}

Adapter::~Adapter() = default;

const RecipeTraits& Adapter::traits() const { return state_->traits; }

std::unique_ptr<Client> Adapter::make_client(Stage& stage, const Briefing& briefing) {
  State& state = *state_;
  state.wings->stage = &stage;
  const bool steward = briefing.process == Process::harness;
  auto stand_in = state.stand_in ? state.stand_in->make_client(stage, briefing) : nullptr;
  if (steward && stand_in && !state.needs_steward()) return stand_in;
  const int group = steward ? steward_group : (briefing.seat - 1) / state.company.brief.clients_per_process;
  // The fresh client of the calm phase has a fresh process.
  Host& host = steward || briefing.seat > 0 ? state.host_of(group) : state.hosts.emplace_back(state.company);
  return std::make_unique<adapter::AdapterClient>(host, stage, briefing, std::move(stand_in));
}

void Adapter::observe(const Event& event) {
  adapter::Company& company = state_->company;
  company.faults_began = company.faults_began ||
                         (event.as<FaultStart>() != nullptr && event.as<FaultStart>()->name != "clock-skew");
}

bool Adapter::recovering() const {
  return state_->company.starting > 0 || state_->wings->world.now() < state_->company.rested_at;
}

std::optional<std::string> Adapter::doubt() const {
  const auto& hosts = state_->hosts;
  const bool silent = std::ranges::all_of(hosts, [](const Host& host) { return host.commands == 0; }) &&
                      std::ranges::any_of(hosts, [](const Host& host) { return host.counts.answered > 0; });
  if (!silent && std::ranges::none_of(hosts, &Host::bypasses)) return std::nullopt;
  return "the adapter answered calls without a command through the proxy, where alone faults can reach it; "
         "it must connect to the `nodes` of init";
}

std::optional<std::string> Adapter::note() const {
  const adapter::Company& company = state_->company;
  if (company.deaths == 0) return std::nullopt;
  return fmt::format("the adapter ended by itself {}; the last time, {}", counted(company.deaths, "time"),
                     company.last_death);
}

}  // namespace lockstep
