#pragma once

#include <map>
#include <set>

#include "history/event.hpp"
#include "runtime/core/world.hpp"

namespace lockstep::search {

// What a script does to a TTL is in neither its command nor its reply. This asks the server after each
// command of a trial, for the sake of a witness. It adds nothing to the history.
class TtlWatch {
 public:
  static constexpr std::string_view key_removed = "the key is now gone";

  explicit TtlWatch(World& world) : world_(world) {}

  // Takes each event as it happens.
  void feed(const Event& event);

  // By the index of a script's event: "TTL now 10s".
  std::map<std::size_t, std::string> remarks;

 private:
  using NodeKey = std::pair<int, std::string>;

  std::string remark_on(const Exchange& exchange, Time now);
  // When the key will expire, if it exists.
  std::optional<Time> look_at(const NodeKey& key, Time now);

  World& world_;
  std::size_t events_ = 0;
  std::set<CallId> releases_;
  std::map<NodeKey, Time> expiries_;  // of the keys that exist, or have expired unseen
};

}  // namespace lockstep::search
