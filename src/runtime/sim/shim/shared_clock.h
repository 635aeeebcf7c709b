// The memory that lockstep shares with a server of the simulation. Times are microseconds since the epoch.
#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): C includes this too

struct SharedClockWords {
  int64_t now;          // written by lockstep
  int64_t steps;        // how often `now` has changed; written after it
  int64_t next_expiry;  // written by the server: the time at which to send LOCKSTEP.EXPIRE, or 0
};
