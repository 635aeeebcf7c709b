// Who this process is, as lockstep has told it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct Process {
  char socket_name[64];
  uint64_t input_inode;
  char service_folder[256];  // empty for an adapter
  int identity;
  int real_pid;
  bool forked_by_itself;  // so it is another process than the one that lockstep started
};

// Other libraries' constructors may run before ours, so each part starts by calling this.
struct Process* this_process(void);

// For what cannot go on. It ends the process.
__attribute__((noreturn)) void fail(const char* what);
