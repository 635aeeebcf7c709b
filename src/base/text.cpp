#include "base/text.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/utf.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace lockstep::inline base {
namespace {

namespace utf = boost::locale::utf;

constexpr std::size_t longest_name = 200;
constexpr std::size_t most_names_shown = 24;

char folded(char letter) {
  return letter == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
}

// Swapping two neighbours counts as one edit, since it is one slip of the fingers.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::vector<std::size_t>> cost(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      const std::size_t replace = folded(from[i - 1]) == folded(to[j - 1]) ? 0 : 1;
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + replace});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[from.size()][to.size()];
}

// The length of the well-formed, printable UTF-8 character that opens `bytes`, or 0.
std::size_t printable_length(std::string_view bytes) {
  const auto* next = bytes.begin();
  const utf::code_point code = utf::utf_traits<char>::decode(next, bytes.end());
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  return control || !utf::is_valid_codepoint(code) ? 0 : static_cast<std::size_t>(next - bytes.begin());
}

}  // namespace

bool is_utf8(std::string_view text) {
  for (const auto* next = text.begin(); next != text.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()))) return false;
  }
  return true;
}

std::optional<std::string> nearest(std::string_view name, const std::vector<std::string>& candidates) {
  if (name.size() > longest_name) return std::nullopt;
  std::optional<std::string> best;
  std::size_t best_distance = std::max<std::size_t>(1, name.size() / 3) + 1;
  for (const auto& candidate : candidates) {
    const std::size_t distance = edit_distance(name, candidate);
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  if (best || name.size() < 3) return best;
  const auto containing = std::ranges::find_if(
      candidates, [&](const std::string& candidate) { return contains_text(candidate, name); });
  return containing == candidates.end() ? std::nullopt : std::optional(*containing);
}

std::string suggestion(std::string_view name, const std::vector<std::string>& candidates) {
  if (const auto close = nearest(name, candidates)) return fmt::format("; did you mean \"{}\"?", *close);
  if (candidates.empty()) return "";
  if (candidates.size() > most_names_shown) return "; `lockstep list` shows the valid names";
  return "; valid names: " + joined(candidates, ", ");
}

std::string printable(std::string_view bytes, bool keep_line_feeds) {
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = keep_line_feeds && bytes.front() == '\n' ? 1 : printable_length(bytes);
    if (length == 0) text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
    text += bytes.substr(0, length);
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

std::string shortened(std::string_view text, std::size_t longest) {
  if (text.size() <= longest) return printable(text);
  // A UTF-8 character has up to three continuation bytes, and is not to be split.
  std::size_t end = longest;
  while (end > longest - 3 && utf::utf_traits<char>::is_trail(text[end])) --end;
  return printable(text.substr(0, end)) + "...";
}

std::string joined(const std::vector<std::string>& items, std::string_view separator) {
  return fmt::to_string(fmt::join(items, separator));
}

std::string listed(const std::vector<std::string>& items, std::string_view conjunction) {
  if (items.size() < 2) return joined(items, "");
  return fmt::format("{} {} {}", joined({items.begin(), items.end() - 1}, ", "), conjunction, items.back());
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string percent_encoded(std::string_view text, bool (*needs_it)(unsigned char)) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    encoded += needs_it(byte) ? fmt::format("%{:02X}", byte) : std::string(1, letter);
  }
  return encoded;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string shell_word(std::string_view word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./=:,+@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  return "'" + boost::replace_all_copy(std::string(word), "'", R"('\'')") + "'";
}

}  // namespace lockstep::inline base
