#pragma once

#include "run/prepare.hpp"

// What the speed benchmarks run: a sound recipe of each workload, under client faults.
namespace lockstep::bench {

inline constexpr std::array timed_workloads = {"lock", "stock", "limiter", "register", "queue"};

inline RunSpec sound_recipe(const std::string& workload, const scenario::Overrides& overrides) {
  const std::string file = LOCKSTEP_SOURCE_DIR "/bench/scenarios/" + workload + ".toml";
  return run::prepare({scenario::Scenario::load(file, overrides)}, {"redis-server"}).front();
}

}  // namespace lockstep::bench
