#pragma once

#include "check/picture.hpp"

namespace lockstep::report {

// What was going on, up to the violation, that bears on it; and the releases that
// follow.
Picture picture_of(const Scene& scene);

}  // namespace lockstep::report
