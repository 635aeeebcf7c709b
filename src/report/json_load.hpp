#pragma once

#include "report/json_values.hpp"

namespace lockstep::report {

Json percentiles_json(const Percentiles& percentiles);
Percentiles read_percentiles(const Json& json);
// A number of units.
Duration read_time(const Json& json, Duration unit);

// "calls_per_s", "fairness" and "load" of a run.
void write_load(const Load& load, Json& run);
Load read_load(const Json& run);

}  // namespace lockstep::report
