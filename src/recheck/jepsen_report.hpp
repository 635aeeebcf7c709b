#pragma once

#include "check/jepsen/models.hpp"
#include "history/source.hpp"
#include "verdict/result.hpp"

namespace lockstep::recheck {

// What the flags of `check` say of the object.
struct JepsenModel {
  jepsen::ModelName name{};
  std::optional<std::string> initial_value;  // as it was typed, since its syntax is the history's
  std::optional<std::int64_t> total_amount;
};

// Reads a history of Jepsen's and judges it. The time limit starts once it is read. Throws InputError.
RunReport check_jepsen_history(TextSource& source, const JepsenModel& model, linear::Limits limits);

}  // namespace lockstep::recheck
