#include "runtime/scheduler/preload/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "runtime/scheduler/preload/libc.h"
#include "runtime/scheduler/preload/process.h"
#include "runtime/scheduler/preload/sockets.h"

enum Kind {
  shared,
  input,
  output,
  log_file,
  regular_file,
  connection,
  pipe_end,
  pair_end,
  counter,
  epoll_set
};

struct Saved {
  int number;
  enum Kind kind;
  uint64_t inode;
  bool writes;
  const struct KnownSocket* socket;
  int64_t position;  // of a file; a counter's count
  char* text;        // the unread bytes of a pipe or a pair; what /proc says of an epoll set
  int size;
};

static struct Saved* saved;
static int count = -1;

static void path_of(const char* folder, int number, char (*path)[48]) {
  (void)snprintf(*path, sizeof *path, "/proc/self/%s/%d", folder, number);
}

static char* read_description(int number) {
  char path[48];
  path_of("fdinfo", number, &path);
  char* text = NULL;
  size_t room = 0;
  FILE* file = fopen(path, "re");
  if (file == NULL || getdelim(&text, &room, '\0', file) < 0) fail("read /proc/self/fdinfo");
  (void)fclose(file);
  return text;
}

static void save_unread_bytes(struct Saved* end) {
  ioctl(end->number, FIONREAD, &end->size);
  if (end->size == 0) return;
  end->text = malloc((size_t)end->size);
  if (end->text == NULL || REAL(read)(end->number, end->text, (size_t)end->size) != end->size)
    fail("empty a pipe");
}

static void classify_anonymous(struct Saved* one) {
  char path[48];
  char name[32] = "";
  path_of("fd", one->number, &path);
  if (readlink(path, name, sizeof name - 1) < 0) return;
  if (strcmp(name, "anon_inode:[eventpoll]") == 0) one->kind = epoll_set;
  if (strcmp(name, "anon_inode:[eventfd]") == 0) one->kind = counter;
  if (one->kind != shared) one->text = read_description(one->number);
  if (one->kind == counter)
    one->position = strtoll(strchr(strstr(one->text, "eventfd-count"), ':') + 1, NULL, 16);
}

static struct Saved save(int number, uint64_t output_inode, uint64_t log_inode) {
  struct stat file;
  struct Saved one = {.number = number};
  if (fstat(number, &file) != 0) return one;
  one.inode = file.st_ino;
  one.writes = (fcntl(number, F_GETFL) & O_ACCMODE) == O_WRONLY;
  one.socket = known_socket(number);
  if (S_ISFIFO(file.st_mode)) {
    one.kind = pipe_end;
    if (one.inode == this_process()->input_inode) one.kind = input;
    if (one.inode == output_inode) one.kind = output;
  } else if (S_ISREG(file.st_mode)) {
    one.kind = one.inode == log_inode ? log_file : regular_file;
    one.position = lseek(number, 0, SEEK_CUR);
  } else if (one.socket != NULL) {
    one.kind = one.socket->other_end == 0 ? connection : pair_end;
  } else {
    classify_anonymous(&one);
  }
  if (one.kind == pair_end || (one.kind == pipe_end && !one.writes)) save_unread_bytes(&one);
  return one;
}

void survey_descriptors(uint64_t output_inode, uint64_t log_inode) {
  if (count >= 0) return;
  struct dirent** entries = NULL;
  const int listed = scandir("/proc/self/fd", &entries, NULL, versionsort);
  saved = listed < 0 ? NULL : calloc((size_t)listed, sizeof *saved);
  if (saved == NULL) fail("list /proc/self/fd");
  count = 0;
  for (int index = 0; index < listed; ++index) {
    if (entries[index]->d_name[0] != '.')
      saved[count++] = save((int)strtol(entries[index]->d_name, NULL, 10), output_inode, log_inode);
    free(entries[index]);
  }
  free((void*)entries);
}

static void replace_and_close(int old, int fresh) {
  if (fresh < 0) return;
  replace_descriptor(old, fresh);
  close(fresh);
}

// Or they would all move one position.
static void reopen(const struct Saved* file) {
  char path[48];
  path_of("fd", file->number, &path);
  replace_and_close(file->number, openat(AT_FDCWD, path, fcntl(file->number, F_GETFL) & O_ACCMODE));
  lseek(file->number, file->position, SEEK_SET);
}

// 0 or 1, or -1 if it is no end of the pipe or pair that `first` belongs to.
static int side_of(const struct Saved* one, const struct Saved* first) {
  if (one->kind != first->kind) return -1;
  if (one->inode == first->inode) return one->writes ? 1 : 0;
  return one->kind == pair_end && one->inode == first->socket->other_end ? 1 : -1;
}

// All its ends at once. One that leads out of the process stays as it is.
static void renew_pipe_or_pair(const struct Saved* first) {
  unsigned sides = 0;
  for (int index = 0; index < count; ++index) {
    const int side = side_of(&saved[index], first);
    if (side >= 0) sides |= 1U << (unsigned)side;
  }
  if (sides != 3) return;
  int ends[2];
  if ((first->kind == pipe_end ? pipe(ends) : make_socket_pair(first->socket->type, ends)) != 0)
    fail("open a pipe");
  const struct Saved model = *first;
  for (struct Saved* end = saved; end < saved + count; ++end) {
    const int side = side_of(end, &model);
    if (side < 0) continue;
    if (end->size > 0 && write(ends[1 - side], end->text, (size_t)end->size) < 0) fail("fill a pipe");
    replace_descriptor(end->number, ends[side]);
    end->kind = shared;
  }
  close(ends[0]);
  close(ends[1]);
}

// In the order of their numbers: /proc lists them by kernel address, and the order of events follows.
static void renew_epoll_set(const struct Saved* set) {
  replace_and_close(set->number, epoll_create1(0));
  for (int index = 0; index < count; ++index) {
    char heading[24];
    (void)snprintf(heading, sizeof heading, "tfd: %8d events:", saved[index].number);
    char* line = strstr(set->text, heading);
    if (line == NULL) continue;
    struct epoll_event event = {.events = (uint32_t)strtoul(line + strlen(heading), &line, 16)};
    event.data.u64 = strtoull(strchr(line, ':') + 1, NULL, 16);
    epoll_ctl(set->number, EPOLL_CTL_ADD, saved[index].number, &event);
  }
}

void restore_descriptors(struct ForkStreams streams) {
  for (const struct Saved* one = saved; one < saved + count; ++one) {
    if (one->kind == input) replace_descriptor(one->number, streams.input);
    if (one->kind == output) replace_descriptor(one->number, streams.output);
    if (one->kind == log_file) replace_descriptor(one->number, streams.log);
    if (one->kind == regular_file) reopen(one);
    if (one->kind == connection) connect_again(one->number, one->socket);
    if (one->kind == counter) replace_and_close(one->number, eventfd((unsigned)one->position, 0));
    if (one->kind == pipe_end || one->kind == pair_end) renew_pipe_or_pair(one);
  }
  for (const struct Saved* one = saved; one < saved + count; ++one) {
    if (one->kind == epoll_set) renew_epoll_set(one);
  }
}
