#include "base/typed.hpp"

#include <cctype>

#include "base/text.hpp"

namespace lockstep::inline base {
namespace {

constexpr std::size_t npos = std::string_view::npos;
// French keyboards and word processors put the narrow one before a unit.
constexpr auto spaces = name_list(" ", "\t", "\u00a0", "\u202f");
constexpr auto dashes = name_list("_", "\u2010", "\u2011", "\u2013");

// The length of the first of `marks` with which the text opens, or 0.
std::size_t opening(std::string_view text, const auto& marks) {
  for (const std::string_view mark : marks) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 0;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  while (const std::size_t length = opening(text, spaces)) text.remove_prefix(length);
  while (true) {
    const auto* const last =
        std::ranges::find_if(spaces, [&](std::string_view space) { return text.ends_with(space); });
    if (last == spaces.end()) return text;
    text.remove_suffix(last->size());
  }
}

std::string plain_name(std::string_view typed) {
  std::string name;
  for (typed = trimmed(typed); !typed.empty();) {
    const std::size_t separator = std::max(opening(typed, spaces), opening(typed, dashes));
    name += separator > 0 ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(typed.front())));
    typed.remove_prefix(std::max<std::size_t>(separator, 1));
  }
  return name;
}

std::string name_meant(std::string_view typed, const std::vector<std::string>& names) {
  const auto meant = std::ranges::find(names, plain_name(typed), plain_name);
  return meant == names.end() ? std::string(typed) : *meant;
}

std::string_view line_of(std::string_view source, std::size_t line) {
  for (; line > 1; --line) {
    const std::size_t end = source.find('\n');
    if (end == npos) return {};
    source.remove_prefix(end + 1);
  }
  source = source.substr(0, source.find('\n'));
  return source.substr(0, source.size() - (source.ends_with('\r') ? 1 : 0));
}

std::string hidden_cause(std::string_view line) {
  if (!is_utf8(line) || contains(line, '\0')) return "; the file is not UTF-8 text, so save it as UTF-8";
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  const auto holds = [&](auto... marks) { return (contains_text(line, marks) || ...); };
  if (holds("\u00a0", "\u202f")) return "; the line has a no-break space, where a plain one is due";
  if (holds("\u201c", "\u201d", "\u201e", "\u2018", "\u2019"))
    return "; the line has curly quotes, where straight ones are due";
  if (holds("\u200b", "\u2060", "\ufeff")) return "; the line has an invisible character, so type it again";
  return "";
}

}  // namespace lockstep::inline base
