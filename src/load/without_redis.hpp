#pragma once

#include <string_view>

namespace lockstep::load {

// In the `not_tested` of a run whose target used only the servers that its scenario declares. A comparison
// knows such a target by it.
inline constexpr std::string_view redis_unused = "Redis: the target sent it no command through the proxy";

}  // namespace lockstep::load
