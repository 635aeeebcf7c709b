#include "load/live_target.hpp"

#include "load/paced_chooser.hpp"
#include "load/sweep.hpp"
#include "targets/lua/lua_recipe.hpp"
#include "targets/process/adapter.hpp"
#include "trial/run_trial.hpp"
#include "trial/target.hpp"

namespace lockstep::load {
namespace {

std::unique_ptr<Stretches> stretches_of(const Plan& plan) {
  std::vector<Stretches::Fault> faults = faults_for_stretches(plan);
  return faults.empty() ? nullptr : std::make_unique<Stretches>(plan.settings, std::move(faults));
}

}  // namespace

struct LiveTarget::State final : Chooser {
  State(const Plan& its_plan, World& its_world)
      : plan(its_plan),
        world(its_world),
        stretches(stretches_of(plan)),
        paced(plan, world, stretches.get()) {}

  int choose(const Question& question) override {
    const bool spared = adapter && adapter->spares(question);
    if (spared && stretches) stretches->postpone();
    return spared ? 0 : paced.choose(question);
  }
  void count_iteration() override { paced.count_iteration(); }

  const Plan& plan;
  World& world;
  std::unique_ptr<Stretches> stretches;
  PacedChooser paced;
  std::optional<lua::LuaRecipe> recipe;
  std::optional<adapter::Adapter> adapter;
  std::optional<Sweep> sweep;
};

LiveTarget::LiveTarget(const Plan& plan, const lua::RecipeFiles& files, World& world)
    : state_(std::make_unique<State>(plan, world)) {
  if (plan.sweep) state_->sweep.emplace(plan, *state_);
  if (!plan.adapter) {
    state_->recipe.emplace(files);
    return;
  }
  world.begin_trial(*state_, plan.settings.rules.time_scale());
  state_->adapter.emplace(world, init_options_of(plan, plan.settings));
}

LiveTarget::~LiveTarget() = default;

Chooser& LiveTarget::chooser() { return state_->sweep ? static_cast<Chooser&>(*state_->sweep) : *state_; }

std::vector<std::int64_t> LiveTarget::play(const std::function<void(Event&&)>& record) {
  const Plan& plan = state_->plan;
  World& world = state_->world;
  std::optional<Sweep>& sweep = state_->sweep;
  const auto observe = [&](Event&& event) {
    if (sweep) sweep->observe(event);
    record(std::move(event));
  };
  const auto foresee = [&](TrialContext& context, const Point& point) {
    if (sweep) sweep->reach(context, point);
  };
  Target& target = state_->adapter ? static_cast<Target&>(*state_->adapter) : state_->recipe.value();
  auto landed = run_trial(world, chooser(), plan, target, observe, foresee, state_->stretches.get());
  if (const auto shortfall = state_->paced.shortfall(world.now()))
    record({world.now(), Process::harness, Doubt{*shortfall}});
  return landed;
}

Time LiveTarget::progress(Time now) const {
  const Settings& settings = state_->plan.settings;
  if (state_->sweep) return std::max(now, scaled(settings.duration, state_->sweep->share_done()));
  if (state_->stretches && settings.open_ended)
    return std::max(Duration(1), scaled(settings.duration, state_->stretches->share_done()));
  // Zero would announce the start again.
  return std::clamp(settings.warmup + scaled(settings.duration - settings.warmup, state_->paced.share_done()),
                    Duration(1), now);
}

void LiveTarget::add_notes(TrialResult& trial_result) const {
  if (state_->sweep) trial_result.notes.push_back(state_->sweep->summary());
  trial_result.not_tested = state_->plan.not_tested;
  if (const auto missed = state_->stretches ? state_->stretches->points_missed() : std::nullopt)
    trial_result.not_tested.push_back(*missed);
  if (const auto note = state_->adapter ? state_->adapter->note() : std::nullopt)
    trial_result.notes.push_back(*note);
}

RecipeTraits read_traits(const Plan& plan, World& world) {
  PacedChooser chooser(plan, world);
  world.begin_trial(chooser, plan.settings.rules.time_scale());
  adapter::InitOptions init_options = init_options_of(plan, plan.settings);
  init_options.clients = 0;
  return adapter::Adapter(world, std::move(init_options)).traits();
}

}  // namespace lockstep::load
