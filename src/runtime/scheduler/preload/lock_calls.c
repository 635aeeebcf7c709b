// Mutexes, read-write locks, semaphores, condition variables and pthread_once. Each tries without blocking,
// and otherwise parks on the object's address.
#include <errno.h>
#include <limits.h>
#include <semaphore.h>
#include <string.h>

#include "runtime/scheduler/preload/clock.h"
#include "runtime/scheduler/preload/libc.h"
#include "runtime/scheduler/preload/threads.h"

// Most unlocks have nobody to wake.
static int waiters;

static int acquire(int (*attempt)(void*), void* lock, int64_t deadline) {
  for (bool in_time = true;;) {
    const int error = attempt(lock);
    if (error != EBUSY) return error;
    if (!in_time) return ETIMEDOUT;
    ++waiters;
    in_time = park(lock, NULL, 0, deadline);
    --waiters;
  }
}

static int released(const void* lock, int result) {
  if (waiters > 0) wake(lock, INT_MAX);
  return result;
}

static int try_mutex(void* lock) { return pthread_mutex_trylock(lock); }
static int try_reading(void* lock) { return pthread_rwlock_tryrdlock(lock); }
static int try_writing(void* lock) { return pthread_rwlock_trywrlock(lock); }
static int try_semaphore(void* lock) { return sem_trywait(lock) == 0 ? 0 : EBUSY; }

REPLACES int pthread_mutex_lock(pthread_mutex_t* mutex) { return acquire(try_mutex, mutex, NEVER); }
REPLACES int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock, const struct timespec* time) {
  return acquire(try_mutex, mutex, deadline_at(clock, time));
}
REPLACES int pthread_mutex_timedlock(pthread_mutex_t* mutex, const struct timespec* time) {
  return pthread_mutex_clocklock(mutex, CLOCK_REALTIME, time);
}
REPLACES int pthread_mutex_unlock(pthread_mutex_t* mutex) {
  return released(mutex, REAL(pthread_mutex_unlock)(mutex));
}

REPLACES int pthread_rwlock_rdlock(pthread_rwlock_t* lock) { return acquire(try_reading, lock, NEVER); }
REPLACES int pthread_rwlock_wrlock(pthread_rwlock_t* lock) { return acquire(try_writing, lock, NEVER); }
REPLACES int pthread_rwlock_unlock(pthread_rwlock_t* lock) {
  return released(lock, REAL(pthread_rwlock_unlock)(lock));
}

static int await_semaphore(sem_t* semaphore, int64_t deadline) {
  if (acquire(try_semaphore, semaphore, deadline) == 0) return 0;
  errno = ETIMEDOUT;
  return -1;
}

REPLACES int sem_wait(sem_t* semaphore) { return await_semaphore(semaphore, NEVER); }
REPLACES int sem_clockwait(sem_t* semaphore, clockid_t clock, const struct timespec* time) {
  return await_semaphore(semaphore, deadline_at(clock, time));
}
REPLACES int sem_timedwait(sem_t* semaphore, const struct timespec* time) {
  return sem_clockwait(semaphore, CLOCK_REALTIME, time);
}
REPLACES int sem_post(sem_t* semaphore) { return released(semaphore, REAL(sem_post)(semaphore)); }

// All that a condition variable holds is its clock. A static one is zero, which is CLOCK_REALTIME.
static clockid_t* clock_of(pthread_cond_t* condition) { return (clockid_t*)condition; }

REPLACES int pthread_cond_init(pthread_cond_t* condition, const pthread_condattr_t* attributes) {
  *clock_of(condition) = CLOCK_REALTIME;
  return attributes == NULL ? 0 : pthread_condattr_getclock(attributes, clock_of(condition));
}

REPLACES int pthread_cond_destroy(pthread_cond_t* condition) {
  (void)condition;
  return 0;
}

static int await_condition(pthread_cond_t* condition, pthread_mutex_t* mutex, int64_t deadline) {
  pthread_mutex_unlock(mutex);
  const bool in_time = park(condition, NULL, 0, deadline);
  pthread_mutex_lock(mutex);
  return in_time ? 0 : ETIMEDOUT;
}

REPLACES int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return await_condition(condition, mutex, NEVER);
}
REPLACES int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                                    const struct timespec* time) {
  return await_condition(condition, mutex, deadline_at(clock, time));
}
REPLACES int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                    const struct timespec* time) {
  return pthread_cond_clockwait(condition, mutex, *clock_of(condition), time);
}
REPLACES int pthread_cond_signal(pthread_cond_t* condition) {
  wake(condition, 1);
  return 0;
}
REPLACES int pthread_cond_broadcast(pthread_cond_t* condition) {
  wake(condition, INT_MAX);
  return 0;
}

REPLACES int pthread_once(pthread_once_t* once, void (*function)(void)) {
  enum { running = 1, done = 2 };
  while (*once == running) park(once, NULL, 0, NEVER);
  if (*once == done) return 0;
  *once = running;
  function();
  *once = done;
  wake(once, INT_MAX);
  return 0;
}
