// Preloaded into the server, whose wall clock then reads the shared memory that LOCKSTEP_CLOCK names. It is
// C, so that it brings no runtime with it.
#include "clock_shim.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { micros_per_second = 1000000, nanos_per_micro = 1000 };

// Set in the main thread alone, which runs every command. Other threads, such as jemalloc's, turn the time
// into deadlines for the kernel: they would spin on a clock that is behind, and oversleep on one that is
// ahead.
static _Thread_local struct SharedClockWords* virtual_clock __attribute__((tls_model("initial-exec")));

// On failure the clock stays real, which ClockedServer finds out.
__attribute__((constructor)) static void map_clock(void) {
  const char* path = getenv("LOCKSTEP_CLOCK");
  const int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return;
  void* words = mmap(NULL, sizeof *virtual_clock, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (words != MAP_FAILED) virtual_clock = words;
}

struct SharedClockWords* shared_clock(void) { return virtual_clock; }

int64_t wall_clock(void) {
  if (virtual_clock) return __atomic_load_n(&virtual_clock->now, __ATOMIC_ACQUIRE);
  struct timespec real;
  clock_gettime(CLOCK_REALTIME, &real);
  return ((int64_t)real.tv_sec * micros_per_second) + (real.tv_nsec / nanos_per_micro);
}

int gettimeofday(struct timeval* restrict now, void* restrict zone) {
  const int64_t micros = wall_clock();
  now->tv_sec = micros / micros_per_second;
  now->tv_usec = micros % micros_per_second;
  if (zone) *(struct timezone*)zone = (struct timezone){0};
  return 0;
}

time_t time(time_t* out) {
  const time_t seconds = wall_clock() / micros_per_second;
  if (out) *out = seconds;
  return seconds;
}

typedef uint64_t (*MonotonicClock)(void);
static MonotonicClock processor_clock;

// With the processor's counter as its monotonic clock, Valkey 9.1 reads the wall clock once a millisecond,
// and in between adds what the counter has gained. This counter gains either nothing or whole milliseconds,
// and at least one at each step of the virtual clock. So the sum is always the virtual time.
static uint64_t stepped_clock(void) {
  const uint64_t period = 1000;
  if (!virtual_clock) return processor_clock();
  const uint64_t steps = (uint64_t)__atomic_load_n(&virtual_clock->steps, __ATOMIC_ACQUIRE);
  // A whole period ahead of the other threads, whose wall clock is real and must not be built on.
  return ((processor_clock() / period) + 2 + steps) * period;
}

// Servers export their symbols for the sake of crash reports. ClockedServer refuses one that hides them and
// then strays from the clock.
void hold_processor_clock(void) {
  MonotonicClock* chosen = dlsym(RTLD_DEFAULT, "getMonotonicUs");
  const void* address = dlsym(RTLD_DEFAULT, "monotonicGetType");
  // ISO C has no cast from dlsym's result to a function.
  int (*is_processors)(void) = NULL;
  memcpy((void*)&is_processors, (const void*)&address, sizeof is_processors);
  if (!chosen || !is_processors || !is_processors()) return;
  processor_clock = *chosen;
  *chosen = stepped_clock;
}
