#pragma once

#include <deque>
#include <map>

#include "check/check.hpp"

namespace lockstep::inline check {

// The latest calls, by the names under which a finding may speak of them: "order7", "user3" or a key.
class CallIndex {
 public:
  // A call, once for each of its names on each of its keys.
  struct Entry {
    std::uint64_t name = 0;  // hashed; 0 if it has none
    CallId call{};
    Process process{};
    Key key{};
    Time started{};
    Time ended{};
    bool own = false;     // the name is its subject, and not that of its buyer, say
    bool served = false;  // it was a contender's, and was not refused
  };
  // What some findings name, and its calls: name by name, in the order of their ends.
  struct Group {
    enum class Kind : std::uint8_t { subjects, keys, nothing };
    Kind kind = Kind::nothing;
    std::vector<std::string> names;
    std::vector<const Entry*> entries;  // valid until the next `feed`
    std::vector<std::size_t> findings;
  };

  explicit CallIndex(const Rules& rules) : rules_(rules) {}

  void feed(const Event& event);
  void forget_before(Time time);

  // Each finding is in one group. A subject outranks a key, whose calls count only from `keys_since`.
  [[nodiscard]] std::vector<Group> groups(const std::vector<std::string>& findings, Time subjects_since,
                                          Time keys_since) const;
  // When the last command of the call can have run.
  [[nodiscard]] Time last_effect(const Entry& entry) const;

 private:
  using Entries = std::vector<const Entry*>;

  void add_call(const Event& event, const Complete& done);
  void add(const Entry& entry);
  [[nodiscard]] std::deque<Entry>::const_iterator first_since(Time time) const;
  [[nodiscard]] Group on_keys(const std::string& finding, const std::map<Key, Entries>& by_key) const;

  const Rules& rules_;
  std::deque<Entry> entries_;
  std::map<CallId, Time> quiet_;  // of calls that lingered
};

}  // namespace lockstep::inline check
