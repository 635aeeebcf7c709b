#pragma once

#include "workloads/stock/ledger.hpp"

namespace lockstep::inline workloads::stock {

// How much a call helps to tell a violation's story.
enum class Interest : std::uint8_t { none, some, much, most };

inline constexpr std::size_t most_attempts_shown = 18;
inline constexpr std::size_t most_keys_shown = 3;  // by their fills and final reads

// Stock remembers: one write gone wrong spoils every later answer. So each call on these keys or by this user
// that began before `until` could be to blame, as could a fault on the keys at any time since their fill.
struct Suspects {
  std::vector<Key> keys;
  const Trail* user = nullptr;
  Moment until = Moment::never;
};

// A violation that lacks only its summary and its `at`. Its calls are the fills of the first few keys and the
// attempts of most interest; among equals, the latest.
Violation blame(const Round& round, const Suspects& suspects,
                const std::function<Interest(const Attempt&)>& interest);

// The interest of an attempt when more was granted than there was.
Interest interest_in_grants(const Attempt& attempt);

}  // namespace lockstep::inline workloads::stock
