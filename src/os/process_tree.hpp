#pragma once

#include <map>
#include <vector>

#include "base/time.hpp"

namespace lockstep::inline os {

// A guarded process and its descendants, as /proc shows them when this is made.
class ProcessTree {
 public:
  ProcessTree() = default;
  explicit ProcessTree(int leader);

  // To the leader's process group, and to those who have left it.
  void signal(int number) const;
  // For how long its threads have run, or waited for a processor.
  [[nodiscard]] Duration busy_time() const;
  // Whether all that have this pipe or log as their standard output have mapped the file, and ask libc for
  // the time.
  [[nodiscard]] bool obeys_clock(std::uint64_t inode, std::string_view file) const;
  // For how long they have run, with the children that have ended.
  [[nodiscard]] Duration cpu_time() const;

  [[nodiscard]] bool has_go_program() const;

  // For how long the machine has lately kept one of its threads from running, since the look before last.
  Duration look(Time now);
  void forget_looks() { threads_.clear(); }

 private:
  struct Member {
    int pid = 0;
    std::string started;  // tells it from a later process with its pid
    bool in_group = true;
  };
  struct Thread {
    std::int64_t ran_ns = 0;
    std::int64_t waited_ns = 0;
    Duration last_wait{};
    Time stuck_since = never;
  };

  int leader_ = 0;
  std::vector<Member> members_;
  std::map<int, Thread> threads_;
};

// Under any number, since a shim may move its output out of the way of stray prints.
bool has_open(int pid, std::uint64_t inode);

}  // namespace lockstep::inline os
