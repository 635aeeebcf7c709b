// Preloaded into a test's server, whose clock is then an hour and a quarter of a second ahead. While
// the file that STEP_FILE names exists, it is ahead by another second.
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

int gettimeofday(struct timeval* restrict now, void* restrict zone) {
  const long long micros_per_second = 1000000;
  const char* step = getenv("STEP_FILE");
  const long long ahead = 3600250000 + (step && access(step, F_OK) == 0 ? micros_per_second : 0);
  struct timespec real;
  clock_gettime(CLOCK_REALTIME, &real);
  const long long micros = (real.tv_sec * micros_per_second) + (real.tv_nsec / 1000) + ahead;
  *now = (struct timeval){micros / micros_per_second, micros % micros_per_second};
  if (zone) *(struct timezone*)zone = (struct timezone){0};
  return 0;
}
