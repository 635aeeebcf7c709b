#pragma once

#include <chrono>

#include "cli/out_folder.hpp"
#include "run/run.hpp"

namespace lockstep::cli {

// Shows on standard error how far some runs are. On a terminal that is a bar, which leaves no trace.
// Elsewhere, as in CI, it is one line that grows ever more slowly, or if `verbose` lines for each run.
class Progress : boost::noncopyable {
 public:
  Progress(std::size_t runs, bool verbose);
  ~Progress() { make_way(); }

  // Calls run(), as the next of the runs.
  void run(const RunSpec& spec, run::RunOptions& options, OutFolder& out, report::Report& report);
  // For other output, which then starts on a line of its own.
  void make_way();

 private:
  using Clock = std::chrono::steady_clock;

  void show(const std::string& title, std::size_t done, double share);

  std::size_t runs_;
  bool verbose_;
  bool bar_;
  bool line_open_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_ = start_;
};

// Calls run(), as the next of `total` runs, and shows its progress on standard error.
void run_with_progress(const RunSpec& spec, run::RunOptions& options, OutFolder& out, report::Report& report,
                       std::size_t total);

}  // namespace lockstep::cli
