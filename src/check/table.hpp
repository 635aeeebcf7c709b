#pragma once

#include "check/check.hpp"

// Each is defined in the file of its name.
namespace lockstep::checks {

CheckKind lease_exclusion();
CheckKind mutual_exclusion();
CheckKind no_lost_update();
CheckKind fence_order();
CheckKind prompt_grant();
CheckKind no_overdraft();
CheckKind conservation();
CheckKind per_user_limit();
CheckKind rate_bound();
CheckKind linearizable();
CheckKind no_lost_task();
CheckKind single_claim();
CheckKind progress();
CheckKind no_unexplained_error();
CheckKind no_false_refusal();
CheckKind verify();

}  // namespace lockstep::checks

namespace lockstep {

// In the order in which reports show them.
const std::vector<CheckKind>& all_checks();
const CheckKind* find_check(std::string_view name);

}  // namespace lockstep
