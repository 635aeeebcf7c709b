#pragma once

#include "check/jepsen/history.hpp"
#include "history/source.hpp"

namespace lockstep::inline check::jepsen {

// Of one entry with the space before it. A JSON array on a single line may be any longer.
inline constexpr std::size_t longest_entry = std::size_t{16} << 20U;

// Reads EDN, JSON or log lines, whichever the text is. Throws InputError, with the line; and OutOfBudget,
// which leaves in the history what was read.
void read(TextSource& source, History& history);

// One value, written as the history writes its own. Absent if the text is anything else, or a bare name.
std::optional<Value> read_value(std::string_view text, History& history);

// What `read` is made of. They keep `line` at the line that they are reading, and throw BadLine.
void read_maps(TextSource& source, History& history, std::int64_t& line);
void read_log(TextSource& source, History& history, std::int64_t& line);
void check_length(std::size_t bytes);

}  // namespace lockstep::inline check::jepsen
