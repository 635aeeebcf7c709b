#pragma once

#include <string_view>

namespace lockstep::redis {

// The value on a line of the reply to INFO. Empty if there is no such line.
std::string_view info_field(std::string_view info, std::string_view name);

}  // namespace lockstep::redis
