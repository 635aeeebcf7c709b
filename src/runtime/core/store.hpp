#pragma once

#include <string>
#include <unordered_map>

#include "history/event.hpp"

namespace lockstep::inline runtime {

// What lies beyond Redis: a database of strings, which loses nothing, and a side effect that cannot be
// undone. Each trial begins with an empty one.
class Store {
 public:
  // Fills in the value of a `get`, or an effect's receipt. Throws InputError if the database is full.
  void apply(StoreAccess& access);
  // Receipts stay unique.
  void delete_rows() {
    rows_.clear();
    bytes_ = 0;
  }

 private:
  std::unordered_map<std::string, std::string> rows_;
  std::size_t bytes_ = 0;
  std::int64_t effects_ = 0;
};

}  // namespace lockstep::inline runtime
