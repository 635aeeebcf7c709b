#pragma once

#include "report/result.hpp"
#include "run/output.hpp"
#include "run/player.hpp"

namespace lockstep {

enum class Keeping : std::uint8_t {
  none,
  some,  // in `sim`, the first few trials and those of the witnesses; in `live`, all
  all,
};
constexpr auto names_of(Keeping) { return name_list("none", "some", "all"); }

struct RunOptions {
  int jobs = 1;
  Keeping history = Keeping::some;
  bool fail_fast = false;
  // Told how far the run is, from 0 to 1.
  std::function<void(double)> on_progress = [](double) {};
};

// Plays the assignment's trials, judges them, and writes its files.
RunReport run(const Assignment& assignment, const RunOptions& options, Output& output);

}  // namespace lockstep
