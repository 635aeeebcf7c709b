#include "runtime/scheduler/preload/control.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "runtime/scheduler/preload/clock.h"
#include "runtime/scheduler/preload/context.h"
#include "runtime/scheduler/preload/descriptors.h"
#include "runtime/scheduler/preload/entropy.h"
#include "runtime/scheduler/preload/libc.h"
#include "runtime/scheduler/preload/process.h"
#include "runtime/scheduler/preload/sockets.h"
#include "runtime/scheduler/preload/threads.h"
#include "runtime/scheduler/protocol.h"

// Clear of the numbers that shell scripts use.
enum { lowest_control_number = 200 };

static int control = -1;
static struct SchedulerMessage unsupported;
static long faults_of_children;

union Attachments {
  struct cmsghdr header;
  char room[CMSG_SPACE(sizeof(struct ForkStreams))];
};

bool attached(void) { return control >= 0; }

void detach(void) {
  if (attached()) close(control);
  control = -1;
}

// `descriptor` may be -1.
static void tell_with(struct SchedulerMessage message, int descriptor) {
  struct iovec body = {&message, sizeof message};
  union Attachments attachments = {
      .header = {.cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
  memcpy(CMSG_DATA(&attachments.header), &descriptor, sizeof descriptor);
  const struct msghdr packet = {.msg_iov = &body,
                                .msg_iovlen = 1,
                                .msg_control = &attachments,
                                .msg_controllen = descriptor < 0 ? 0 : CMSG_SPACE(sizeof descriptor)};
  if (TEMP_FAILURE_RETRY(sendmsg(control, &packet, MSG_NOSIGNAL)) < 0) SYSTEM_CALL(exit_group, 0);
}

static void tell(struct SchedulerMessage message) { tell_with(message, -1); }

static struct SchedulerMessage receive(struct ForkStreams* streams) {
  struct SchedulerMessage message;
  struct iovec body = {&message, sizeof message};
  union Attachments attachments = {0};
  struct msghdr packet = {
      .msg_iov = &body, .msg_iovlen = 1, .msg_control = &attachments, .msg_controllen = sizeof attachments};
  if (TEMP_FAILURE_RETRY(REAL(recvmsg)(control, &packet, MSG_CMSG_CLOEXEC)) <= 0) SYSTEM_CALL(exit_group, 0);
  memcpy(streams, CMSG_DATA(&attachments.header), sizeof *streams);
  return message;
}

// A child that has been waited for shows only by what it used.
static long count_faults_of_children(void) {
  struct rusage usage = {0};
  getrusage(RUSAGE_CHILDREN, &usage);
  return usage.ru_minflt;
}

static void introduce(void) {
  faults_of_children = count_faults_of_children();
  tell((struct SchedulerMessage){.kind = SCHEDULER_ATTACHED,
                                 .number = SCHEDULER_VERSION,
                                 .time = REAL(getpid)(),
                                 .value = uses_fibers()});
}

// The child of a vfork shares the socket.
static void report_exit(int status, void* unused) {
  (void)unused;
  if (attached() && REAL(getpid)() == this_process()->real_pid)
    tell((struct SchedulerMessage){.kind = SCHEDULER_EXITING, .number = status});
}

REPLACES void _exit(int status) {
  report_exit(status, NULL);
  for (;;) SYSTEM_CALL(exit_group, status);
}

void attach_if_input(int descriptor) {
  struct stat file;
  if (!attached() && fstat(descriptor, &file) == 0 && S_ISFIFO(file.st_mode) &&
      file.st_ino == this_process()->input_inode)
    attach();
}

void attach(void) {
  struct Process* process = this_process();
  if (attached()) return;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  const size_t length = strlen(process->socket_name);
  memcpy(address.sun_path + 1, process->socket_name, length);
  const __CONST_SOCKADDR_ARG target = {.__sockaddr_un__ = &address};
  const int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (REAL(connect)(connection, target, (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) ==
      0)
    control = fcntl(connection, F_DUPFD_CLOEXEC, lowest_control_number);
  close(connection);
  if (!attached()) return;
  process->real_pid = REAL(getpid)();
  on_exit(report_exit, NULL);
  introduce();
  if (unsupported.kind != 0) tell(unsupported);
}

// True in the child. The system call itself, since the C library's fork drops what other threads own.
static bool fork_snapshot(struct ForkStreams streams) {
  while (waitpid(-1, NULL, WNOHANG | __WALL) > 0) {
  }
  // With no signal at its end, so that none of the program's handlers runs in the snapshot.
  const long child = SYSTEM_CALL(clone, 0, NULL, NULL, NULL, NULL);
  if (child == 0) {
    this_process()->real_pid = REAL(getpid)();
    forget_kernel_threads();
    replace_descriptor(control, streams.control);
    introduce();
    restore_descriptors(streams);
  }
  if (child < 0) dprintf(streams.log, "cannot fork: %s\n", strerror(errno));
  close(streams.control);
  close(streams.input);
  close(streams.output);
  close(streams.log);
  return child == 0;
}

void await_turn(int64_t deadline) {
  siginfo_t child;
  if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 ||
      count_faults_of_children() != faults_of_children)
    report_unsupported("starts another process");
  const struct SchedulerMessage idle = {.kind = SCHEDULER_IDLE, .time = deadline};
  tell(idle);
  for (;;) {
    struct ForkStreams streams;
    const struct SchedulerMessage order = receive(&streams);
    if (order.kind == SCHEDULER_RUN) {
      set_clock(order.time, order.skew);
      if (order.value != 0) seed_entropy(order.value);
      return;
    }
    survey_descriptors((uint64_t)order.time, order.value);
    if (fork_snapshot(streams)) tell(idle);
  }
}

void report_connection(int node, int serial, int far_end) {
  tell_with((struct SchedulerMessage){.kind = SCHEDULER_CONNECTED, .number = node, .value = (uint64_t)serial},
            far_end);
}

void report_unsupported(const char* what) {
  if (unsupported.kind != 0) return;
  unsupported.kind = SCHEDULER_UNSUPPORTED;
  (void)snprintf(unsupported.text, sizeof unsupported.text, "%s", what);
  if (attached()) tell(unsupported);
}
