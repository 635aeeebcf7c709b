// How one thread takes over from another.
//
// With fibers, each kernel thread only lends its stack and thread-local storage, and the main one runs them
// all, so that a fork keeps them. Without, kernel threads pass a baton. Both give the same order.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct Context {
  void* stack_pointer;
  uintptr_t thread_pointer;
  int kernel_id;  // 0 if its kernel thread is not to be awaited: the main one, or one that a fork left behind
  int lent;       // these three are futex words
  int baton;
  int released;
};

bool uses_fibers(void);

void adopt_context(struct Context* main);
// On a new kernel thread: runs `body` when it is first switched to, and returns once that has ended.
// `body` ends with `leave_context`.
void run_context(struct Context* context, void (*body)(void));
// In its creator: returns when it can be switched to.
void await_context(struct Context* context);

void switch_context(struct Context* from, struct Context* to);
// It returns only without fibers, and the kernel thread must then end.
void leave_context(struct Context* from, struct Context* to);
// Returns when the kernel thread of a context that was left has ended, since it runs destructors.
void end_context(struct Context* context);
