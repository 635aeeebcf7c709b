#pragma once

#include "targets/process/message_fields.hpp"

namespace lockstep::adapter {

// The reply's "value", in the form and within the limits of lua::json_at, so that a workload cannot tell an
// adapter's answer from a recipe's. Empty for none, false or an empty table. Throws BadMessage.
JsonText any_value_in(const Fields& fields);

}  // namespace lockstep::adapter
