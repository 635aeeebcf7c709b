// What the clock offers to the module in the same library.
#pragma once

#include "shared_clock.h"

#pragma GCC visibility push(hidden)

// Null outside the server's main thread, and if the memory could not be mapped.
struct SharedClockWords* shared_clock(void);
// Microseconds since the epoch.
int64_t wall_clock(void);
// Call it once the server has chosen its monotonic clock.
void hold_processor_clock(void);

#pragma GCC visibility pop
