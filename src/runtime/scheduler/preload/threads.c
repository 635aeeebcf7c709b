#include "runtime/scheduler/preload/threads.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "runtime/scheduler/preload/clock.h"
#include "runtime/scheduler/preload/context.h"
#include "runtime/scheduler/preload/control.h"
#include "runtime/scheduler/preload/libc.h"
#include "runtime/scheduler/preload/process.h"

struct Thread {
  struct Context context;
  TAILQ_ENTRY(Thread) in_queue;  // `ready` or `parked`
  struct Thread* older;
  int number;
  pthread_t handle;
  void* (*function)(void*);
  void* argument;
  void* result;
  bool ended;
  bool left_behind;

  // What it is parked on.
  const void* address;
  const struct pollfd* descriptors;
  nfds_t count;
  int64_t deadline;
  bool timed_out;
};
TAILQ_HEAD(Queue, Thread);

static struct Queue ready = TAILQ_HEAD_INITIALIZER(ready);
static struct Queue parked = TAILQ_HEAD_INITIALIZER(parked);
static struct Thread main_thread;
static struct Thread* newest = &main_thread;  // a thread's record stays, for pthread_join
static struct Thread* just_ended;
static _Thread_local struct Thread* self;

// Since lockstep last moved the time for another reason than a busy loop.
static int64_t spins;
static int64_t spin_sleep;
static bool slept_for_spin;

// False for a thread that the C library started, and in the destructors of one that has ended.
static bool scheduled(void) {
  this_process();
  return self != NULL && !self->ended;
}

static void unpark(struct Thread* thread, bool timed_out) {
  thread->timed_out = timed_out;
  TAILQ_REMOVE(&parked, thread, in_queue);
  TAILQ_INSERT_TAIL(&ready, thread, in_queue);
}

// False if the time was up first. Without a time, it waits for good.
static bool poll_parked(const struct timespec* real_time) {
  nfds_t total = 0;
  struct Thread* thread = NULL;
  TAILQ_FOREACH(thread, &parked, in_queue) total += thread->count;
  struct pollfd all[total + 1];
  struct pollfd* place = all;
  TAILQ_FOREACH(thread, &parked, in_queue) {
    for (nfds_t index = 0; index < thread->count; ++index) *place++ = thread->descriptors[index];
  }
  const int found = REAL(ppoll)(all, total, real_time, NULL);
  place = all;
  for (struct Thread* next = TAILQ_FIRST(&parked); found > 0 && next != NULL;) {
    thread = next;
    next = TAILQ_NEXT(thread, in_queue);
    bool stirred = false;
    for (nfds_t index = 0; index < thread->count; ++index) stirred |= (place++)->revents != 0;
    if (stirred) unpark(thread, false);
  }
  return found != 0;
}

static void poll_parked_now(void) { poll_parked(&(struct timespec){0}); }

static struct Thread* first_timer(void) {
  struct Thread* first = NULL;
  struct Thread* thread = NULL;
  TAILQ_FOREACH(thread, &parked, in_queue) {
    if (first == NULL || thread->deadline < first->deadline) first = thread;
  }
  return first;
}

static void let_time_pass(int64_t deadline) {
  if (!slept_for_spin) spins = spin_sleep = 0;
  slept_for_spin = false;
  if (attached()) {
    await_turn(deadline);
    return;
  }
  // A wrapper, or a program that is still starting, waits for the real world.
  const struct timespec real_time = to_timespec(deadline - clock_now());
  if (!poll_parked(deadline == NEVER ? NULL : &real_time)) set_clock(deadline, 0);
}

static struct Thread* take_next(void) {
  while (TAILQ_EMPTY(&ready)) {
    poll_parked_now();
    if (!TAILQ_EMPTY(&ready)) break;
    struct Thread* timer = first_timer();
    if (timer == NULL) exit(0);
    if (timer->deadline <= clock_now()) {
      unpark(timer, true);
    } else {
      let_time_pass(timer->deadline);
    }
  }
  struct Thread* next = TAILQ_FIRST(&ready);
  TAILQ_REMOVE(&ready, next, in_queue);
  return next;
}

static void after_switch(void) {
  if (just_ended != NULL) end_context(&just_ended->context);
  just_ended = NULL;
}

static void run_next(void) {
  struct Thread* next = take_next();
  if (next == self) return;
  switch_context(&self->context, &next->context);
  after_switch();
}

