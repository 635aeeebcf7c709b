#include "check/table.hpp"

namespace lockstep {

const std::vector<CheckKind>& all_checks() {
  static const std::vector<CheckKind> table = {
      checks::lease_exclusion(), checks::mutual_exclusion(),     checks::no_lost_update(),
      checks::fence_order(),     checks::prompt_grant(),         checks::no_overdraft(),
      checks::conservation(),    checks::per_user_limit(),       checks::rate_bound(),
      checks::linearizable(),    checks::no_lost_task(),         checks::single_claim(),
      checks::progress(),        checks::no_unexplained_error(), checks::no_false_refusal(),
      checks::verify(),
  };
  return table;
}

const CheckKind* find_check(std::string_view name) {
  const auto found = std::ranges::find(all_checks(), name, &CheckKind::name);
  return found == all_checks().end() ? nullptr : &*found;
}

}  // namespace lockstep
