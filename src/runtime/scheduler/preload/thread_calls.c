// The calls that start and end threads, and those that tell a program which process and machine it is on.
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "runtime/scheduler/preload/libc.h"
#include "runtime/scheduler/preload/process.h"
#include "runtime/scheduler/preload/threads.h"

REPLACES int pthread_create(pthread_t* handle, const pthread_attr_t* attributes, void* (*function)(void*),
                            void* argument) {
  return start_thread(handle, attributes, function, argument);
}

REPLACES int pthread_join(pthread_t handle, void** result) { return join_thread(handle, result); }
REPLACES void pthread_exit(void* result) { exit_thread(result); }

// It would go by an id that is the snapshot's.
REPLACES int pthread_setname_np(pthread_t handle, const char* name) {
  return left_behind(handle) ? 0 : REAL(pthread_setname_np)(handle, name);
}

REPLACES int sched_yield(void) {
  count_spin(20);
  yield();
  return 0;
}

// The same in every run and in every fork, since clients put it in tokens and drop their pools if it changes.
// It is above any real one.
REPLACES pid_t getpid(void) {
  const struct Process* process = this_process();
  return process->forked_by_itself ? REAL(getpid)() : 5000000 + process->identity;
}

REPLACES int kill(pid_t target, int signal) {
  return REAL(kill)(target == getpid() ? REAL(getpid)() : target, signal);
}

// One processor, whatever the machine has, since runtimes size their pools by that.
REPLACES int sched_getaffinity(pid_t target, size_t size, cpu_set_t* set) {
  (void)target;
  CPU_ZERO_S(size, set);
  CPU_SET_S(0, size, set);
  return 0;
}

REPLACES long sysconf(int name) {
  return name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF ? 1 : REAL(sysconf)(name);
}
