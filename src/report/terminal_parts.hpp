// The tables and remarks from which the terminal's report is put together.
#pragma once

#include <span>

#include "report/columns.hpp"
#include "verdict/result.hpp"

namespace lockstep::report {

using Runs = std::span<const RunReport>;

// Each level saves lines over the one before it.
enum class Brevity : std::uint8_t {
  verbose,
  ample,
  no_table,   // nor the checks' counts, nor the gates that hold
  packed,     // gaps share lines, and so do known limits
  topics,     // gaps lose their reasons
  overviews,  // of several scenarios: known limits lose their faults and lines, and gaps are cut short
};

// Stretches of runs that share their scenario, server and mode.
std::vector<Runs> by_scenario(Runs runs);

// "14,120".
std::string with_commas(std::int64_t count);
// "sim, redis 7.0.15, seed 1".
std::string setting_text(const RunReport& run);

// A heading and a row for each run of one scenario. When verbose, also the checks and the faults.
std::string runs_table(Runs runs, Brevity brevity, const Painter& painter);

// All of a run's load figures.
std::string load_text(const RunReport& run, const Painter& painter);
// One table of the calls of those runs that show their load in brief.
std::string brief_load_text(Runs runs, Brevity brevity, const Painter& painter);

// Reasons, notes and what was not tested. What several runs share is said once.
std::string remarks_text(Runs runs, Brevity brevity, const Painter& painter);

// The known limits of the runs that did not fail, but for the expected violation of the check `told`.
std::string limits_text(Runs runs, Brevity brevity, const Painter& painter, std::string_view told = "");

}  // namespace lockstep::report
