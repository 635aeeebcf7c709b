// Where the processes of an adapter come from in `sim`.
//
// The Nth process of every trial is a fork of the Nth snapshot. One snapshot for all would be cheaper, but
// its forks would share what the program has drawn so far, such as a client's id or the state of Math.random.
// A snapshot has answered init, unless that wrote keys or subscribed. Where a process cannot fork, each is
// started afresh.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>

#include <boost/core/noncopyable.hpp>

#include "targets/process/adapter.hpp"

namespace lockstep::adapter {

class Snapshots : boost::noncopyable {
 public:
  // Gives a world of its own, in which a trial has begun.
  using MakeWorld = std::function<std::unique_ptr<World>()>;
  // Runs that trial, the same each time.
  using WarmUp = std::function<void(World&, Target&)>;

  // What `init_options` refers to must outlive this.
  Snapshots(const InitOptions& init_options, RecipeTraits traits, MakeWorld make_world, WarmUp warm_up);
  ~Snapshots();

  // For one trial. Trials on any threads may share it, unless it has a scratch folder, which this resets.
  Simulation simulation();
  [[nodiscard]] bool has_scratch() const { return init_options_.needs_scratch; }

 private:
  SimLaunch start(int identity);
  const SimLaunch& snapshot(int identity);
  [[nodiscard]] SimLaunch take_snapshot(int identity) const;
  [[nodiscard]] bool warm_up(const SimLaunch& fresh) const;

  const InitOptions init_options_;
  const RecipeTraits traits_;
  const MakeWorld make_world_;
  const WarmUp warm_up_;
  const int most_;

  std::mutex mutex_;
  std::condition_variable taken_;
  std::set<int> begun_;
  std::map<int, std::unique_ptr<SimLaunch>> snapshots_;
};

// The snapshots of one plan. Processes know their scratch folder by its path, so where there is one, each
// runner of trials needs snapshots of its own.
class SnapshotPool : public std::enable_shared_from_this<SnapshotPool> {
 public:
  explicit SnapshotPool(std::function<std::shared_ptr<Snapshots>()> make)
      : make_(std::move(make)), free_{make_()} {}

  // From any thread.
  std::shared_ptr<Snapshots> borrow();

 private:
  const std::function<std::shared_ptr<Snapshots>()> make_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Snapshots>> free_;
};

// For one trial, before it is known that the adapter answers calls.
Simulation without_snapshots(const InitOptions& init_options, const RecipeTraits& traits);

// Starts the adapter once, in a world that has begun a trial, to learn what it declares. Throws
// Unschedulable.
RecipeTraits read_traits_in_sim(World& world, const InitOptions& init_options);

}  // namespace lockstep::adapter
