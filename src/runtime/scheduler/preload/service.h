// What a service does beyond an adapter. Its listening socket is a Unix socket, over which lockstep sends
// each connection as a descriptor.
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

bool is_service(void);
int service_port(void);
bool is_listener(int socket);
// As accept4, once the listener is readable.
int take_connection(int listener, struct sockaddr* peer, socklen_t* length, int flags);

// A file outside its folder would carry state from one trial into the next.
void note_opened_file(int descriptor, int flags);
