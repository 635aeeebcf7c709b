#include "base/typed.hpp"

#include <cctype>

namespace lockstep {
namespace {

constexpr std::size_t npos = std::string_view::npos;
// French keyboards and word processors put the narrow one before a unit.
constexpr auto spaces = name_list(" ", "\t", no_break_space, "\u202f");
constexpr auto dashes = name_list("_", "\u2010", "\u2011", "\u2013");

// The length of the first of `marks` with which the text opens, or 0.
std::size_t opening(std::string_view text, const auto& marks) {
  for (const std::string_view mark : marks) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 0;
}

// Of the quoted text with which `text` opens, or 0. A quote that is never closed ends with its line.
std::size_t quoted_length(std::string_view text, Language language) {
  if (text.front() != '"' && (text.front() != '\'' || language == Language::json)) return 0;
  const bool spans_lines = language == Language::toml && opening(text, name_list(R"(""")", "'''")) > 0;
  const std::string_view quote = text.substr(0, spans_lines ? 3 : 1);
  const bool escapes = text.front() == '"' || language == Language::lua;
  for (std::size_t at = quote.size(); at < text.size(); ++at) {
    if (text.substr(at).starts_with(quote))
      return spans_lines ? std::min(text.find_first_not_of(quote.front(), at), text.size()) : at + 1;
    if (!spans_lines && (text[at] == '\n' || text[at] == '\r')) return at;
    if (escapes && text[at] == '\\') at += text.substr(at + 1).starts_with("\r\n") ? 2 : 1;
  }
  return text.size();
}

bool opens_comment(std::string_view text, Language language) {
  return language == Language::lua ? text.starts_with("--")
                                   : language == Language::toml && text.starts_with('#');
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

std::string tidied(std::string_view source, Language language) {
  std::string tidy;
  tidy.reserve(source.size());
  std::size_t kept = 0;  // up to the last character that is no space
  bool in_comment = false;
  while (!source.empty()) {
    std::size_t length = opening(source, spaces);
    if (length > 0) {
      tidy += length == 1 ? source.front() : ' ';
    } else if (length = opening(source, name_list("\n", "\r\n", "\r")); length > 0) {
      tidy.resize(kept++);
      tidy += '\n';
      in_comment = false;
    } else {
      in_comment = in_comment || opens_comment(source, language);
      length = std::max<std::size_t>(in_comment ? 0 : quoted_length(source, language), 1);
      tidy += source.substr(0, length);
      kept = tidy.size();
    }
    source.remove_prefix(length);
  }
  tidy.resize(kept);
  return tidy;
}

std::string_view line_of(std::string_view source, std::size_t line) {
  for (; line > 1; --line) {
    const std::size_t end = source.find('\n');
    if (end == npos) return {};
    source.remove_prefix(end + 1);
  }
  return source.substr(0, source.find('\n'));
}

std::string hidden_cause(std::string_view source, std::size_t line) {
  const std::string_view text = line_of(source, line);
  const auto holds = [&](auto... marks) { return ((text.find(marks) != npos) || ...); };
  if (holds("\u201c", "\u201d", "\u201e", "\u2018", "\u2019"))
    return "; the line has curly quotes, where straight ones are due";
  if (holds("\u200b", "\u2060", "\ufeff")) return "; the line has an invisible character, so type it again";
  return "";
}

}  // namespace lockstep
