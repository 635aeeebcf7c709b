#pragma once

#include <boost/core/noncopyable.hpp>

#include "targets/process/brief.hpp"
#include "trial/run_spec.hpp"
#include "workload/client.hpp"

namespace lockstep::inline trial {

// The code under test in `sim`, for any number of trials on one thread.
class TargetFactory : boost::noncopyable {
 public:
  virtual ~TargetFactory() = default;

  // For a trial that the world has begun, with the settings that it drew. Let go of it before the next.
  virtual std::shared_ptr<Target> for_trial(World& world, const Settings& settings) = 0;
  // The scripts that it has loaded, by their files.
  [[nodiscard]] virtual std::map<std::string, std::string> scripts() const { return {}; }
};

// The run spec must outlive it.
std::unique_ptr<TargetFactory> make_target_factory(const RunSpec& run_spec);

// For the targets of one plan to share.
std::shared_ptr<adapter::Snapshots> make_snapshots(const Plan& plan, const std::string& server_program);

// What the plan's adapter is told. It refers to the settings.
adapter::InitOptions init_options_of(const Plan& plan, const Settings& settings);
// Starts the adapter of a draft plan once, to learn what it declares. Throws InputError if it cannot run in
// sim.
RecipeTraits read_traits_in_sim(const Plan& draft, const std::string& server_program);

}  // namespace lockstep::inline trial
