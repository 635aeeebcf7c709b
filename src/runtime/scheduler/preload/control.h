// This process's side of the protocol with lockstep.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// For each read. The process that reads the requests is the adapter, whatever wrappers started it.
void attach_if_input(int descriptor);
// If it has not done so yet.
void attach(void);
bool attached(void);
// In the child of the program's own fork.
void detach(void);

// Says that no thread can run before the deadline, and returns when lockstep has set the clock. A snapshot
// stays in here, and each of its forks returns.
void await_turn(int64_t deadline);

void report_connection(int node, int serial, int far_end);
// Before it attaches, the first is kept until then.
void report_unsupported(const char* what);
