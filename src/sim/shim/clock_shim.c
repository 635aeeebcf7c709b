// Preloaded into the server, whose wall clock then reads a word of shared memory: microseconds since the
// epoch, in the file that LOCKSTEP_CLOCK names. It is C, so that it brings no runtime with it.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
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
static _Thread_local const _Atomic int64_t* virtual_clock __attribute__((tls_model("initial-exec")));

// On failure the clock stays real, which ClockedServer finds out.
__attribute__((constructor)) static void map_clock(void) {
  const char* path = getenv("LOCKSTEP_CLOCK");
  const int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return;
  const void* word = mmap(NULL, sizeof(int64_t), PROT_READ, MAP_SHARED, file, 0);
  close(file);
  if (word != MAP_FAILED) virtual_clock = word;
}

static int64_t micros_since_epoch(void) {
  if (virtual_clock) return atomic_load_explicit(virtual_clock, memory_order_acquire);
  struct timespec real;
  clock_gettime(CLOCK_REALTIME, &real);
  return ((int64_t)real.tv_sec * micros_per_second) + (real.tv_nsec / nanos_per_micro);
}

int gettimeofday(struct timeval* restrict now, void* restrict zone) {
  const int64_t micros = micros_since_epoch();
  now->tv_sec = micros / micros_per_second;
  now->tv_usec = micros % micros_per_second;
  if (zone) *(struct timezone*)zone = (struct timezone){0};
  return 0;
}

time_t time(time_t* out) {
  const time_t seconds = micros_since_epoch() / micros_per_second;
  if (out) *out = seconds;
  return seconds;
}

// Valkey 9 interpolates the wall clock from the CPU's counter if /proc/cpuinfo lists constant_tsc.
static FILE* open_hiding_cpu(const char* function, const char* path, const char* mode) {
  // ISO C has no cast from dlsym's result to a function.
  FILE* (*real)(const char*, const char*) = NULL;
  const void* address = dlsym(RTLD_NEXT, function);
  memcpy(&real, &address, sizeof real);
  return real(path && strcmp(path, "/proc/cpuinfo") == 0 ? "/dev/null" : path, mode);
}

FILE* fopen(const char* restrict path, const char* restrict mode) {
  return open_hiding_cpu("fopen", path, mode);
}

FILE* fopen64(const char* restrict path, const char* restrict mode) {
  return open_hiding_cpu("fopen64", path, mode);
}
