// A fork of a snapshot would share its kernel objects with its siblings, so it gets new ones in their state.
#pragma once

#include <stdint.h>

// In the order in which lockstep sends them.
struct ForkStreams {
  int control;
  int input;
  int output;
  int log;
};

// In the snapshot, which must never run again: this empties its pipes. Only the first call does anything.
void survey_descriptors(uint64_t output_inode, uint64_t log_inode);
// In a fork.
void restore_descriptors(struct ForkStreams streams);
