#pragma once

#include "run/prepare.hpp"

// What the speed benchmarks run: a sound recipe of each workload, under client faults.
namespace lockstep::bench {

inline constexpr std::array workloads = {Workload::lock, Workload::stock, Workload::limiter,
                                         Workload::cas_register, Workload::queue};

inline RunSpec sound_recipe(Workload workload, const scenario::Overrides& overrides) {
  const std::string file = LOCKSTEP_SOURCE_DIR "/bench/scenarios/" + std::string(name_of(workload)) + ".toml";
  return run::prepare({scenario::Scenario::load(file, overrides)}, {"redis-server"}).front();
}

}  // namespace lockstep::bench
