#include <charconv>

#include "base/names.hpp"
#include "redis/protocol/frames.hpp"

namespace lockstep::redis {
namespace {

constexpr std::string_view blanks = " \t\r\n";

char take_letter(std::string_view& text) {
  const char letter = text.front();
  text.remove_prefix(1);
  return letter;
}

// After a backslash between double quotes.
char take_escape(std::string_view& text) {
  const std::string_view digits = text.substr(1, 2);
  unsigned char byte = 0;
  if (text.front() == 'x' && digits.size() == 2 &&
      std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end()) {
    text.remove_prefix(3);
    return static_cast<char>(byte);
  }
  const char letter = take_letter(text);
  const std::size_t known = std::string_view("nrtba").find(letter);
  return known == std::string_view::npos ? letter : "\n\r\t\b\a"[known];
}

// After an opening quote. False if the word does not end with the closing one.
bool take_quoted(std::string_view& text, char quote, std::string& word) {
  while (!text.empty()) {
    const char letter = take_letter(text);
    if (letter == quote) return text.empty() || contains(blanks, text.front());
    const bool escapes = letter == '\\' && !text.empty() && (quote == '"' || text.front() == quote);
    word += escapes ? take_escape(text) : letter;
  }
  return false;
}

}  // namespace

std::optional<Command> split_inline(std::string_view line) {
  Command words;
  while (line.find_first_not_of(blanks) != std::string_view::npos) {
    line.remove_prefix(line.find_first_not_of(blanks));
    std::string& word = words.emplace_back();
    while (!line.empty() && !contains(blanks, line.front())) {
      const char letter = take_letter(line);
      if (letter != '"' && letter != '\'') {
        word += letter;
      } else if (!take_quoted(line, letter, word)) {
        return std::nullopt;
      }
    }
  }
  return words;
}

}  // namespace lockstep::redis
