#pragma once

#include "targets/process/brief.hpp"
#include "workload/client.hpp"
#include "trial/run_spec.hpp"

namespace lockstep {

// The code under test in `sim`, for any number of trials on one thread.
class Target {
 public:
  Target() = default;
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  virtual ~Target() = default;

  // For a trial that the world has begun, with the settings that it drew. Let go of it before the next.
  virtual std::shared_ptr<Subject> for_trial(World& world, const Settings& settings) = 0;
  // The scripts that it has loaded, by their files.
  [[nodiscard]] virtual std::map<std::string, std::string> scripts() const { return {}; }
};

// The assignment must outlive it.
std::unique_ptr<Target> make_target(const Assignment& assignment);

// For the targets of one plan to share.
std::shared_ptr<adapter::Snapshots> make_snapshots(const Plan& plan, const std::string& server_program);

// What the plan's adapter is told. It refers to the settings.
adapter::Brief brief_of(const Plan& plan, const Settings& settings);
// Starts the adapter of a draft plan once, to learn what it declares. Throws InputError if it cannot run in
// sim.
RecipeTraits interview_in_sim(const Plan& draft, const std::string& server_program);

}  // namespace lockstep
