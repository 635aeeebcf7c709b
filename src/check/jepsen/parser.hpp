#pragma once

#include "check/jepsen/values.hpp"

namespace lockstep::inline check::jepsen {

inline constexpr int deepest_nesting = 64;

// The values in a log are EDN.
enum class Format : std::uint8_t { edn, json, log };

// One invocation or completion, as it is written.
struct Entry {
  std::optional<Value> process;
  std::optional<Value> type;
  std::optional<Value> f;
  std::optional<Value> key;
  std::optional<Value> value;
};

// Reads EDN or JSON from a piece of text. Throws BadLine, and EndOfText where more text might complete it.
class Parser {
 public:
  struct EndOfText {};

  Parser(Format format, Values& values) : json_(format == Format::json), values_(values) {}

  // If `whole`, the end of the text also ends a number or a name.
  void start(std::string_view text, bool whole);
  [[nodiscard]] std::size_t position() const { return at_; }

  // The next character that is no space or comment, if there is one. It stays to be read.
  std::optional<char> peek();
  void skip_one() { ++at_; }
  Value value() { return form(true); }
  // A map, of which it keeps the fields that matter.
  Entry entry();

 private:
  char due();
  [[nodiscard]] char raw(std::size_t at) const;
  void expect(char wanted);
  Value form(bool keep);
  Value dispatch(bool keep);
  Value collection(Values::Kind kind, char closer, bool keep);
  Value atom(bool keep);
  Value number(std::string_view word, bool keep);
  std::string_view token();
  std::string_view string();
  void unescape();
  std::uint32_t code_unit();

  bool json_;
  Values& values_;
  std::string_view text_;
  bool whole_ = false;
  std::size_t at_ = 0;
  int depth_ = 0;
  std::vector<Value> parts_;
  std::string unescaped_;
};

// JSON has one kind of number, so 1, 1.0 and 10e-1 all give "1", and 1.50 gives "1.5". No digit is rounded.
// Absent if the text is no number, or has an exponent far beyond a double's.
std::optional<std::string> plain_number(std::string_view text);

}  // namespace lockstep::inline check::jepsen
