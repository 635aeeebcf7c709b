#include "runtime/scheduler/preload/context.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "runtime/scheduler/preload/libc.h"

static bool fibers;

bool uses_fibers(void) { return fibers; }

static void post(int* word) {
  __atomic_store_n(word, 1, __ATOMIC_SEQ_CST);
  SYSTEM_CALL(futex, word, FUTEX_WAKE_PRIVATE, 1);
}

static void await(int* word) {
  while (__atomic_exchange_n(word, 0, __ATOMIC_SEQ_CST) == 0)
    SYSTEM_CALL(futex, word, FUTEX_WAIT_PRIVATE, 0, NULL);
}

#ifdef __x86_64__

// Saves the registers that a call preserves, and loads another fiber's, with its thread-local storage.
void swap_fibers(void** saved_stack, void* stack, uintptr_t thread_pointer);
__asm__(
    ".pushsection .text\n"
    "swap_fibers:\n"
    "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "  mov %rsp, (%rdi)\n"
    "  mov %rsi, %rsp\n"
    "  wrfsbase %rdx\n"
    "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
    "  ret\n"
    ".popsection");

static bool can_swap_fibers(void) {
  const unsigned long may_write_fs_base = 2;
  return (getauxval(AT_HWCAP2) & may_write_fs_base) != 0;
}

#else

static void swap_fibers(void** saved_stack, void* stack, uintptr_t thread_pointer) {
  (void)saved_stack, (void)stack, (void)thread_pointer;
  abort();
}

static bool can_swap_fibers(void) { return false; }

#endif

void adopt_context(struct Context* main) {
  fibers = can_swap_fibers() && getenv("LOCKSTEP_FRESH_PROCESSES") == NULL;
  main->thread_pointer = (uintptr_t)__builtin_thread_pointer();
}

// As if swap_fibers had saved it: six registers, and then where to go on.
static void* first_frame(char* below, void (*body)(void)) {
  enum { room_for_waiting = 4096, alignment = 16, saved_registers = 6 };
  below -= room_for_waiting;
  void (**frame)(void) = (void (**)(void))(below - ((uintptr_t)below % alignment));
  *--frame = NULL;
  *--frame = body;
  return (void*)(frame - saved_registers);
}

void run_context(struct Context* context, void (*body)(void)) {
  context->kernel_id = gettid();
  if (!fibers) {
    post(&context->lent);
    await(&context->baton);
    body();
    return;
  }
  // A handler would run on the stack that the fiber is using.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, NULL);
  context->thread_pointer = (uintptr_t)__builtin_thread_pointer();
  context->stack_pointer = first_frame(__builtin_frame_address(0), body);
  post(&context->lent);
  await(&context->released);
}

void await_context(struct Context* context) { await(&context->lent); }

void leave_context(struct Context* from, struct Context* to) {
  if (fibers) {
    swap_fibers(&from->stack_pointer, to->stack_pointer, to->thread_pointer);
  } else {
    post(&to->baton);
  }
}

void switch_context(struct Context* from, struct Context* to) {
  leave_context(from, to);
  if (!fibers) await(&from->baton);
}

void end_context(struct Context* context) {
  if (context->kernel_id == 0) return;
  post(&context->released);
  const int process = REAL(getpid)();
  while (tgkill(process, context->kernel_id, 0) == 0) REAL(sched_yield)();
}
