#pragma once

#include "verdict/result.hpp"

namespace lockstep::inline verdict {

// An earlier report, against which only what got worse fails.
class Baseline {
 public:
  // `margin` is the share by which a run may be slower: 1 allows twice the time. Throws InputError.
  Baseline(std::vector<RunReport> runs, const std::string& file, double margin);

  // Marks each check's change, and adds a gate for each figure that both runs have.
  void compare(RunReport& run) const;

 private:
  [[nodiscard]] const RunReport* counterpart(const RunReport& run) const;
  void compare_speed(const RunReport& before, RunReport& run) const;

  std::vector<RunReport> runs_;
  double margin_;
};

}  // namespace lockstep::inline verdict
