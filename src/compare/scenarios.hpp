#pragma once

#include "scenario/scenario.hpp"

namespace lockstep::compare {

// The flags of a comparison alone, as they were typed.
struct CompareFlags {
  std::optional<std::string> repeats;
  std::optional<std::string> vary;  // "clients=2,8,32" or "none"
};

// One scenario in the shapes that a comparison runs it in.
struct Compared {
  scenario::Scenario live;                // as written; for the faults that only `live` can show
  std::optional<scenario::Scenario> sim;  // without its faults; absent if nothing of it can be simulated
  scenario::Scenario load;                // without faults, for the figures
  std::vector<scenario::Scenario> curve;  // the same, at each of the points
  int repeats = 0;
  std::string varied;
  std::vector<std::int64_t> points;
};

// Reads [compare] too. Throws InputError.
Compared load_compared(const std::filesystem::path& file, const scenario::Overrides& overrides,
                       const CompareFlags& flags);

}  // namespace lockstep::compare
