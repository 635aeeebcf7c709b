#pragma once

#include "check/check.hpp"

// The list of checks, in the order in which reports show them. Each is defined in the file of its name, and
// the build makes a row of all_checks() of each line.
namespace lockstep::checks {

CheckKind lease_exclusion();
CheckKind mutual_exclusion();
CheckKind no_lost_update();
CheckKind fence_order();
CheckKind prompt_grant();
CheckKind wait_time();
CheckKind no_lost_hold();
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
