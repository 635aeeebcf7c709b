#pragma once

#include "runtime/core/client_connection.hpp"

namespace lockstep::inline runtime {

// Takes a request to the trial's Store and its reply back, past the same two fault points as a command, where
// it is named DB.GET, DB.SET or EFFECT. It has no timeout, so it never runs after this has returned. The
// reply is the value, nil or OK.
Task<Answer> use_store(std::shared_ptr<Strand> strand, StoreAccess access);

}  // namespace lockstep::inline runtime
