#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lockstep::inline check::jepsen {

// JSON has one kind of number, so 1, 1.0 and 10e-1 all give "1", and 1.50 gives "1.5". No digit is rounded.
// Absent if the text is no number, or has an exponent far beyond a double's.
std::optional<std::string> plain_number(std::string_view text);

}  // namespace lockstep::inline check::jepsen
