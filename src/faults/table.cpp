#include "faults/table.hpp"

#include "faults/kinds.hpp"

namespace lockstep::inline faults {

const std::vector<FaultKind>& all_faults() {
  static const std::vector<FaultKind> table = {
#include "faults_rows.inc"
  };
  return table;
}

const FaultKind* find_fault(std::string_view name) {
  const auto found = std::ranges::find(all_faults(), name, &FaultKind::name);
  return found == all_faults().end() ? nullptr : &*found;
}

}  // namespace lockstep::inline faults
