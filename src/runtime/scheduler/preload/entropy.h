// Seeded random numbers in place of the kernel's.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// The process's identity is mixed in.
void seed_entropy(uint64_t seed);
// Node's OpenSSL mixes addresses into what the kernel gives it, so it gets this generator as a whole.
void seed_openssl(void);

// Returns the size.
ssize_t fill_random(void* buffer, size_t size);
bool is_random_device(int descriptor);
