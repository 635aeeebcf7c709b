#include "runtime/core/store.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"

namespace lockstep::inline runtime {

void Store::apply(StoreAccess& access) {
  constexpr std::size_t most_bytes = std::size_t{256} << 20U;
  // The history has every key and value.
  constexpr std::size_t largest_row = std::size_t{64} << 10U;
  if (access.key.size() + access.value.value_or("").size() > largest_row)
    throw InputError(fmt::format("a key and its value may take {} KiB in the database", largest_row >> 10U));
  if (access.kind == StoreAccess::Kind::effect) {
    access.value = fmt::format("receipt{}", ++effects_);
    return;
  }
  const auto row = rows_.find(access.key);
  if (access.kind == StoreAccess::Kind::get) {
    if (row != rows_.end()) access.value = row->second;
    return;
  }
  if (row != rows_.end()) {
    bytes_ -= row->first.size() + row->second.size();
    rows_.erase(row);
  }
  if (!access.value) return;
  bytes_ += access.key.size() + access.value->size();
  if (bytes_ > most_bytes)
    throw InputError(fmt::format("the database holds at most {} MiB", most_bytes >> 20U));
  rows_.emplace(access.key, *access.value);
}

}  // namespace lockstep::inline runtime
