#pragma once

#include "check/check.hpp"
#include "workloads/register/register.hpp"

namespace lockstep::inline workloads::cas_register {

// The check `linearizable`, which keeps about `remembered` dead values of each key. They change no verdict,
// but let a violation name the call that overwrote a value.
std::unique_ptr<Check> linearizable_remembering(CheckContext context, std::size_t remembered);

}  // namespace lockstep::inline workloads::cas_register
