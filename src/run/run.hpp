// Takes a RunSpec from prepare() to its report, histories and replay files. After an interrupt, the trials
// that have ended are still judged and reported.
#pragma once

#include "report/json.hpp"
#include "run/output.hpp"
#include "search/trial_runner.hpp"
#include "verdict/baseline.hpp"

namespace lockstep::run {

enum class Keeping : std::uint8_t {
  none,
  some,  // in `sim`, the first few trials and those of the witnesses; in `live`, all
  all,
};
constexpr auto names_of(Keeping) { return name_list("none", "some", "all"); }

struct RunOptions {
  int jobs = 1;   // servers, in `sim`
  int loops = 1;  // event loops, in `live`
  Keeping history = Keeping::some;
  bool fail_fast = false;
  std::optional<report::Shard> shard;
  std::optional<Baseline> baseline;
  // Told how far the run is, from 0 to 1.
  std::function<void(double)> on_progress = [](double) {};
  std::function<void(const std::string&)> on_notice = [](const std::string& /*line*/) {};
};

// Runs the spec's trials, judges them, writes its histories and replay files, and adds it to the
// report.
void run(const RunSpec& spec, const RunOptions& options, Output& output, report::Report& report);

}  // namespace lockstep::run
