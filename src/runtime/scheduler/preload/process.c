#include "runtime/scheduler/preload/process.h"

#include <elf.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>

#include "runtime/scheduler/preload/clock.h"
#include "runtime/scheduler/preload/control.h"
#include "runtime/scheduler/preload/entropy.h"
#include "runtime/scheduler/preload/libc.h"
#include "runtime/scheduler/preload/threads.h"
#include "runtime/scheduler/protocol.h"

static struct Process process;

void fail(const char* what) {
  dprintf(STDERR_FILENO, "lockstep's scheduler cannot %s: %s\n", what, strerror(errno));
  for (;;) SYSTEM_CALL(exit_group, 70);
}

static void read_settings(void) {
  const char* settings = getenv(SCHEDULER_VARIABLE);
  if (settings == NULL) return;
  const size_t length = strcspn(settings, " ");
  if (length >= sizeof process.socket_name) return;
  memcpy(process.socket_name, settings, length);
  char* rest = NULL;
  process.input_inode = strtoull(settings + length, &rest, 10);
  process.identity = (int)strtol(rest, &rest, 10);
  set_clock(strtoll(rest, NULL, 10), 0);
  const char* folder = getenv(SCHEDULER_SERVICE_VARIABLE);
  if (folder != NULL)
    memcpy(process.service_folder, folder, strnlen(folder, sizeof process.service_folder - 1));
}

struct Process* this_process(void) {
  if (process.real_pid != 0) return &process;
  process.real_pid = REAL(getpid)();
  read_settings();
  const char* seed = getenv(SCHEDULER_SEED_VARIABLE);
  seed_entropy(seed == NULL ? 0 : strtoull(seed, NULL, 10));
  adopt_main_thread();
  return &process;
}

// The first object is the program.
static int has_go_note(struct dl_phdr_info* object, size_t size, void* found) {
  (void)size;
  for (int index = 0; index < object->dlpi_phnum; ++index) {
    const ElfW(Phdr)* segment = &object->dlpi_phdr[index];
    const void* notes = (const void*)(object->dlpi_addr + segment->p_vaddr);
    if (segment->p_type == PT_NOTE && memmem(notes, segment->p_filesz, "\4\0\0\0Go\0", 8) != NULL)
      *(bool*)found = true;
  }
  return 1;
}

static void after_own_fork(void) {
  process.forked_by_itself = true;
  detach();
  forget_other_threads();
}

__attribute__((constructor)) static void start(int count, char** arguments) {
  (void)count;
  // Go's threads wait in the kernel directly, so the first to wait would stop all others.
  bool is_go = false;
  dl_iterate_phdr(has_go_note, &is_go);
  if (is_go || this_process()->input_inode == 0) {
    char program[4096] = {0};
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0 && getenv("LD_PRELOAD") != NULL &&
        unsetenv("LD_PRELOAD") == 0)
      execv(program, arguments);
    fail("stand aside");
  }
  // For the program that this shell or wrapper starts: addresses leak into hashes and thread ids. Containers
  // may refuse it.
  personality((unsigned long)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
  pthread_atfork(NULL, NULL, after_own_fork);
  seed_openssl();
}
