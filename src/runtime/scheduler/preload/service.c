#include "runtime/scheduler/preload/service.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/scheduler/preload/control.h"
#include "runtime/scheduler/preload/libc.h"
#include "runtime/scheduler/preload/process.h"
#include "runtime/scheduler/preload/sockets.h"
#include "runtime/scheduler/protocol.h"

static int accepted;

bool is_service(void) { return this_process()->service_folder[0] != '\0'; }

int service_port(void) { return SCHEDULER_FIRST_PORT + SCHEDULER_SERVICE + this_process()->identity; }

bool is_listener(int socket) {
  const struct KnownSocket* known = known_socket(socket);
  return known != NULL && known->other_end == 0 && known->node == SCHEDULER_SERVICE && known->serial == 0;
}

// Both families of addresses have it in the same place. 0 for any other.
static int port_of(const struct sockaddr* address) {
  if (address->sa_family != AF_INET && address->sa_family != AF_INET6) return 0;
  return ntohs(((const struct sockaddr_in*)(const void*)address)->sin_port);
}

REPLACES int bind(int socket, __CONST_SOCKADDR_ARG own, socklen_t length) {
  const struct sockaddr* address = own.__sockaddr__;
  if (!is_service() || port_of(address) != service_port()) return REAL(bind)(socket, own, length);
  attach();
  if (!attached()) {
    errno = EADDRINUSE;
    return -1;
  }
  connect_again(socket, &(struct KnownSocket){.type = address->sa_family, .node = SCHEDULER_SERVICE});
  return 0;
}

REPLACES int listen(int socket, int backlog) {
  if (is_listener(socket)) return 0;
  if (is_service()) {
    attach();
    report_unsupported("listens on another socket than its {port}");
  }
  return REAL(listen)(socket, backlog);
}

int take_connection(int listener, struct sockaddr* peer, socklen_t* length, int flags) {
  char byte = 0;
  struct iovec body = {&byte, 1};
  union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
  } attachment = {0};
  struct msghdr packet = {
      .msg_iov = &body, .msg_iovlen = 1, .msg_control = &attachment, .msg_controllen = sizeof attachment};
  if (REAL(recvmsg)(listener, &packet, (flags & SOCK_CLOEXEC) != 0 ? MSG_CMSG_CLOEXEC : 0) <= 0 ||
      packet.msg_controllen == 0) {
    errno = ECONNABORTED;
    return -1;
  }
  int connection = -1;
  memcpy(&connection, CMSG_DATA(&attachment.header), sizeof connection);
  if ((flags & SOCK_NONBLOCK) != 0) fcntl(connection, F_SETFL, O_NONBLOCK);
  remember_socket(connection,
                  (struct KnownSocket){
                      .type = known_socket(listener)->type, .node = SCHEDULER_SERVICE, .serial = ++accepted});
  if (peer != NULL) getpeername(connection, (__SOCKADDR_ARG){.__sockaddr__ = peer}, length);
  return connection;
}

static bool is_inside(const char* path, const char* folder) {
  const size_t length = strlen(folder);
  return strncmp(path, folder, length) == 0 && path[length] == '/';
}

// As app.log, app.log.1, access_log and logs/app.txt are.
static bool is_log(const char* path) {
  static const char* const patterns[] = {"*[/._-]log", "*[/._-]log.*", "*/log/*", "*/logs/*"};
  for (size_t index = 0; index < sizeof patterns / sizeof *patterns; ++index) {
    if (fnmatch(patterns[index], path, 0) == 0) return true;
  }
  return false;
}

// A cache of compiled code is made anew under a name of its own, and nothing reads a log.
void note_opened_file(int descriptor, int flags) {
  const bool changes = (flags & O_ACCMODE) != O_RDONLY && (flags & (O_EXCL | O_DIRECTORY)) == 0;
  if (descriptor < 0 || !changes || !is_service()) return;
  char link[48];
  char path[4096] = "";
  (void)snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (readlink(link, path, sizeof path - 1) < 0 || path[0] != '/' ||
      is_inside(path, this_process()->service_folder) || is_inside(path, "/dev") || is_inside(path, "/proc"))
    return;
  const char* name = strrchr(path, '/') + 1;
  if ((flags & O_APPEND) != 0 && is_log(path)) return;
  char what[96];
  (void)snprintf(what, sizeof what, "writes the file %.50s outside {dir}", name);
  report_unsupported(what);
}
