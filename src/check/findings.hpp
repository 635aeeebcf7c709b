// What the `verify` check shares with those that record its calls.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lockstep::inline check {

// One call of `verify` records no more. If it has this many, others may have been left out.
inline constexpr std::size_t most_findings = 1000;
inline constexpr std::size_t longest_finding = 500;

// The subject of a call of `verify` that ran the command of [verify]. That of a function's call is 0.
inline constexpr std::int64_t of_verify_command = 1;

}  // namespace lockstep::inline check
