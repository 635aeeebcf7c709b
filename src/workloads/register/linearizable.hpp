#pragma once

#include "check/check.hpp"

namespace lockstep::checks {

// The check `linearizable`, which keeps about `remembered` dead values of each key. They change no verdict,
// but let a violation name the call that overwrote a value.
std::unique_ptr<Check> linearizable_remembering(CheckContext context, std::size_t remembered);

}  // namespace lockstep::checks
