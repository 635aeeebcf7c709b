#pragma once

#include <deque>

#include "runtime/proxy/background_tasks.hpp"
#include "runtime/proxy/tap.hpp"
#include "targets/http/lock_watch.hpp"

namespace lockstep::service {

// The locks that one instance surely holds: it took them with SET NX and a TTL, and has not written to them
// since. In real time a pause cannot last as long as they do, so it makes them expire.
class HeldLocks {
 public:
  void note_request(const proxy::Flight& flight);
  void note_reply(const proxy::Flight& flight, const redis::Reply& reply);
  // Returns their keys. Markers and counters are set in the same way, so it goes by what the watch has seen.
  std::vector<std::string> expire(LockWatch& watch, proxy::BackgroundTasks& background);

 private:
  struct Lock {
    std::string key;
    std::string value;
    int node = 0;
    Time taken;
    Duration ttl;
  };

  static Task<> expire_one(Lock lock, World* world);

  std::deque<Lock> locks_;
};

}  // namespace lockstep::service
