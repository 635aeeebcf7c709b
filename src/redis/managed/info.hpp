#pragma once

#include <string_view>
#include <vector>

namespace lockstep::redis {

// The value on a line of the reply to INFO. Empty if there is no such line.
std::string_view info_field(std::string_view info, std::string_view name);

// The databases that hold keys, by the reply to INFO keyspace.
std::vector<int> databases_in(std::string_view info);

}  // namespace lockstep::redis
