#include "load/live_trial.hpp"

#include <atomic>

#include <fmt/format.h>

#include "faults/declared_servers.hpp"
#include "load/event_queue.hpp"
#include "load/paced_chooser.hpp"
#include "load/sweep.hpp"
#include "load/without_redis.hpp"
#include "os/descriptor.hpp"
#include "os/interrupt.hpp"
#include "redis/managed/deployment.hpp"
#include "runtime/live/live_world.hpp"
#include "scenario/scenario.hpp"
#include "targets/lua/lua_recipe.hpp"
#include "trial/recorder.hpp"
#include "trial/run_trial.hpp"
#include "trial/target.hpp"
#include "workload/workload.hpp"

namespace lockstep::load {
namespace {

// The code under test in a trial in real time, be it a recipe or an adapter, and who decides that trial.
class LiveTarget final : public Chooser {
 public:
  // Returns when an adapter's processes are ready. Begin the world's trial after it.
  LiveTarget(const Plan& plan, const lua::RecipeFiles& files, World& world)
      : plan_(plan), world_(world), stretches_(stretches_of(plan)), paced_(plan, world, stretches_.get()) {
    if (plan.sweep) sweep_.emplace(plan, *this);
    if (!plan.adapter) {
      recipe_.emplace(files, &plan.workload());
      return;
    }
    world.begin_trial(*this, plan.settings.rules.time_scale());
    adapter_ = make_process_target(world, init_options_of(plan, plan.settings));
    processes_ = dynamic_cast<const adapter::ProcessTarget*>(adapter_.get());
  }

  int choose(const Question& question) override {
    const bool spared = adapter_ && adapter_->spares(question);
    if (spared && stretches_) stretches_->postpone();
    return spared ? 0 : paced_.choose(question);
  }
  void count_iteration() override { paced_.count_iteration(); }

  void cut_short() {
    if (stretches_ && plan_.settings.open_ended && !sweep_) stretches_->cut_short();
  }

  Chooser& chooser() { return sweep_ ? static_cast<Chooser&>(*sweep_) : *this; }

  // Returns how often each of the plan's faults was injected.
  std::vector<std::int64_t> run(const std::function<void(Event&&)>& record) {
    const auto observe = [&](Event&& event) {
      if (sweep_) sweep_->observe(event);
      auto* reading = std::get_if<Reading>(&event.body);
      if (reading != nullptr && reading->server_cpu && processes_ != nullptr)
        *reading->server_cpu += processes_->cpu_time_of_declared_servers();
      record(std::move(event));
    };
    const auto foresee = [&](TrialContext& context, const Point& point) {
      if (sweep_) sweep_->reach(context, point);
    };
    Target& target = adapter_ ? *adapter_ : recipe_.value();
    auto injected = run_trial(world_, chooser(), plan_, target, observe, foresee, stretches_.get()).injected;
    if (const auto shortfall = paced_.shortfall(world_.now()))
      record({world_.now(), Process::harness, Doubt{*shortfall}});
    return injected;
  }

  // How far into the plan's duration the trial is. A sweep goes by its injections.
  [[nodiscard]] Time progress(Time now) const {
    const Settings& settings = plan_.settings;
    if (sweep_) return std::max(now, scaled(settings.duration, sweep_->share_done()));
    if (stretches_ && settings.open_ended)
      return std::max(Duration(1), scaled(settings.duration, stretches_->share_done()));
    // Zero would announce the start again.
    return std::clamp(settings.warmup + scaled(settings.duration - settings.warmup, paced_.share_done()),
                      Duration(1), now);
  }

  void add_notes(TrialResult& result) const {
    if (sweep_) result.notes.push_back(sweep_->summary());
    result.not_tested = plan_.not_tested;
    if (const auto missed = stretches_ ? stretches_->points_missed() : std::nullopt)
      result.not_tested.push_back(*missed);
    if (adapter_) std::ranges::move(adapter_->not_tested(), std::back_inserter(result.not_tested));
    if (const auto note = adapter_ ? adapter_->note() : std::nullopt) result.notes.push_back(*note);
    if (processes_ != nullptr && processes_->works_without_redis()) discount_redis_faults(result);
  }

