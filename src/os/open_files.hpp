#pragma once

#include <cstdint>

#include "base/errors.hpp"

namespace lockstep::inline os {

// Raises this process's limit on open files as far as it may go, and returns it.
std::int64_t raise_file_limit();

// For a socket that could not be opened.
EnvironmentError no_more_connections(int error);

}  // namespace lockstep::inline os
