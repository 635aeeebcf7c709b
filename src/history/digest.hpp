#pragma once

#include <cstdint>

#include "history/event.hpp"

namespace lockstep::inline history {

// Folds every field of the event into a trial's hash, the same way on every machine.
std::uint64_t hash_event(std::uint64_t state, const Event& event);

}  // namespace lockstep::inline history