 private:
  // They touched nothing, so the target has not survived them.
  void discount_redis_faults(TrialResult& result) const {
    result.not_tested.emplace_back(redis_unused);
    for (std::size_t index = 0; index < result.injected.size(); ++index) {
      const FaultKind& kind = *plan_.faults.at(index).kind;
      if (!hits_only_redis(kind)) continue;
      result.injected[index] = 0;
      add_once(result.not_tested, fmt::format("{}: it hits only Redis", kind.name));
    }
  }

  const Plan& plan_;
  World& world_;
  std::unique_ptr<Stretches> stretches_;
  PacedChooser paced_;
  std::optional<lua::LuaRecipe> recipe_;
  std::unique_ptr<Target> adapter_;  // or service
  const adapter::ProcessTarget* processes_ = nullptr;
  std::optional<Sweep> sweep_;
};

// On the user's server, the plan moves under a prefix of its own.
std::unique_ptr<redis::Deployment> deploy_for(const RunSpec& spec, Plan& plan) {
  if (!spec.external) return redis::deploy(spec.server_program, plan.settings.layout);
  promise_orderly_end();
  return deploy_external(*spec.external, plan);
}

}  // namespace

TrialResult run_live(const RunSpec& spec, const LiveOptions& options) {
  constexpr Duration progress_interval = std::chrono::milliseconds(100);
  Plan plan = spec.plan;
  const auto world = live::make_live_world(deploy_for(spec, plan), options.jobs);
  fit_to_recipe(plan, spec.files, *world);
  LiveTarget live_target(plan, spec.files, *world);

  world->begin_trial(live_target.chooser(), plan.settings.rules.time_scale());
  options.on_time(Time());
  std::atomic<bool> failed = false;
  Recorder recorder({0, world->epoch_ms(), plan.settings.rules, scenario::resolved_json(plan)},
                    plan.workload().checks, plan.policy, Recorder::Keeps::latest, options.history);
  recorder.on_example = [&](const Findings& findings) {
    if (findings.untolerated() && plan.requires_check(findings.kind->name)) failed = true;
  };
  EventQueue queue([&](Event&& event) { recorder.feed(std::move(event)); });
  Time next_progress = progress_interval;
  auto injected = live_target.run([&](Event&& event) {
    if (event.time >= next_progress) {
      options.on_time(live_target.progress(event.time));
      next_progress = event.time + progress_interval;
      if (options.ends_on_failure && failed) live_target.cut_short();
    }
    queue.send(std::move(event));
  });
  queue.finish();
  TrialResult result = recorder.finish();
  result.injected = std::move(injected);
  live_target.add_notes(result);
  if (const auto note = spec.external ? note_on_clock(*world) : std::nullopt) result.notes.push_back(*note);
  std::ranges::move(world->deployment()->notes(), std::back_inserter(result.notes));
  return result;
}

RecipeTraits read_adapter_traits(const RunSpec& draft) {
  Plan plan = draft.plan;
  const auto world = live::make_live_world(deploy_for(draft, plan), 1);
  PacedChooser chooser(plan, *world);
  world->begin_trial(chooser, plan.settings.rules.time_scale());
  adapter::InitOptions options = init_options_of(plan, plan.settings);
  options.processes = 0;
  return make_process_target(*world, std::move(options))->traits();
}

std::int64_t connections_per_node(const Plan& plan) {
  // The control connection, the heartbeat, the admin client and the fresh prober.
  constexpr int of_the_harness = 4;
  return plan.settings.clients + of_the_harness;
}

void raise_file_limit_for(const Plan& plan) {
  // Ours, or those that a server of ours keeps back from its clients under the same limit.
  constexpr int other_files = 40;
  const Settings& settings = plan.settings;
  if (settings.mode != Mode::live) return;
  const int nodes = settings.layout.topology == redis::Topology::independent ? settings.layout.nodes : 1;
  const std::int64_t needed = (connections_per_node(plan) * nodes) + other_files;
  const std::int64_t limit = raise_file_limit();
  if (needed <= limit) return;
  throw EnvironmentError(fmt::format(
      "{}: {} clients need at least {} open files, and the hard limit is {}; raise `ulimit -Hn`, or "
      "use fewer clients",
      plan.scenario, settings.clients, needed, limit));
}

}  // namespace lockstep::load
