// How the scheduler stands between a program and the C library.
#pragma once

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

// Marks a function that takes the place of the C library's.
#define REPLACES __attribute__((visibility("default")))

// The C library's own function of that name.
#define REAL(name)                                                \
  __extension__({                                                 \
    static __typeof__(&(name)) found;                             \
    if (found == NULL) *(void**)&found = dlsym(RTLD_NEXT, #name); \
    found;                                                        \
  })

#define SYSTEM_CALL(name, ...) REAL(syscall)(SYS_##name, __VA_ARGS__)
