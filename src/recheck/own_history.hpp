#pragma once

#include "check/linear/budget.hpp"
#include "history/source.hpp"
#include "verdict/baseline.hpp"

namespace lockstep::recheck {

// Whose format a history has. It is `unclear` if the text ends before that shows.
enum class Origin : std::uint8_t { lockstep, other, unclear };

// Consumes nothing. Throws InputError.
Origin origin_of(TextSource& source);

struct Rechecking {
  std::optional<std::string> require;  // "a,b", in place of the run's checks
  const Baseline* baseline = nullptr;
  linear::Limits limits = linear::no_limits;
};

// Judges each run in a history of lockstep's as it streams by. Throws InputError.
std::vector<RunReport> check_own_history(TextSource source, const Rechecking& options);

}  // namespace lockstep::recheck
