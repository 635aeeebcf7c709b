// The calls that wait for descriptors. Each tries without blocking, and otherwise parks on them.
#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "runtime/scheduler/preload/clock.h"
#include "runtime/scheduler/preload/control.h"
#include "runtime/scheduler/preload/entropy.h"
#include "runtime/scheduler/preload/libc.h"
#include "runtime/scheduler/preload/service.h"
#include "runtime/scheduler/preload/threads.h"

// False once the deadline has come.
static bool await_any(const struct pollfd* descriptors, nfds_t count, int64_t deadline) {
  if (deadline > clock_now()) return park(NULL, descriptors, count, deadline);
  count_spin(20);
  return false;
}

static int poll_until(struct pollfd* descriptors, nfds_t count, int64_t deadline) {
  int found = REAL(poll)(descriptors, count, 0);
  while (found == 0 && await_any(descriptors, count, deadline)) found = REAL(poll)(descriptors, count, 0);
  return found;
}

static int64_t deadline_after(struct timeval duration) {
  return deadline_in(&(struct timespec){.tv_sec = duration.tv_sec, .tv_nsec = duration.tv_usec * 1000});
}

REPLACES int poll(struct pollfd* descriptors, nfds_t count, int milliseconds) {
  return poll_until(descriptors, count, deadline_in_ms(milliseconds));
}

// Wrappers wait for signals with the mask, and nothing that has attached is sent any.
REPLACES int ppoll(struct pollfd* descriptors, nfds_t count, const struct timespec* duration,
                   const sigset_t* mask) {
  if (mask != NULL && !attached()) return REAL(ppoll)(descriptors, count, duration, mask);
  return poll_until(descriptors, count, deadline_in(duration));
}

REPLACES int epoll_wait(int set, struct epoll_event* events, int room, int milliseconds) {
  const int64_t deadline = deadline_in_ms(milliseconds);
  const struct pollfd itself = {.fd = set, .events = POLLIN};
  int found = REAL(epoll_wait)(set, events, room, 0);
  while (found == 0 && await_any(&itself, 1, deadline)) found = REAL(epoll_wait)(set, events, room, 0);
  return found;
}

REPLACES int epoll_pwait(int set, struct epoll_event* events, int room, int milliseconds,
                         const sigset_t* mask) {
  (void)mask;
  return epoll_wait(set, events, room, milliseconds);
}

REPLACES int select(int limit, fd_set* readable, fd_set* writable, fd_set* exceptional,
                    struct timeval* duration) {
  struct pollfd wanted[limit > 0 ? limit : 1];
  nfds_t count = 0;
  for (int number = 0; number < limit; ++number) {
    const int events = (readable != NULL && FD_ISSET(number, readable) ? POLLIN : 0) |
                       (writable != NULL && FD_ISSET(number, writable) ? POLLOUT : 0);
    if (events != 0) wanted[count++] = (struct pollfd){.fd = number, .events = (short)events};
  }
  poll_until(wanted, count, duration == NULL ? NEVER : deadline_after(*duration));
  return REAL(select)(limit, readable, writable, exceptional, &(struct timeval){0});
}

// False, with errno set, if the read must fail for want of bytes.
static bool await_bytes(int descriptor, int flags) {
  attach_if_input(descriptor);
  struct pollfd itself = {.fd = descriptor, .events = POLLIN};
  if (descriptor < 0 || REAL(poll)(&itself, 1, 0) != 0) return true;
  int64_t deadline = clock_now();
  if ((flags & MSG_DONTWAIT) == 0 && (fcntl(descriptor, F_GETFL) & O_NONBLOCK) == 0) {
    struct timeval patience = {0};
    REAL(getsockopt)(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, &(socklen_t){sizeof patience});
    deadline = patience.tv_sec == 0 && patience.tv_usec == 0 ? NEVER : deadline_after(patience);
  }
  if (await_any(&itself, 1, deadline) && poll_until(&itself, 1, deadline) != 0) return true;
  errno = EAGAIN;
  return false;
}

REPLACES ssize_t read(int descriptor, void* buffer, size_t size) {
  if (is_random_device(descriptor)) return fill_random(buffer, size);
  return await_bytes(descriptor, 0) ? REAL(read)(descriptor, buffer, size) : -1;
}

REPLACES ssize_t readv(int descriptor, const struct iovec* buffers, int count) {
  return await_bytes(descriptor, 0) ? REAL(readv)(descriptor, buffers, count) : -1;
}

REPLACES ssize_t recv(int socket, void* buffer, size_t size, int flags) {
  return await_bytes(socket, flags) ? REAL(recv)(socket, buffer, size, flags) : -1;
}

REPLACES ssize_t recvfrom(int socket, void* buffer, size_t size, int flags, __SOCKADDR_ARG sender,
                          socklen_t* length) {
  return await_bytes(socket, flags) ? REAL(recvfrom)(socket, buffer, size, flags, sender, length) : -1;
}

REPLACES ssize_t recvmsg(int socket, struct msghdr* message, int flags) {
  return await_bytes(socket, flags) ? REAL(recvmsg)(socket, message, flags) : -1;
}

REPLACES int accept4(int socket, __SOCKADDR_ARG peer, socklen_t* length, int flags) {
  if (!await_bytes(socket, 0)) return -1;
  return is_listener(socket) ? take_connection(socket, peer.__sockaddr__, length, flags)
                             : REAL(accept4)(socket, peer, length, flags);
}

REPLACES int accept(int socket, __SOCKADDR_ARG peer, socklen_t* length) {
  return accept4(socket, peer, length, 0);
}

// What programs that were built with _FORTIFY_SOURCE call.
// NOLINTBEGIN(readability-identifier-naming)
REPLACES int __poll_chk(struct pollfd* descriptors, nfds_t count, int milliseconds, size_t room) {
  (void)room;
  return poll(descriptors, count, milliseconds);
}

REPLACES ssize_t __read_chk(int descriptor, void* buffer, size_t size, size_t room) {
  return read(descriptor, buffer, size < room ? size : room);
}

REPLACES ssize_t __recv_chk(int socket, void* buffer, size_t size, size_t room, int flags) {
  return recv(socket, buffer, size < room ? size : room, flags);
}
// NOLINTEND(readability-identifier-naming)
