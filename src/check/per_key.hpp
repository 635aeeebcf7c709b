#pragma once

#include <optional>
#include <stdexcept>

#include "history/rules.hpp"

namespace lockstep::inline check {

// A value for each key of a trial, which never moves. They are made page by page as they are asked for,
// because a short trial may use few of many keys.
template <typename Value>
class PerKey {
 public:
  explicit PerKey(const Rules& rules) : keys_(rules.keys.size()) {}

  // The value that it has, or else a new one made of the arguments. Throws if there is no such key.
  template <typename... Arguments>
  Value& emplace(Key key, Arguments&&... arguments) {
    const auto index = static_cast<std::size_t>(key);
    const std::size_t page = index / page_size;
    if (index >= keys_ || page >= pages_.size() || pages_[page].empty()) add_page(index);
    std::optional<Value>& value = pages_[page][index % page_size];
    return value ? *value : value.emplace(std::forward<Arguments>(arguments)...);
  }
  Value& operator[](Key key) { return emplace(key); }

  template <typename Visit>
  void for_each(Visit visit) {
    for (Page& page : pages_) {
      for (std::optional<Value>& value : page) {
        if (value) visit(*value);
      }
    }
  }

 private:
  using Page = std::vector<std::optional<Value>>;
  static constexpr std::size_t page_size = 32;

  [[gnu::noinline]] void add_page(std::size_t index) {
    if (index >= keys_) throw std::out_of_range("a call names a key that its trial does not have");
    const std::size_t page = index / page_size;
    if (page >= pages_.size()) pages_.resize(page + 1);
    pages_[page] = Page(std::min(page_size, keys_ - (page * page_size)));
  }

  std::size_t keys_;
  std::vector<Page> pages_;
};

}  // namespace lockstep::inline check
