#include "check/table.hpp"

#include "check/kinds.hpp"

namespace lockstep {

const std::vector<CheckKind>& all_checks() {
  using namespace checks;
  static const std::vector<CheckKind> table = {
#include "check_rows.inc"
  };
  return table;
}

const CheckKind* find_check(std::string_view name) {
  const auto found = std::ranges::find(all_checks(), name, &CheckKind::name);
  return found == all_checks().end() ? nullptr : &*found;
}

}  // namespace lockstep
