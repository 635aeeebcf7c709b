#pragma once

#include "support/written_history.hpp"

namespace lockstep::testing::locks {

inline const Items a{{Key{0}}};
inline const Items b{{Key{1}}};
inline const Items ab{{Key{0}}, {Key{1}}};
inline const Items ba{{Key{1}}, {Key{0}}};

// The TTL is 1000 ms and grant_within 250 ms. A client's token is its number.
class LockHistory : public WrittenHistory {
 public:
  explicit LockHistory(int permits = 1)
      : WrittenHistory(with({.schema = &lock::schema, .keys = {"a", "b"}, .ttl = 1s, .grant_within = 250ms},
                            lock::permits, permits)) {}

  WrittenHistory& acquire(std::int64_t ms, int client, Items keys = a) {
    return invoke(ms, client, call(lock::ops::acquire, client, std::move(keys)));
  }
  WrittenHistory& extend(std::int64_t ms, int client) {
    return invoke(ms, client, call(lock::ops::extend, client));
  }
  WrittenHistory& release(std::int64_t ms, int client, Items keys = a) {
    return invoke(ms, client, call(lock::ops::release, client, std::move(keys)));
  }
};

inline std::vector<Process> clients(std::initializer_list<int> numbers) {
  std::vector<Process> processes;
  for (const int client : numbers) processes.push_back(Process{client});
  return processes;
}

}  // namespace lockstep::testing::locks
