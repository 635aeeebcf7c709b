#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <vector>

#include <boost/intrusive/list.hpp>

namespace lockstep::inline check {

// A queue that, unlike std::deque, allocates nothing while it is empty or keeps its size.
template <typename Value>
class Fifo {
 public:
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::size_t size() const { return values_.size() - first_; }
  Value& operator[](std::size_t index) { return values_[first_ + index]; }
  [[nodiscard]] auto begin() const { return values_.begin() + static_cast<std::ptrdiff_t>(first_); }
  [[nodiscard]] auto end() const { return values_.end(); }
  Value& front() { return values_[first_]; }
  Value& back() { return values_.back(); }

  void push_back(const Value& value) { values_.push_back(value); }

  void pop_front() {
    assert(!empty());
    if (2 * ++first_ < values_.size()) return;
    values_.erase(values_.begin(), values_.begin() + static_cast<std::ptrdiff_t>(first_));
    first_ = 0;
    // Thousands of keys may each have had a burst.
    if (values_.capacity() > 8 * (values_.size() + 8)) values_.shrink_to_fit();
  }

 private:
  std::vector<Value> values_;
  std::size_t first_ = 0;
};

template <typename Value>
void sort_distinct(std::vector<Value>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

// A list of values that live elsewhere. Each derives from ChainLink, and leaves the list when it is
// destroyed.
using ChainLink =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
template <typename Linked>
using Chain = boost::intrusive::list<Linked, boost::intrusive::constant_time_size<false>>;

}  // namespace lockstep::inline check
