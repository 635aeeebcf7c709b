#pragma once

namespace lockstep::proxy {

// Whether this process's own account holds the other end of a TCP connection on 127.0.0.1. False if that end
// has been closed, since the kernel then forgets whose it was. Throws EnvironmentError if the kernel does not
// tell.
bool is_own_peer(int socket);

}  // namespace lockstep::proxy
