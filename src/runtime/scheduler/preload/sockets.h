// A connection to a node is a Unix socket that passes for TCP. Its bytes arrive at once, where TCP has timers
// of its own, and its address is the same in every run.
#pragma once

#include <stdint.h>

struct KnownSocket {
  uint64_t inode;
  uint64_t other_end;  // the inode, of one of a pair that the program made; 0 for a connection
  int type;            // of a pair; of a connection, the address family that it passes for
  int node;
  int serial;
  struct KnownSocket* older;
};

// Null for any other descriptor.
const struct KnownSocket* known_socket(int descriptor);
void remember_socket(int descriptor, struct KnownSocket socket);

// Puts a new socket, which it hands to lockstep, in the place of a connection.
void connect_again(int descriptor, const struct KnownSocket* connection);
// Both are known as a pair from now on.
int make_socket_pair(int type, int* ends);

// Puts `fresh` in the place of `old`, with the same flags. `fresh` stays open.
void replace_descriptor(int old, int fresh);
