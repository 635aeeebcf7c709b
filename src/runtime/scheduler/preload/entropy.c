#include "runtime/scheduler/preload/entropy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "runtime/scheduler/preload/libc.h"
#include "runtime/scheduler/preload/process.h"
#include "runtime/scheduler/preload/service.h"

static uint64_t state;
// Descriptors that were opened on a random device, and may have been closed since.
static bool maybe_random[1024];

// SplitMix64.
static uint64_t next_word(void) {
  uint64_t word = state += 0x9e3779b97f4a7c15;
  word = (word ^ (word >> 30U)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27U)) * 0x94d049bb133111eb;
  return word ^ (word >> 31U);
}

void seed_entropy(uint64_t seed) {
  state = (uint64_t)this_process()->identity;
  state = next_word() ^ seed;
}

ssize_t fill_random(void* buffer, size_t size) {
  this_process();
  for (size_t at = 0; at < size; at += sizeof state) {
    const uint64_t word = next_word();
    memcpy((char*)buffer + at, &word, size - at < sizeof word ? size - at : sizeof word);
  }
  return (ssize_t)size;
}

static int openssl_bytes(unsigned char* buffer, int size) {
  return fill_random(buffer, (size_t)size) == size;
}
static int openssl_status(void) { return 1; }

void seed_openssl(void) {
  // OpenSSL's RAND_METHOD.
  static const struct {
    void* seed;
    int (*bytes)(unsigned char*, int);
    void* cleanup;
    void* add;
    int (*pseudorandom_bytes)(unsigned char*, int);
    int (*status)(void);
  } method = {.bytes = openssl_bytes, .pseudorandom_bytes = openssl_bytes, .status = openssl_status};
  int (*set_method)(const void*) = NULL;
  *(void**)&set_method = dlsym(RTLD_DEFAULT, "RAND_set_rand_method");
  if (set_method != NULL) set_method(&method);
}

static bool in_table(int descriptor) { return descriptor >= 0 && (size_t)descriptor < sizeof maybe_random; }

bool is_random_device(int descriptor) {
  struct stat file;
  return in_table(descriptor) && maybe_random[descriptor] && fstat(descriptor, &file) == 0 &&
         S_ISCHR(file.st_mode);
}

static int open_file(const char* path, int flags, va_list rest) {
  // libuuid would carry its clock sequence over from other processes.
  if (strcmp(path, "/var/lib/libuuid/clock.txt") == 0) {
    errno = EACCES;
    return -1;
  }
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const int descriptor = openat(AT_FDCWD, path, flags, creates ? va_arg(rest, mode_t) : 0);
  if (in_table(descriptor))
    maybe_random[descriptor] = strcmp(path, "/dev/urandom") == 0 || strcmp(path, "/dev/random") == 0;
  return descriptor;
}

REPLACES int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int descriptor = open_file(path, flags, rest);
  note_opened_file(descriptor, flags);
  va_end(rest);
  return descriptor;
}

REPLACES int open64(const char* path, int flags, ...) __attribute__((alias("open")));

REPLACES ssize_t getrandom(void* buffer, size_t size, unsigned flags) {
  (void)flags;
  return fill_random(buffer, size);
}

REPLACES int getentropy(void* buffer, size_t size) {
  fill_random(buffer, size);
  return 0;
}
