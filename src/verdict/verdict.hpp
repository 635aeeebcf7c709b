// Turns what trials showed (Evidence) and what the scenario asks (Terms) into a verdict. It runs nothing and
// changes no finding, so a run, its merged shards and its saved history are all decided by this one function.
#pragma once

#include "verdict/baseline.hpp"
#include "verdict/evidence.hpp"
#include "verdict/result.hpp"

namespace lockstep::inline verdict {

struct Judging {
  const Baseline* baseline = nullptr;
  bool partial = false;  // one shard of several, so another may hold an expected violation
};

// Fills in the report's figures, its checks without their witnesses, its gates, its verdict and the reasons.
void decide(const Evidence& evidence, const Terms& terms, const Judging& judging, RunReport& report);

}  // namespace lockstep::inline verdict
