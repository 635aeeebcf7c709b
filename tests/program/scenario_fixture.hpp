#pragma once

#include "program/program.hpp"
#include "support/workloads.hpp"

namespace lockstep::testing {

inline const std::string probe_adapter =
    "/usr/bin/python3 -S " LOCKSTEP_SOURCE_DIR "/tests/program/adapters/probe.py";

// Runs a scenario that the test writes out, and reads what the run left behind.
class ScenarioTest : public ProgramTest {
 protected:
  // Top-level keys for lock/set-nx or `./mine.lua`, to which a test adds its own.
  static inline const std::string set_nx = "workload = 'lock'\nrecipes = 'lock/set-nx'\n";
  static inline const std::string mine = "workload = 'lock'\nrecipes = './mine.lua'\n";

  Ran run(const std::string& scenario, const Words& flags = {});
  // Writes `mine.lua`: a lock whose acquire has this body, starting on line 2.
  void write_lock(const std::string& acquire, const std::string& more_fields = "") const;

  [[nodiscard]] nlohmann::json first_run() const { return report()["runs"][0]; }
  [[nodiscard]] nlohmann::json check(const std::string& name) const { return first_run()["checks"][name]; }
  // Of the first run.
  [[nodiscard]] std::vector<Event> history() const;
};

// The parameter is the mode. Instantiate it with `worlds` and `world_name`.
class WorldTest : public ScenarioTest, public ::testing::WithParamInterface<std::string> {
 protected:
  [[nodiscard]] static bool live() { return GetParam() == "live"; }
  // Top-level keys that pick the world, and the size of a run in either. A live run ends on a count, so a
  // slow machine tests as much as a fast one. `at_least` is for faults that begin or end by the clock.
  [[nodiscard]] static std::string sized(int trials, int iterations, const std::string& at_least = "1ms");
};

inline const auto worlds = ::testing::Values("sim", "live");
inline std::string world_name(const ::testing::TestParamInfo<std::string>& world) { return world.param; }

template <typename Kind>
std::vector<Kind> all_of_kind(const std::vector<Event>& events) {
  std::vector<Kind> found;
  for (const Event& event : events) {
    if (const auto* body = event.as<Kind>()) found.push_back(*body);
  }
  return found;
}

}  // namespace lockstep::testing
