#include "runtime/scheduler/preload/sockets.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "runtime/scheduler/preload/control.h"
#include "runtime/scheduler/preload/libc.h"
#include "runtime/scheduler/preload/process.h"
#include "runtime/scheduler/preload/service.h"
#include "runtime/scheduler/protocol.h"

enum { first_local_port = 32768, local_ports = 28000 };

// By inode, which follows a socket through dup and close.
static struct KnownSocket* last_known;
static int connections;

static uint64_t inode_of(int descriptor) {
  struct stat file;
  return fstat(descriptor, &file) == 0 && S_ISSOCK(file.st_mode) ? file.st_ino : 0;
}

const struct KnownSocket* known_socket(int descriptor) {
  const uint64_t inode = inode_of(descriptor);
  const struct KnownSocket* known = last_known;
  while (known != NULL && known->inode != inode) known = known->older;
  return known;
}

void remember_socket(int descriptor, struct KnownSocket socket) {
  socket.inode = inode_of(descriptor);
  socket.older = last_known;
  last_known = malloc(sizeof socket);
  if (last_known == NULL) fail("note a socket");
  *last_known = socket;
}

void replace_descriptor(int old, int fresh) {
  fcntl(fresh, F_SETFL, fcntl(old, F_GETFL));
  if (dup3(fresh, old, (fcntl(old, F_GETFD) & FD_CLOEXEC) != 0 ? O_CLOEXEC : 0) < 0)
    fail("replace a descriptor");
}

static void copy_option(int from, int to, int name) {
  struct timeval patience;
  socklen_t size = sizeof patience;
  if (REAL(getsockopt)(from, SOL_SOCKET, name, &patience, &size) == 0)
    REAL(setsockopt)(to, SOL_SOCKET, name, &patience, size);
}

void connect_again(int descriptor, const struct KnownSocket* connection) {
  int ends[2];
  if (REAL(socketpair)(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) fail("open a socket");
  copy_option(descriptor, ends[0], SO_RCVTIMEO);
  replace_descriptor(descriptor, ends[0]);
  remember_socket(descriptor, *connection);
  report_connection(connection->node, connection->serial, ends[1]);
  close(ends[0]);
  close(ends[1]);
}

int make_socket_pair(int type, int* ends) {
  if (REAL(socketpair)(AF_UNIX, type, 0, ends) != 0) return -1;
  remember_socket(ends[0], (struct KnownSocket){.other_end = inode_of(ends[1]), .type = type});
  remember_socket(ends[1], (struct KnownSocket){.other_end = inode_of(ends[0]), .type = type});
  return 0;
}

REPLACES int socketpair(int family, int type, int protocol, int ends[2]) {
  return family == AF_UNIX ? make_socket_pair(type, ends) : REAL(socketpair)(family, type, protocol, ends);
}

// Negative for any other address. Java gives IPv4 addresses in their IPv6 form.
static int node_at(const char* host, const char* port) {
  const long node = strtol(port, NULL, 10) - SCHEDULER_FIRST_PORT;
  const bool local =
      strcmp(host, "127.0.0.1") == 0 || strcmp(host, "::ffff:127.0.0.1") == 0 || strcmp(host, "::1") == 0;
  return local && node < SCHEDULER_MOST_NODES ? (int)node : -1;
}

static bool is_stream(int socket) {
  int type = 0;
  REAL(getsockopt)(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
  return type == SOCK_STREAM;
}

// Libraries look for daemons that they can do without. libuuid's would hand out the real time.
static int connect_by_path(int socket, __CONST_SOCKADDR_ARG target, socklen_t length) {
  const char* path = target.__sockaddr_un__->sun_path;
  errno = ENOENT;
  if (strstr(path, "/uuidd/") != NULL || REAL(connect)(socket, target, length) != 0) return -1;
  char what[96];
  (void)snprintf(what, sizeof what, "connects to %.80s", path[0] == '\0' ? "a Unix socket" : path);
  report_unsupported(what);
  return 0;
}

REPLACES int connect(int socket, __CONST_SOCKADDR_ARG target, socklen_t length) {
  // Metrics and logs go by datagrams, and nothing comes back.
  if (!is_stream(socket)) return REAL(connect)(socket, target, length);
  const struct sockaddr* address = target.__sockaddr__;
  if (address->sa_family == AF_UNIX) return connect_by_path(socket, target, length);
  char host[INET6_ADDRSTRLEN] = "";
  char port[8] = "";
  getnameinfo(address, length, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
  const int node = node_at(host, port);
  if (node >= 0 && is_service()) attach();
  if (node >= 0 && attached()) {
    connect_again(socket,
                  &(struct KnownSocket){.type = address->sa_family, .node = node, .serial = ++connections});
    return 0;
  }
  char what[96];
  (void)snprintf(what, sizeof what, "connects to %s:%s", host, port);
  report_unsupported(what);
  if (node < 0 && !attached()) return REAL(connect)(socket, target, length);
  errno = ECONNREFUSED;
  return -1;
}

static const struct KnownSocket* connection_of(int descriptor) {
  const struct KnownSocket* known = known_socket(descriptor);
  return known != NULL && known->other_end == 0 ? known : NULL;
}

static int give_address(int family, int port, struct sockaddr* room, socklen_t* length) {
  const struct sockaddr_in four = {
      .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = four.sin_port};
  inet_pton(AF_INET6, "::ffff:127.0.0.1", &six.sin6_addr);
  const socklen_t size = family == AF_INET ? sizeof four : sizeof six;
  memcpy(room, family == AF_INET ? (const void*)&four : &six, size < *length ? size : *length);
  *length = size;
  return 0;
}

// Of the server's end of the connection, or else the client's.
static int port_at(const struct KnownSocket* connection, bool server) {
  if (!server) return first_local_port + (connection->serial % local_ports);
  return connection->node == SCHEDULER_SERVICE ? service_port() : SCHEDULER_FIRST_PORT + connection->node;
}

REPLACES int getsockname(int socket, __SOCKADDR_ARG room, socklen_t* length) {
  const struct KnownSocket* connection = connection_of(socket);
  if (connection == NULL) return REAL(getsockname)(socket, room, length);
  return give_address(connection->type, port_at(connection, connection->node == SCHEDULER_SERVICE),
                      room.__sockaddr__, length);
}

REPLACES int getpeername(int socket, __SOCKADDR_ARG room, socklen_t* length) {
  const struct KnownSocket* connection = connection_of(socket);
  if (connection == NULL) return REAL(getpeername)(socket, room, length);
  return give_address(connection->type, port_at(connection, connection->node != SCHEDULER_SERVICE),
                      room.__sockaddr__, length);
}

REPLACES int setsockopt(int socket, int level, int name, const void* value, socklen_t size) {
  return level != SOL_SOCKET && connection_of(socket) != NULL
             ? 0
             : REAL(setsockopt)(socket, level, name, value, size);
}

REPLACES int getsockopt(int socket, int level, int name, void* value, socklen_t* size) {
  if (level == SOL_SOCKET || connection_of(socket) == NULL)
    return REAL(getsockopt)(socket, level, name, value, size);
  memset(value, 0, *size);
  return 0;
}
