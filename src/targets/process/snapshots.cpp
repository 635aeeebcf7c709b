#include "targets/process/snapshots.hpp"

#include "targets/process/adapter_protocol.hpp"
#include "targets/process/sim_process.hpp"

namespace lockstep::adapter {
namespace {

using namespace std::chrono_literals;
using scheduler::ScheduledProcess;

// A trial that needs more starts them afresh, since each snapshot keeps its memory.
constexpr int most_snapshots = 24;
// Each trial begins by writing it anew.
constexpr std::uintmax_t largest_scratch = std::uintmax_t{64} << 20U;
// How long before every trial a snapshot gets its init. It then stands still until it is forked.
constexpr Duration time_for_init = 5s;

// A process's clock cannot go back, so its warm-up lies in the past.
Duration time_for_warm_up(const InitOptions& init_options) {
  return std::min<Duration>(init_options.rules.time_scale(), 24h * 10) * 300 + 1h;
}

SimLaunch start_afresh(const InitOptions& init_options, int identity) {
  const Duration start = std::chrono::milliseconds(first_epoch_ms) - time_for_warm_up(init_options) - 1h;
  ShellCommand command = command_of(init_options, addresses_in_sim(init_options.layout),
                                    SCHEDULER_FIRST_PORT + SCHEDULER_SERVICE + identity);
  // Programs seed their generators with the time.
  ScheduledProcess::Launch launch{command.text,      init_options.folder,
                                  identity,          start + identity * 1001ms,
                                  init_options.seed, std::move(command.environment)};
  if (init_options.service) launch.service_folder = init_options.scratch->path();
  return {std::make_shared<ScheduledProcess>(launch)};
}

// One process outside any trial.
class StandaloneProcess {
 public:
  StandaloneProcess(World& world, const InitOptions& init_options, SimLaunch process)
      : background_(std::make_unique<proxy::BackgroundTasks>(world)),
        pool_{.init_options = init_options, .background = *background_},
        process_(pool_, std::move(process), 0) {}
  ~StandaloneProcess() { background_.reset(); }

  RecipeTraits traits() {
    background_->run(process_.await_start());
    return process_.traits();
  }

  bool close() {
    bool closed = false;
    background_->run(await_close(&closed));
    return closed;
  }

  // It lets the time pass first, so that work in the background shows.
  std::optional<InitRecord> record_of_init() {
    std::optional<InitRecord> record;
    background_->run(await_record(&record));
    return record;
  }

 private:
  Task<> await_close(bool* closed) { *closed = co_await protocol_of(process_).close(); }
  Task<> await_record(std::optional<InitRecord>* record) {
    co_await background_->sleep(time_for_init);
    *record = co_await process_.record_of_init();
  }

