// Ports of 127.0.0.1 that are known by number, where a Port stands for one that is set aside.
#pragma once

#include "os/descriptor.hpp"

namespace lockstep::inline os {

// On a free port, whose number is filled in. It does not block. No descriptor if it fails, and errno says
// why.
Descriptor listen_on_loopback(int& port);

// A socket that does not block, and whose first read or write fails if nobody listens. Throws
// EnvironmentError.
Descriptor connect_to_loopback(int port);

// Whether somebody has it already. Nothing is sent to it.
bool is_port_taken(int port);

}  // namespace lockstep::inline os
