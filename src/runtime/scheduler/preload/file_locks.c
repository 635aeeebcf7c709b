// Time stands still while a process computes, so nothing could come between a service's SELECT and its
// INSERT. Therefore SQLite takes a moment to get its lock for writing, as on a real disk.
#include <fcntl.h>
#include <stdarg.h>

#include "runtime/scheduler/preload/clock.h"
#include "runtime/scheduler/preload/control.h"
#include "runtime/scheduler/preload/libc.h"
#include "runtime/scheduler/preload/service.h"
#include "runtime/scheduler/preload/threads.h"

// From SQLite's file formats: the byte of the database that a writer reserves, and that of the WAL's index.
enum { reserved_byte = 0x40000001, wal_write_byte = 120 };

static bool begins_write(const struct flock* lock) {
  return lock->l_type == F_WRLCK && lock->l_len == 1 &&
         (lock->l_start == reserved_byte || lock->l_start == wal_write_byte);
}

REPLACES int fcntl(int descriptor, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (command == F_SETLK && attached() && is_service() && begins_write(argument))
    park(NULL, NULL, 0, deadline_in_ms(3));
  return REAL(fcntl)(descriptor, command, argument);
}

REPLACES int fcntl64(int descriptor, int command, ...) __attribute__((alias("fcntl")));
