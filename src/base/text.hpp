#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::inline base {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

inline bool contains_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool contains_any(std::string_view text, const auto& parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains_text(text, part); });
}

bool is_utf8(std::string_view text);

// The candidate that `name` most likely misspells, if any is close.
std::optional<std::string> nearest(std::string_view name, const std::vector<std::string>& candidates);

// To append to "unknown x": `; did you mean "y"?`, or the valid names when none is close.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates);

// Control characters and bytes that are not UTF-8 become \xNN, so that the text is safe on a terminal and
// in JSON. Line feeds stay only if asked for.
std::string printable(std::string_view bytes, bool keep_line_feeds = false);

// Printable, and cut with "..." after that many bytes.
std::string shortened(std::string_view text, std::size_t longest);

// "a", "a and b", "a, b and c".
std::string listed(const std::vector<std::string>& items, std::string_view conjunction = "and");
std::string joined(const std::vector<std::string>& items, std::string_view separator);
// "1 fault", "2 faults".
std::string counted(std::int64_t count, std::string_view noun);

// With %NN for each byte that needs it.
std::string percent_encoded(std::string_view text, bool (*needs_it)(unsigned char));

// The whole text as a decimal integer.
std::optional<std::int64_t> parse_integer(std::string_view text);

// One word of a shell command, quoted where it must be.
std::string shell_word(std::string_view word);
// The same for a path, which must not pass for a flag.
inline std::string path_as_word(const std::string& path) {
  return shell_word(path.starts_with('-') ? "./" + path : path);
}

inline constexpr std::string_view digits = "0123456789";

// These two remove from the front of `text` what they find there.

inline std::string_view take_run(std::string_view& text, std::string_view letters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(letters));
  text.remove_prefix(run.size());
  return run;
}

inline bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace lockstep::inline base