static bool park_quietly(const void* address, const struct pollfd* descriptors, nfds_t count,
                         int64_t deadline) {
  const int error = errno;
  self->address = address;
  self->descriptors = descriptors;
  self->count = count;
  self->deadline = deadline;
  TAILQ_INSERT_TAIL(&parked, self, in_queue);
  run_next();
  errno = error;
  return !self->timed_out;
}

bool park(const void* address, const struct pollfd* descriptors, nfds_t count, int64_t deadline) {
  if (!scheduled()) {
    REAL(sched_yield)();
    return true;
  }
  const bool woken = park_quietly(address, descriptors, count, deadline);
  // Only now, since a switch before parking could lose a wake-up.
  if (!woken) count_spin(1);
  return woken;
}

int wake(const void* address, int most) {
  int woken = 0;
  for (struct Thread* next = TAILQ_FIRST(&parked); next != NULL && woken < most;) {
    struct Thread* thread = next;
    next = TAILQ_NEXT(thread, in_queue);
    if (thread->address != address) continue;
    unpark(thread, false);
    ++woken;
  }
  return woken;
}

void yield(void) {
  if (!scheduled()) return;
  const int error = errno;
  poll_parked_now();
  TAILQ_INSERT_TAIL(&ready, self, in_queue);
  run_next();
  errno = error;
}

void count_spin(int weight) {
  // A JVM reads the clock some 100,000 times as it starts.
  enum { before_yielding = 10000, before_sleeping = 1000000, between_sleeps = 100 };
  enum { shortest_sleep = 50000, longest_sleep = 10000000 };
  if (!scheduled()) return;
  spins += weight;
  if (spins < before_sleeping) {
    if (spins % before_yielding < weight) yield();
  } else if (spins % between_sleeps < weight) {
    if (spin_sleep < longest_sleep) spin_sleep += shortest_sleep + (spin_sleep / 8);
    slept_for_spin = true;
    park_quietly(NULL, NULL, 0, clock_now() + spin_sleep);
    slept_for_spin = true;
  }
}

int thread_number(void) { return self == NULL ? 0 : self->number; }

void adopt_main_thread(void) {
  self = &main_thread;
  self->handle = pthread_self();
  adopt_context(&self->context);
}

void forget_other_threads(void) {
  TAILQ_INIT(&ready);
  TAILQ_INIT(&parked);
  forget_kernel_threads();
}

void forget_kernel_threads(void) {
  for (struct Thread* thread = newest; thread != NULL; thread = thread->older) {
    thread->context.kernel_id = 0;
    thread->left_behind = true;
  }
}

static void end_thread(void* result) {
  self->result = result;
  wake(self, INT_MAX);
  struct Thread* next = take_next();
  self->ended = true;
  just_ended = self;
  leave_context(&self->context, &next->context);
}

static void thread_body(void) {
  after_switch();
  end_thread(self->function(self->argument));
}

static void* kernel_thread_body(void* thread) {
  self = thread;
  run_context(&self->context, thread_body);
  return self->result;
}

int start_thread(pthread_t* handle, const pthread_attr_t* attributes, void* (*function)(void*),
                 void* argument) {
  this_process();
  struct Thread* thread = calloc(1, sizeof *thread);
  if (thread == NULL) return EAGAIN;
  thread->function = function;
  thread->argument = argument;
  const int error = REAL(pthread_create)(handle, attributes, kernel_thread_body, thread);
  if (error != 0) {
    free(thread);
    return error;
  }
  await_context(&thread->context);
  thread->handle = *handle;
  thread->number = newest->number + 1;
  thread->older = newest;
  newest = thread;
  TAILQ_INSERT_TAIL(&ready, thread, in_queue);
  return 0;
}

static struct Thread* find_thread(pthread_t handle) {
  struct Thread* thread = newest;
  while (thread != NULL && !pthread_equal(thread->handle, handle)) thread = thread->older;
  return thread;
}

bool left_behind(pthread_t handle) {
  const struct Thread* thread = find_thread(handle);
  return thread != NULL && thread->left_behind;
}

int join_thread(pthread_t handle, void** result) {
  const struct Thread* thread = find_thread(handle);
  while (thread != NULL && !thread->ended) park(thread, NULL, 0, NEVER);
  if (thread == NULL || !thread->left_behind) return REAL(pthread_join)(handle, result);
  if (result != NULL) *result = thread->result;
  return 0;
}

void exit_thread(void* result) {
  if (scheduled()) end_thread(result);
  REAL(pthread_exit)(result);
  abort();
}
