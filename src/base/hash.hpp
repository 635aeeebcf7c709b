#pragma once

#include <cstdint>
#include <string_view>

namespace lockstep::inline base {

// These hashes decide trials and make digests, so they must be the same on every machine and compiler,
// which std::hash does not promise.

// SplitMix64's finaliser, over both values.
constexpr std::uint64_t mix(std::uint64_t state, std::uint64_t value) {
  std::uint64_t bits = (state ^ (state >> 32U)) * 0xd6e8feb86659fd93U + value + 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

// FNV-1a.
constexpr std::uint64_t hash_text(std::string_view text) {
  std::uint64_t bits = 0xcbf29ce484222325U;
  for (const char letter : text) bits = (bits ^ static_cast<unsigned char>(letter)) * 0x100000001b3U;
  return bits;
}

// Uniform in [0, 1), from a hash.
constexpr double unit_fraction(std::uint64_t bits) { return static_cast<double>(bits >> 11U) * 0x1p-53; }

}  // namespace lockstep::inline base
