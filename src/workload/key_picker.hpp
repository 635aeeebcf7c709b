#pragma once

#include "runtime/core/chooser.hpp"
#include "workload/settings.hpp"

namespace lockstep::inline workload {

// Chooses a key by Walker's alias method: a uniform pick, which then may give way to a more popular key. So
// a skewed choice is two small decisions, which replay, shrink and enumerate like any others.
class KeyPicker {
 public:
  KeyPicker(const KeyChoice& choice, int keys);

  int pick(Chooser& chooser, Label label) const;

 private:
  struct Column {
    double chance_to_give_way = 0;
    int alias = 0;
  };

  int keys_;
  std::vector<Column> columns_;  // by key; none if the choice is uniform
};

}  // namespace lockstep::inline workload
