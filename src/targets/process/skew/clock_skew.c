// Preloaded into an adapter, whose wall clock is then off by a word of shared memory: nanoseconds, in the
// file that LOCKSTEP_SKEW names. Deadlines that it hands to the kernel are set back by as much, so that its
// waits keep their lengths.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { nanos_per_second = 1000000000, nanos_per_micro = 1000 };

static const _Atomic int64_t* offset;

static struct {
  int (*clock_gettime)(clockid_t, struct timespec*);
  int (*clock_nanosleep)(clockid_t, int, const struct timespec*, struct timespec*);
  int (*cond_timedwait)(pthread_cond_t*, pthread_mutex_t*, const struct timespec*);
  int (*cond_clockwait)(pthread_cond_t*, pthread_mutex_t*, clockid_t, const struct timespec*);
  int (*mutex_timedlock)(pthread_mutex_t*, const struct timespec*);
  int (*sem_timedwait)(sem_t*, const struct timespec*);
  int (*sem_clockwait)(sem_t*, clockid_t, const struct timespec*);
} real;

// ISO C has no cast from dlsym's result to a function.
static void find(void* function, const char* name) {
  // On some systems dlsym gives the condition variables of 2002.
  const void* address = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
  if (!address) address = dlsym(RTLD_NEXT, name);
  memcpy(function, (const void*)&address, sizeof address);
}

static void find_all(void) {
  find((void*)&real.clock_gettime, "clock_gettime");
  find((void*)&real.clock_nanosleep, "clock_nanosleep");
  find((void*)&real.cond_timedwait, "pthread_cond_timedwait");
  find((void*)&real.cond_clockwait, "pthread_cond_clockwait");
  find((void*)&real.mutex_timedlock, "pthread_mutex_timedlock");
  find((void*)&real.sem_timedwait, "sem_timedwait");
  find((void*)&real.sem_clockwait, "sem_clockwait");
}

// The mapping also tells lockstep, through /proc, that the process obeys.
__attribute__((constructor)) static void map_offset(void) {
  find_all();
  const char* path = getenv("LOCKSTEP_SKEW");
  const int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return;
  const void* word = mmap(NULL, sizeof(int64_t), PROT_READ, MAP_SHARED, file, 0);
  close(file);
  if (word != MAP_FAILED) offset = word;
}

static struct timespec moved(clockid_t clock, struct timespec instant, int direction) {
  if (!offset || (clock != CLOCK_REALTIME && clock != CLOCK_REALTIME_COARSE)) return instant;
  if (instant.tv_sec > INT64_MAX / 2) return instant;
  const int64_t nanos = instant.tv_nsec + (direction * atomic_load_explicit(offset, memory_order_relaxed));
  const int64_t rest = ((nanos % nanos_per_second) + nanos_per_second) % nanos_per_second;
  return (struct timespec){.tv_sec = instant.tv_sec + ((nanos - rest) / nanos_per_second), .tv_nsec = rest};
}

// Another library's constructor may call before ours has run.
static struct timespec for_kernel(clockid_t clock, const struct timespec* deadline) {
  if (!real.clock_gettime) find_all();
  return moved(clock, *deadline, -1);
}

int clock_gettime(clockid_t clock, struct timespec* now) {
  // Not find_all, because an allocator may ask for the time while dlsym calls it.
  const int result =
      real.clock_gettime ? real.clock_gettime(clock, now) : (int)syscall(SYS_clock_gettime, clock, now);
  if (result == 0) *now = moved(clock, *now, 1);
  return result;
}

int gettimeofday(struct timeval* restrict now, void* restrict zone) {
  struct timespec exact;
  clock_gettime(CLOCK_REALTIME, &exact);
  *now = (struct timeval){.tv_sec = exact.tv_sec, .tv_usec = exact.tv_nsec / nanos_per_micro};
  if (zone) *(struct timezone*)zone = (struct timezone){0};
  return 0;
}

time_t time(time_t* out) {
  struct timespec exact;
  clock_gettime(CLOCK_REALTIME, &exact);
  if (out) *out = exact.tv_sec;
  return exact.tv_sec;
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec* length, struct timespec* left) {
  const struct timespec asked = for_kernel(flags == TIMER_ABSTIME ? clock : CLOCK_MONOTONIC, length);
  return real.clock_nanosleep(clock, flags, &asked, left);
}

int pthread_cond_timedwait(pthread_cond_t* restrict condition, pthread_mutex_t* restrict mutex,
                           const struct timespec* restrict deadline) {
  // A condition does not tell which clock it uses, but no machine has been up for thirty years.
  const time_t thirty_years = 946080000;
  const struct timespec due =
      for_kernel(deadline->tv_sec > thirty_years ? CLOCK_REALTIME : CLOCK_MONOTONIC, deadline);
  return real.cond_timedwait(condition, mutex, &due);
}

int pthread_cond_clockwait(pthread_cond_t* restrict condition, pthread_mutex_t* restrict mutex,
                           clockid_t clock, const struct timespec* restrict deadline) {
  const struct timespec due = for_kernel(clock, deadline);
  return real.cond_clockwait(condition, mutex, clock, &due);
}

int pthread_mutex_timedlock(pthread_mutex_t* restrict mutex, const struct timespec* restrict deadline) {
  const struct timespec due = for_kernel(CLOCK_REALTIME, deadline);
  return real.mutex_timedlock(mutex, &due);
}

int sem_timedwait(sem_t* restrict semaphore, const struct timespec* restrict deadline) {
  const struct timespec due = for_kernel(CLOCK_REALTIME, deadline);
  return real.sem_timedwait(semaphore, &due);
}

int sem_clockwait(sem_t* restrict semaphore, clockid_t clock, const struct timespec* restrict deadline) {
  const struct timespec due = for_kernel(clock, deadline);
  return real.sem_clockwait(semaphore, clock, &due);
}
