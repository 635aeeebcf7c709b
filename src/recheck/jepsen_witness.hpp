#pragma once

#include "check/jepsen/judgement.hpp"
#include "verdict/result.hpp"

namespace lockstep::recheck {

// The calls around a violation, as a story and as swim lanes. Places in the file stand in for instants.
Witness jepsen_witness(const jepsen::History& history, const jepsen::Judgement& judgement);

}  // namespace lockstep::recheck