  std::unique_ptr<proxy::BackgroundTasks> background_;
  ProcessPool pool_;
  SimProcess process_;
};

}  // namespace

Snapshots::Snapshots(const InitOptions& init_options, RecipeTraits traits, MakeWorld make_world,
                     WarmUp warm_up)
    : init_options_(init_options.with_new_scratch()),
      traits_(std::move(traits)),
      make_world_(std::move(make_world)),
      warm_up_(std::move(warm_up)),
      most_(init_options.needs_scratch
                ? std::min(init_options.processes + (init_options.service ? 0 : 2), most_snapshots)
                : most_snapshots) {
  if (!init_options_.scratch || !traits_.forks) return;
  // All at once, since what a process does to the folder as it starts must be there in every trial.
  for (int identity = 0; identity < most_; ++identity) snapshot(identity);
  if (init_options_.scratch->size() > largest_scratch)
    throw scheduler::Unschedulable("has over 64 MiB in {dir} when it has started");
  init_options_.scratch->save();
}

Snapshots::~Snapshots() {
  // So that they end alongside each other.
  for (const auto& [identity, snapshot] : snapshots_) snapshot->process->kill();
}

Simulation Snapshots::simulation() {
  if (init_options_.scratch) init_options_.scratch->restore();
  return {.traits = traits_,
          .start = [this](int identity) { return start(identity); },
          .scratch = init_options_.scratch};
}

SimLaunch Snapshots::start(int identity) {
  if (!traits_.forks || identity >= most_) return start_afresh(init_options_, identity);
  const SimLaunch& original = snapshot(identity);
  // It has ended as it started, and its SimProcess will say so.
  if (original.process->ending()) return original;
  return {.process = ScheduledProcess::fork_of(*original.process),
          .init = original.init,
          .afresh = [this, identity] { return start_afresh(init_options_, identity); }};
}

const SimLaunch& Snapshots::snapshot(int identity) {
  std::unique_lock lock(mutex_);
  while (!snapshots_.contains(identity)) {
    // While another thread takes this one, take one that every trial will need.
    int next = identity;
    while (begun_.contains(next) && next < std::min(init_options_.processes, most_ - 1)) ++next;
    if (!begun_.insert(next).second) {
      taken_.wait(lock);
      continue;
    }
    lock.unlock();
    std::unique_ptr<SimLaunch> taken;
    try {
      taken = std::make_unique<SimLaunch>(take_snapshot(next));
    } catch (...) {
      lock.lock();
      begun_.erase(next);
      taken_.notify_all();
      throw;
    }
    lock.lock();
    snapshots_[next] = std::move(taken);
    taken_.notify_all();
  }
  return *snapshots_.at(identity);
}

SimLaunch Snapshots::take_snapshot(int identity) const {
  SimLaunch snapshot = start_afresh(init_options_, identity);
  // What a warm-up left in {dir} would be there in every trial.
  const bool may_warm_up = traits_.closes && !init_options_.scratch;
  const bool warm = may_warm_up && warm_up(snapshot);
  if (may_warm_up && !warm) snapshot = start_afresh(init_options_, identity);

  const std::unique_ptr<World> world = make_world_();
  const SimLaunch lagging{.process = snapshot.process, .lag = time_for_init};
  snapshot.init = StandaloneProcess(*world, init_options_, lagging).record_of_init();
  if (snapshot.init) return snapshot;
  // Its forks must get an init of their own.
  snapshot = start_afresh(init_options_, identity);
  return warm && !warm_up(snapshot) ? start_afresh(init_options_, identity) : snapshot;
}

// A JVM spends far longer on loading and compiling than on a trial. False if the process is of no more use.
bool Snapshots::warm_up(const SimLaunch& fresh) const {
  const std::unique_ptr<World> world = make_world_();
  const Duration lag = time_for_warm_up(init_options_);
  const auto the_one = [&](int identity) {
    if (identity > 0) throw InputError("it ended");
    return SimLaunch{.process = fresh.process, .lag = lag};
  };
  try {
    {
      Adapter adapter(*world, init_options_,
                      Simulation{.traits = traits_, .start = the_one, .one_process = true});
      warm_up_(*world, adapter);
    }
    const bool closed = StandaloneProcess(*world, init_options_, {fresh.process, InitRecord(), lag}).close();
    return closed && world->now() < lag - time_for_init;
  } catch (const scheduler::Unschedulable&) {
    throw;
  } catch (const InputError&) {
    // If it does that in a trial too, it is reported there.
    return false;
  }
}

std::shared_ptr<Snapshots> SnapshotPool::borrow() {
  std::unique_lock lock(mutex_);
  if (!free_.empty() && !free_.back()->has_scratch()) return free_.back();
  std::shared_ptr<Snapshots> snapshots;
  if (!free_.empty()) {
    snapshots = std::move(free_.back());
    free_.pop_back();
  }
  lock.unlock();
  if (!snapshots) snapshots = make_();
  const auto give_back = [pool = shared_from_this(), snapshots](Snapshots* /*the same*/) {
    const std::lock_guard held(pool->mutex_);
    pool->free_.push_back(snapshots);
  };
  return {snapshots.get(), give_back};
}

Simulation without_snapshots(const InitOptions& options, const RecipeTraits& traits) {
  const InitOptions init_options = options.with_new_scratch();
  return {.traits = traits,
          .start = [init_options](int identity) { return start_afresh(init_options, identity); },
          .proven = false,
          .scratch = init_options.scratch};
}

RecipeTraits read_traits_in_sim(World& world, const InitOptions& options) {
  if (options.servers) throw scheduler::Unschedulable("uses [servers], which run in real time");
  const InitOptions init_options = options.with_new_scratch();
  const SimLaunch process = start_afresh(init_options, 0);
  StandaloneProcess standalone(world, init_options, process);
  RecipeTraits traits = standalone.traits();
  // To start its instances anew in each trial would take too long.
  if (init_options.service && !standalone.record_of_init())
    throw scheduler::Unschedulable("writes keys, subscribes or waits on Redis as it starts");
  if (init_options.service && (!traits.forks || world.now() > 2 * time_for_init))
    throw scheduler::Unschedulable(traits.forks ? "waits for seconds before it is ready"
                                                : "cannot be forked on this machine");
  traits.runtime = process.process->runtime();
  return traits;
}

}  // namespace lockstep::adapter
