#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "base/typed.hpp"
#include "check/jepsen/reader.hpp"

namespace lockstep::inline check::jepsen {
namespace {

// What one line of Jepsen's log looks like. A message opens with one of these headers, and may go on over
// further lines, which have none:
//
//   2026-01-31 10:00:00,000{GMT}<tab>INFO<tab>[thread] logger: message    jepsen.log
//   INFO<tab>[thread] logger: message                                     the console
//   INFO [2017-01-31 10:00:00,000] thread - logger message                older releases
//   INFO  logger - message                                                the oldest

// Operations moved from the first to the second. Both also log prose, such as "Waiting for ...".
constexpr auto operation_loggers = name_list("jepsen.util", "jepsen.print");
constexpr auto type_words = name_list(":invoke", ":ok", ":fail", ":info");

// Empty at the end.
std::string_view take_word(std::string_view& text) {
  // With the bytes of a no-break space, so that an operation that has those is noticed, and refused.
  constexpr std::string_view gaps = " \t\r\xc2\xa0";
  take_run(text, gaps);
  const std::string_view word = text.substr(0, text.find_first_of(gaps));
  text.remove_prefix(word.size());
  return word;
}

std::string_view first_word(std::string_view text) { return take_word(text); }

bool is_prose(std::string_view message) {
  const std::string_view first = first_word(message);
  if (first.empty() || parse_integer(first) || contains(message, '\t')) return false;
  while (!message.empty()) {
    if (contains(type_words, take_word(message))) return false;
  }
  return true;
}

// The message, if it is from a logger of operations and is no prose. It may be a damaged operation.
std::optional<std::string_view> logged_operation(std::string_view line) {
  for (const std::string_view logger : operation_loggers) {
    const std::size_t name = line.find(logger);
    if (name == std::string_view::npos) continue;
    std::string_view message = line.substr(name + logger.size());
    // A stack trace has such names as jepsen.util$real_pmap.
    if (message.find_first_of(": \t") != 0) continue;
    message.remove_prefix(message.starts_with(" -") ? 2 : 1);
    if (!is_prose(message)) return message;
  }
  return std::nullopt;
}

bool has_header(std::string_view line) {
  return contains_any(line, name_list("INFO", "WARN", "ERROR", "DEBUG", "TRACE", "FATAL")) &&
         (contains_any(line, name_list(" - ", ": ", ":\r")) || line.ends_with(':'));
}

bool has_broken_header(std::string_view line) {
  return contains_any(line, name_list("{GMT}\t", "INFO\t[")) && !has_header(line);
}

// A message that comes only when a test's operations are over: of its analysis, or of the next test.
bool ends_test(std::string_view line) {
  return contains_text(line, "jepsen.core") &&
         contains_any(line, name_list("Run complete", "Analyzing", "Running test"));
}

// As an operation without a header does, even one that is cut short.
bool opens_as_operation(std::string_view line) {
  const std::string_view process = take_word(line);
  const std::string_view type = take_word(line);
  return contains(type_words, type) ? !process.starts_with(':') || process == ":nemesis"
                                    : parse_integer(process) && (type.empty() || type.starts_with(':'));
}

// Anywhere in the text. Jepsen's printed maps, such as {:process 0, :type :ok}, do not count.
bool holds_operation(std::string_view text) {
  bool after_integer = false;
  while (!text.empty()) {
    const std::string_view word = take_word(text);
    const bool is_type = contains(type_words, word);
    if (is_type && after_integer && first_word(text).starts_with(':')) return true;
    after_integer = parse_integer(word).has_value();
    if ((is_type || after_integer) && text.starts_with("\t:")) return true;
  }
  return false;
}

constexpr const char* not_an_operation =
    "not EDN, JSON or a log line of the form \"jepsen.print: PROCESS TYPE F VALUE\"";

bool is_blank(std::string_view text) { return text.find_first_not_of(" \t\r") == std::string_view::npos; }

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

// Picks the operations out of a log, a line at a time. To skip one could turn a violation into a pass, so a
// line that may be a damaged operation is refused.
class LogReader {
 public:
  explicit LogReader(History& history) : history_(history), parser_(Format::log, history.values) {}

  void read(std::string_view text, std::int64_t& line) {
    if (in_preamble(text, line)) return;
    if (const auto entry = entry_in(text)) history_.add(*entry, line);
  }

