// What runtimes ask of the kernel through syscall(), and the calls that have no place in virtual time.
#include <errno.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include "runtime/scheduler/preload/clock.h"
#include "runtime/scheduler/preload/control.h"
#include "runtime/scheduler/preload/entropy.h"
#include "runtime/scheduler/preload/libc.h"
#include "runtime/scheduler/preload/threads.h"

enum { most_arguments = 6 };

static long failing(int error) {
  errno = error;
  return -1;
}

static long wait_on_futex(const int* word, int operation, int expected, const struct timespec* time) {
  if (*word != expected) return failing(EAGAIN);
  const clockid_t clock = (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  const bool relative = (operation & FUTEX_CMD_MASK) == FUTEX_WAIT;
  return park(word, NULL, 0, relative ? deadline_in(time) : deadline_at(clock, time)) ? 0
                                                                                      : failing(ETIMEDOUT);
}

REPLACES long syscall(long number, ...) {
  void* with[most_arguments];
  va_list arguments;
  va_start(arguments, number);
  for (int index = 0; index < most_arguments; ++index) with[index] = va_arg(arguments, void*);
  va_end(arguments);

  const int command = (int)(intptr_t)with[1] & FUTEX_CMD_MASK;
  if (number == SYS_futex && (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET))
    return wake(with[0], (int)(intptr_t)with[2]);
  if (number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET))
    return wait_on_futex(with[0], (int)(intptr_t)with[1], (int)(intptr_t)with[2], with[3]);
  if (number == SYS_gettid) return getpid() + (1000L * thread_number());
  if (number == SYS_getrandom) return fill_random(with[0], (size_t)with[1]);
  if (number == SYS_clock_gettime) return clock_gettime((clockid_t)(intptr_t)with[0], with[1]);
  // The kernel would work alongside the program. Runtimes then use their threads.
  if (number == SYS_io_uring_setup) return failing(ENOSYS);
  return REAL(syscall)(number, with[0], with[1], with[2], with[3], with[4], with[5]);
}

// V8 keeps its heap out of forks, and a snapshot needs it.
REPLACES int madvise(void* start, size_t size, int advice) {
  return advice == MADV_DONTFORK ? 0 : REAL(madvise)(start, size, advice);
}

REPLACES int timerfd_settime(int timer, int flags, const struct itimerspec* time, struct itimerspec* old) {
  report_unsupported("sets a timer of the kernel's (timerfd)");
  return REAL(timerfd_settime)(timer, flags, time, old);
}

REPLACES int setitimer(__itimer_which_t kind, const struct itimerval* time, struct itimerval* old) {
  report_unsupported("sets a timer of the kernel's (setitimer)");
  return REAL(setitimer)(kind, time, old);
}

REPLACES unsigned alarm(unsigned seconds) {
  if (seconds > 0) report_unsupported("sets a timer of the kernel's (alarm)");
  return REAL(alarm)(seconds);
}
