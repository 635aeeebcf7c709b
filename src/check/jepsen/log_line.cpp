#include "check/jepsen/log_line.hpp"

#include "base/names.hpp"
#include "base/text.hpp"

namespace lockstep::inline check::jepsen {
namespace {

// Operations moved from the first to the second. Both also log prose, such as "Waiting for ...".
constexpr auto operation_loggers = name_list("jepsen.util", "jepsen.print");
constexpr auto type_words = name_list(":invoke", ":ok", ":fail", ":info");

bool mentions(std::string_view line, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return line.find(word) != std::string_view::npos; });
}

// Empty at the end.
std::string_view take_word(std::string_view& text) {
  // With the bytes of a no-break space, so that an operation that has those is noticed, and refused.
  constexpr std::string_view gaps = " \t\r\xc2\xa0";
  text.remove_prefix(std::min(text.find_first_not_of(gaps), text.size()));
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

}  // namespace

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
  return mentions(line, {"INFO", "WARN", "ERROR", "DEBUG", "TRACE", "FATAL"}) &&
         (mentions(line, {" - ", ": ", ":\r"}) || line.ends_with(':'));
}

bool has_broken_header(std::string_view line) {
  return mentions(line, {"{GMT}\t", "INFO\t["}) && !has_header(line);
}

bool ends_test(std::string_view line) {
  return mentions(line, {"jepsen.core"}) && mentions(line, {"Run complete", "Analyzing", "Running test"});
}

bool opens_as_operation(std::string_view line) {
  const std::string_view process = take_word(line);
  const std::string_view type = take_word(line);
  return contains(type_words, type) ? !process.starts_with(':') || process == ":nemesis"
                                    : parse_integer(process) && (type.empty() || type.starts_with(':'));
}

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

}  // namespace lockstep::inline check::jepsen
