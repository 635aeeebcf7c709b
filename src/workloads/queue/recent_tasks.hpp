#pragma once

#include "check/containers.hpp"
#include "check/id_map.hpp"
#include "check/party.hpp"
#include "history/reported.hpp"
#include "workloads/queue/queue.hpp"

namespace lockstep::inline workloads::queue {

// A report as party to a violation.
inline Party party_of(const Event& event, const Reported& reported) {
  return {reported.call, event.process, event.time};
}

// A record for each task that is open, and for those that were closed most recently.
template <typename Record>
class RecentTasks {
 public:
  void open(std::int64_t task, Record record) {
    if (entries_.size() - closed_.size() < most_open_tasks) {
      entries_.emplace(task, Entry{std::move(record)});
    } else {
      forget(task);
    }
  }

  // Its record stays valid until the next task is closed.
  void close(std::int64_t task) {
    Entry* entry = entries_.find(task);
    if (entry == nullptr || std::exchange(entry->closed, true)) return;
    closed_.push_back(task);
    if (closed_.size() <= most_closed) return;
    forget(closed_.front());
    closed_.pop_front();
  }

  Record* find(std::int64_t task) {
    Entry* entry = entries_.find(task);
    return entry == nullptr ? nullptr : &entry->record;
  }

  // Of a task that has no record. If not, it was never opened.
  [[nodiscard]] bool may_have_forgotten(std::int64_t task) const {
    return task > 0 && task <= highest_forgotten_;
  }
  static Conclusion forgot_too_much() {
    return Conclusion::gave_up("a task turned up that is no longer remembered; use a shorter run");
  }

 private:
  static constexpr std::size_t most_closed = 50'000;

  struct Entry {
    Record record;
    bool closed = false;
  };

  void forget(std::int64_t task) {
    entries_.erase(task);
    highest_forgotten_ = std::max(highest_forgotten_, task);
  }

  IdMap<std::int64_t, Entry> entries_;
  Fifo<std::int64_t> closed_;
  std::int64_t highest_forgotten_ = 0;
};

}  // namespace lockstep::inline workloads::queue
