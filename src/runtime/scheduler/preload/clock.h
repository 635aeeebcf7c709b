// The virtual clock, in nanoseconds since the epoch. It moves only while every thread waits.
#pragma once

#include <stdint.h>
#include <time.h>

#define NEVER INT64_MAX

int64_t clock_now(void);
// It never goes back. `skew` moves the wall clock alone.
void set_clock(int64_t time, int64_t skew);

// Each gives NEVER for a null time, and `deadline_in_ms` for a negative one.
int64_t deadline_at(clockid_t clock, const struct timespec* time);
int64_t deadline_in(const struct timespec* duration);
int64_t deadline_in_ms(int milliseconds);
struct timespec to_timespec(int64_t nanoseconds);
