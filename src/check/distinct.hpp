#pragma once

#include <algorithm>
#include <vector>

namespace lockstep::inline check {

template <typename Value>
void sort_distinct(std::vector<Value>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace lockstep::inline check
