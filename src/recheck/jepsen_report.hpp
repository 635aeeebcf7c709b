#pragma once

#include "history/source.hpp"
#include "jepsen/models.hpp"
#include "report/result.hpp"

namespace lockstep {

// Reads a history of Jepsen's and judges it. The time limit starts once it is read. Throws InputError.
RunReport check_jepsen_history(TextSource& source, jepsen::ModelName model, linear::Limits limits);

}  // namespace lockstep
