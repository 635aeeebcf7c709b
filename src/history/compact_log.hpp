#pragma once

#include <deque>

#include "history/event.hpp"

namespace lockstep::inline history {

// The latest events of a trial, packed. The form is for memory only, and may change with any release.
class CompactLog {
 public:
  void append(const Event& event);
  // Drops events from the front, a block at a time, for as long as `count` would be left.
  void keep_last(std::size_t count);
  [[nodiscard]] std::vector<Event> events() const;

  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct Block {
    std::string bytes;
    std::size_t used = 0;
    std::size_t events = 0;
  };

  std::deque<Block> blocks_;
  std::vector<std::string> spare_;  // fresh memory would cost a page fault for every hundred events
  std::size_t size_ = 0;
};

}  // namespace lockstep::inline history