  // The line has no line feed. False if it is cut off.
  bool read_last(std::string_view text, std::int64_t& line) {
    refuse_preamble(line);
    std::optional<Entry> entry;
    try {
      entry = entry_in(text);
    } catch (const BadLine&) {
      if (line == 1 && !text.starts_with("INFO")) throw;
      return false;
    }
    if (!entry) return is_blank(text) || state_ == State::after_test;
    if (may_go_on(*entry->value, history_)) return false;
    history_.add(*entry, line);
    return true;
  }

 private:
  // What a line without a header would belong to.
  enum class State : std::uint8_t { between_messages, in_error_text, in_other_message, after_test };

  // A build tool or the JVM may write to the console first. Only a header after it shows that this is a log.
  bool in_preamble(std::string_view text, std::int64_t& line) {
    constexpr std::int64_t longest_preamble = 10'000;
    if (begun_ || is_blank(text)) return false;
    if (has_header(text)) preamble_line_.reset();
    begun_ = has_header(text) || logged_operation(text) || opens_as_operation(text) ||
             holds_operation(text) || has_broken_header(text) || !hidden_cause(text).empty() ||
             line > longest_preamble;
    if (begun_) refuse_preamble(line);
    if (!begun_ && !preamble_line_) preamble_line_ = line;
    return !begun_;
  }

  void refuse_preamble(std::int64_t& line) const {
    if (!preamble_line_) return;
    line = *preamble_line_;
    throw BadLine(not_an_operation);
  }

  std::optional<Entry> entry_in(std::string_view line) {
    if (is_blank(line)) return std::nullopt;
    const auto logged = logged_operation(line);
    if (state_ == State::after_test) {
      if (logged) throw BadLine("this operation comes after the end of the test; give each test's log apart");
      return std::nullopt;
    }
    if (logged) return parse(*logged);
    if (state_ != State::in_other_message && opens_as_operation(line)) return parse(line);
    if (holds_operation(line) || has_broken_header(line))
      throw BadLine("this looks like an operation, but its line is damaged or belongs to another message");
    if (has_header(line)) {
      state_ = ends_test(line) && !history_.calls.empty() ? State::after_test : State::in_other_message;
    } else if (state_ == State::between_messages) {
      return parse(line);
    }
    return std::nullopt;
  }

  // Absent for the nemesis, whose values can be any text. What follows a value is an error's text.
  std::optional<Entry> parse(std::string_view fields) {
    std::optional<Entry> entry;
    try {
      parser_.start(fields, true);
      const Value process = parser_.value();
      const Values::Kind kind = history_.values.kind(process);
      if (kind != Values::Kind::keyword && kind != Values::Kind::integer) throw BadLine(not_an_operation);
      const Value type = parser_.value();
      if (kind == Values::Kind::integer) {
        entry = {.process = process, .type = type, .f = parser_.value(), .value = parser_.value()};
      } else if (history_.values.name(type) == "invoke" || named<Outcome>(history_.values.name(type))) {
        history_.skip();
      } else {
        throw BadLine(not_an_operation);
      }
    } catch (const Parser::EndOfText&) {
      throw BadLine(not_an_operation);
    }
    const std::string_view rest = fields.substr(parser_.position());
    if (holds_operation(rest)) throw BadLine("two operations share this line");
    state_ = is_blank(rest) ? State::between_messages : State::in_error_text;
    return entry;
  }

  History& history_;
  Parser parser_;
  State state_ = State::between_messages;
  bool begun_ = false;
  std::optional<std::int64_t> preamble_line_;  // its first
};

}  // namespace

void read_log(TextSource& source, History& history, std::int64_t& line) {
  LogReader reader(history);
  std::size_t blank = 0;  // bytes since the last line with text
  while (true) {
    const std::size_t end = source.text().find('\n');
    check_length(blank + std::min(end, source.text().size()));
    if (end == std::string_view::npos) {
      if (source.more()) continue;
      if (!reader.read_last(source.text(), line)) history.cut_off = fmt::format("line {}", line);
      return;
    }
    const std::string_view text = source.text().substr(0, end);
    blank = is_blank(text) ? blank + end + 1 : 0;
    reader.read(text, line);
    source.consume(end + 1);
    ++line;
  }
}

}  // namespace lockstep::inline check::jepsen
