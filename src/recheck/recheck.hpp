// Judges saved histories, lockstep's or Jepsen's, without a server. A history that is cut off, or too large
// for the limits, may fail but never passes.
#pragma once

#include "check/jepsen/models.hpp"
#include "check/linear/budget.hpp"
#include "history/source.hpp"
#include "verdict/baseline.hpp"
#include "verdict/result.hpp"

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

// What the flags of `check` say of the object.
struct JepsenModel {
  jepsen::ModelName name{};
  std::optional<std::string> initial_value;  // as it was typed, since its syntax is the history's
  std::optional<std::int64_t> total_amount;
};

// Reads a history of Jepsen's and judges it. The time limit starts once it is read. Throws InputError.
RunReport check_jepsen_history(TextSource& source, const JepsenModel& model, linear::Limits limits);

}  // namespace lockstep::recheck
