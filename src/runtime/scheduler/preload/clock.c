#include "runtime/scheduler/preload/clock.h"

#include <errno.h>
#include <sys/time.h>

#include "runtime/scheduler/preload/libc.h"
#include "runtime/scheduler/preload/process.h"
#include "runtime/scheduler/preload/threads.h"

static const int64_t second = 1000000000;

static int64_t now;
static int64_t boot_time;
static int64_t wall_skew;

int64_t clock_now(void) {
  this_process();
  return now;
}

void set_clock(int64_t time, int64_t skew) {
  // A long uptime would be too coarse as a float, and asyncio would spin on timers that are never quite due.
  if (now == 0) boot_time = time - (1000 * second);
  if (time > now) now = time;
  wall_skew = skew;
}

// As on different machines, no two processes read the same nanosecond or have the same uptime. Programs make
// tokens and seeds of both.
static int64_t offset_of(clockid_t clock) {
  const int64_t identity = this_process()->identity;
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI)
    return wall_skew + (identity * 1001);
  return (identity * 1234567891) - boot_time;
}

static int64_t later_by(int64_t base, const struct timespec* time) {
  int64_t sum = 0;
  const bool far = time == NULL || __builtin_mul_overflow(time->tv_sec, second, &sum) ||
                   __builtin_add_overflow(sum, time->tv_nsec, &sum) ||
                   __builtin_add_overflow(sum, base, &sum);
  return far ? NEVER : sum;
}

int64_t deadline_at(clockid_t clock, const struct timespec* time) {
  return later_by(-offset_of(clock), time);
}
int64_t deadline_in(const struct timespec* duration) { return later_by(clock_now(), duration); }
int64_t deadline_in_ms(int milliseconds) {
  return milliseconds < 0 ? NEVER : clock_now() + (milliseconds * (second / 1000));
}

struct timespec to_timespec(int64_t nanoseconds) {
  return (struct timespec){.tv_sec = nanoseconds / second, .tv_nsec = nanoseconds % second};
}

static struct timespec read_clock(clockid_t clock) {
  count_spin(1);
  return to_timespec(clock_now() + offset_of(clock));
}

static void sleep_until(int64_t deadline) { park(NULL, NULL, 0, deadline); }

REPLACES int clock_gettime(clockid_t clock, struct timespec* time) {
  *time = read_clock(clock);
  return 0;
}

REPLACES int gettimeofday(struct timeval* time, void* zone) {
  (void)zone;
  const struct timespec wall = read_clock(CLOCK_REALTIME);
  *time = (struct timeval){.tv_sec = wall.tv_sec, .tv_usec = wall.tv_nsec / 1000};
  return 0;
}

REPLACES time_t time(time_t* copy) {
  const time_t seconds = read_clock(CLOCK_REALTIME).tv_sec;
  if (copy != NULL) *copy = seconds;
  return seconds;
}

REPLACES int clock_nanosleep(clockid_t clock, int flags, const struct timespec* time, struct timespec* left) {
  (void)left;
  sleep_until((flags & TIMER_ABSTIME) != 0 ? deadline_at(clock, time) : deadline_in(time));
  return 0;
}

REPLACES int nanosleep(const struct timespec* duration, struct timespec* left) {
  (void)left;
  sleep_until(deadline_in(duration));
  return 0;
}

REPLACES int usleep(useconds_t microseconds) {
  sleep_until(clock_now() + (microseconds * INT64_C(1000)));
  return 0;
}

REPLACES unsigned sleep(unsigned seconds) {
  sleep_until(clock_now() + (seconds * second));
  return 0;
}
