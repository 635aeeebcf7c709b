#include "check/jepsen/reader.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/typed.hpp"

namespace lockstep::inline check::jepsen {
namespace {

constexpr std::string_view spaces = " \t\r\n";
constexpr std::size_t npos = std::string_view::npos;

// Absent if the text ends too soon to tell.
std::optional<Format> format_of(std::string_view text) {
  const std::size_t first = text.find_first_not_of(spaces);
  if (first == npos) return std::nullopt;
  if (std::string_view("[({;#").find(text[first]) == npos) return Format::log;
  const std::size_t name = text.find_first_not_of("[{ \t\r\n", first);
  if (name == npos) return std::nullopt;
  if (text[name] != '"') return Format::edn;
  // EDN can have strings as keys, but its keywords' colons follow a space.
  const std::size_t after =
      text.find_first_not_of(spaces, std::min(text.find('"', name + 1), text.size()) + 1);
  if (after == npos || after + 1 == text.size()) return std::nullopt;
  const bool keyword =
      text[after - 1] != '"' && std::isalpha(static_cast<unsigned char>(text[after + 1])) != 0;
  return text[after] == ':' && !keyword ? Format::json : Format::edn;
}

Format recognise(TextSource& source) {
  while (true) {
    if (const auto format = format_of(source.text())) return *format;
    check_length(source.text().size());
    if (!source.more()) return Format::edn;
  }
}

}  // namespace

void check_length(std::size_t bytes) {
  if (bytes > longest_entry)
    throw BadLine(fmt::format("an entry is longer than {} MiB", longest_entry >> 20U));
}

void read(TextSource& source, History& history) {
  std::int64_t line = 1;
  try {
    history.format = recognise(source);
    (history.format == Format::log ? read_log : read_maps)(source, history, line);
  } catch (const BadLine& problem) {
    // A log's line stays in the source until it has been read.
    const std::string cause = history.format == Format::log ? hidden_cause(line_of(source.text(), 1)) : "";
    throw InputError(fmt::format("{}:{}: {}{}", source.name(), line, problem.what(), cause));
  }
  if (source.cut_off() && history.cut_off.empty()) history.cut_off = fmt::format("line {}", line);
}

std::optional<Value> read_value(std::string_view text, History& history) {
  Parser parser(history.format, history.values);
  try {
    parser.start(text, true);
    const Value value = parser.value();
    // EDN would take it for a symbol, but more likely the shell has taken a string's quotes.
    const std::string_view word = history.values.text(value);
    const bool bare_name = history.values.kind(value) == Values::Kind::word && word != "true" &&
                           word != "false" && std::isalpha(static_cast<unsigned char>(word.front())) != 0;
    return bare_name || parser.peek() ? std::nullopt : std::optional(value);
  } catch (const BadLine&) {
    return std::nullopt;
  } catch (const Parser::EndOfText&) {
    return std::nullopt;
  }
}

}  // namespace lockstep::inline check::jepsen
