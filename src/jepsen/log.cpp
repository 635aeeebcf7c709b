#include <fmt/format.h>

#include "base/typed.hpp"
#include "jepsen/reader.hpp"

namespace lockstep::jepsen {
namespace {

constexpr std::string_view logger = "jepsen.util";

bool mentions(std::string_view line, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return line.find(word) != std::string_view::npos; });
}

// "PROCESS TYPE F VALUE", after the logger's name if there is one. Absent for another logger's message.
std::optional<std::string_view> fields_of(std::string_view line) {
  if (const std::size_t name = line.find(logger); name != std::string_view::npos) {
    const std::size_t end = name + logger.size();
    return line.substr(line.substr(end).starts_with(':')
                           ? end + 1
                           : std::min(line.find_first_not_of(" -", end), line.size()));
  }
  const bool message = mentions(line, {"INFO", "WARN", "ERROR", "DEBUG"}) && mentions(line, {" - ", ": "});
  if (line.find_first_not_of(" \t\r") == std::string_view::npos ||
      (message && !mentions(line, {":invoke", ":ok", ":fail", ":info"})))
    return std::nullopt;
  return line;
}

// Absent for the nemesis, whose values can be any text. What follows a value is an error's text.
std::optional<Entry> entry_of(std::string_view fields, Parser& parser, const Values& values) {
  constexpr const char* complaint =
      "not EDN, JSON or a log line of the form \"jepsen.util - PROCESS TYPE F VALUE\"";
  try {
    parser.start(fields, true);
    Entry entry{.process = parser.value()};
    const Values::Kind kind = values.kind(*entry.process);
    if (kind != Values::Kind::keyword && kind != Values::Kind::integer) throw BadLine(complaint);
    entry.type = parser.value();
    if (kind == Values::Kind::keyword) {
      const std::string_view type = values.name(*entry.type);
      if (type != "invoke" && !named<Outcome>(type)) throw BadLine(complaint);
      return std::nullopt;
    }
    entry.f = parser.value();
    entry.value = parser.value();
    return entry;
  } catch (const Parser::EndOfText&) {
    throw BadLine(complaint);
  }
}

// Whether a value at the very end of the file is the beginning of one that a call has written.
bool may_go_on(Value value, const History& history) {
  const Values& values = history.values;
  if (value == Value::nil || values.kind(value) >= Values::Kind::string) return false;
  if (values.kind(value) != Values::Kind::integer) return true;
  const auto longer = [&](Value other) {
    return other != value && values.kind(other) == Values::Kind::integer &&
           values.text(other).starts_with(values.text(value));
  };
  return std::ranges::any_of(history.calls, [&](const Call& call) {
    return longer(values.is_list(call.argument, 2) ? values.part(call.argument, 1) : call.argument);
  });
}

// The line has no line feed. False if it is cut off.
bool read_last(std::string_view text, Parser& parser, History& history, std::int64_t line) {
  std::optional<Entry> entry;
  try {
    if (const auto fields = fields_of(text)) entry = entry_of(*fields, parser, history.values);
  } catch (const BadLine&) {
    if (line == 1 && !text.starts_with("INFO")) throw;
    return false;
  }
  if (!entry) return text.find_first_not_of(" \t\r") == std::string_view::npos;
  if (may_go_on(*entry->value, history)) return false;
  history.add(*entry, line);
  return true;
}

}  // namespace

void read_log(TextSource& source, History& history, std::int64_t& line) {
  Parser parser(Syntax::edn, history.values);
  std::size_t unused = 0;  // bytes since the last entry
  while (true) {
    const std::size_t end = source.text().find('\n');
    check_length(unused + std::min(end, source.text().size()));
    if (end == std::string_view::npos) {
      if (source.more()) continue;
      if (!read_last(source.text(), parser, history, line)) history.cut_off = fmt::format("line {}", line);
      return;
    }
    unused += end + 1;
    if (const auto fields = fields_of(source.text().substr(0, end))) {
      unused = 0;
      if (const auto entry = entry_of(*fields, parser, history.values)) {
        history.add(*entry, line);
      } else {
        history.skip();
      }
    }
    source.consume(end + 1);
    ++line;
  }
}

}  // namespace lockstep::jepsen
