// Runs one thread at a time, and switches only where a thread would block. When none can run it looks at
// their descriptors, then fires one timer that is due, and otherwise lets lockstep move the time.
#pragma once

#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

// Waits for `wake` on the address, for one of the descriptors, or for the deadline. False: it was the
// deadline. The address may be null.
bool park(const void* address, const struct pollfd* descriptors, nfds_t count, int64_t deadline);
// The longest waiting first. Returns how many it woke.
int wake(const void* address, int most);
void yield(void);
// For each call that a busy loop may repeat. Such a loop must let other threads run, and in the end time
// pass.
void count_spin(int weight);

// In the order in which threads were started, from 0.
int thread_number(void);

void adopt_main_thread(void);
// In the child of a fork: the program's own, which has one thread, or a snapshot's, which keeps the fibers.
void forget_other_threads(void);
void forget_kernel_threads(void);

// These do what the C library's pthread_create, pthread_join and pthread_exit do.
int start_thread(pthread_t* handle, const pthread_attr_t* attributes, void* (*function)(void*),
                 void* argument);
int join_thread(pthread_t handle, void** result);
__attribute__((noreturn)) void exit_thread(void* result);
// Its kernel thread is in another process.
bool left_behind(pthread_t handle);
