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

#include "targets/process/adapter.hpp"

namespace lockstep::adapter {

class Snapshots {
 public:
  // Gives a world of its own, in which a trial has begun.
  using MakeWorld = std::function<std::unique_ptr<World>()>;
  // Plays that trial, the same each time.
  using WarmUp = std::function<void(World&, Subject&)>;

  // What the brief refers to must outlive this.
  Snapshots(Brief brief, RecipeTraits traits, MakeWorld make_world, WarmUp warm_up);
  Snapshots(const Snapshots&) = delete;
  Snapshots& operator=(const Snapshots&) = delete;
  ~Snapshots();

  // For any number of trials, on any threads.
  Simulation simulation();

 private:
  SimProcess start(int identity);
  const SimProcess& snapshot(int identity);
  [[nodiscard]] SimProcess take_snapshot(int identity) const;
  [[nodiscard]] bool warm_up(const SimProcess& fresh) const;

  const Brief brief_;
  const RecipeTraits traits_;
  const MakeWorld make_world_;
  const WarmUp warm_up_;

  std::mutex mutex_;
  std::condition_variable taken_;
  std::set<int> begun_;
  std::map<int, std::unique_ptr<SimProcess>> snapshots_;
};

// For one trial, before it is known that the adapter answers calls.
Simulation without_snapshots(const Brief& brief, const RecipeTraits& traits);

// Starts the adapter once, in a world that has begun a trial, to learn what it declares. Throws
// Unschedulable.
RecipeTraits interview_in_sim(World& world, const Brief& brief);

}  // namespace lockstep::adapter
