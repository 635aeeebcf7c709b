// What passes between lockstep and a process on the virtual clock. The process runs only between a RUN and
// its next IDLE, and its clocks stand still meanwhile. Both the preloaded scheduler and the Go overlay speak
// this.
//
// The process finds "NAME INODE IDENTITY START" in LOCKSTEP_SCHEDULER:
//   NAME      lockstep's SOCK_SEQPACKET socket, in the abstract namespace
//   INODE     of the pipe that brings requests. Only the process that reads it attaches; wrappers do not
//   IDENTITY  from 0. It seeds the first random numbers, and gives the pid and the monotonic clock's origin
//   START     the time until the first RUN
// It sends ATTACHED before it first reads that pipe, and runs on until IDLE. It exits when the socket closes.
// A service reads no pipe, and attaches when it first binds its port or connects to a node.
#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): C includes this too

#define SCHEDULER_VARIABLE "LOCKSTEP_SCHEDULER"
// The run's seed, for a runtime that seeds its own generators as it starts.
#define SCHEDULER_SEED_VARIABLE "LOCKSTEP_SCHEDULER_SEED"
// Set for a service: the folder in which it may keep files.
#define SCHEDULER_SERVICE_VARIABLE "LOCKSTEP_SCHEDULER_SERVICE"

enum {
  SCHEDULER_VERSION = 1,
  // Node N, from 0, is at this port plus N of 127.0.0.1, where no real server is to be expected.
  SCHEDULER_FIRST_PORT = 1,
  SCHEDULER_MOST_NODES = 15,
  // In a node's place: a service's own port, to which its identity is added. Its listening socket has the
  // serial number 0.
  SCHEDULER_SERVICE = SCHEDULER_MOST_NODES,
};

enum SchedulerMessageKind {
  // From the process.
  SCHEDULER_ATTACHED = 1,  // number: the version. value: 1 if it can fork. text: its runtime, if it knows
  SCHEDULER_IDLE,          // time: of its next timer, or INT64_MAX
  SCHEDULER_CONNECTED,     // number: the node. value: the connection's serial number. With the far end of a
                           // Unix socket, which it uses in place of TCP
  SCHEDULER_UNSUPPORTED,   // text: what it did that cannot be scheduled, as in "connects to 10.0.0.1:5432"
  SCHEDULER_EXITING,       // number: its status
  // To the process.
  SCHEDULER_RUN,   // time: now. skew: of its wall clock. value: a new seed, unless 0
  SCHEDULER_FORK,  // time, value: the inodes of its output and its log. With the fork's socket, input, output
                   // and log. The fork sends ATTACHED with its pid as the time, its CONNECTEDs, and IDLE
};

// Times are nanoseconds since the epoch, without the skew.
struct SchedulerMessage {
  int32_t kind;
  int32_t number;
  int64_t time;
  int64_t skew;
  uint64_t value;
  char text[96];
};
