#include "check/jepsen/parser.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include <boost/locale/utf.hpp>
#include <fmt/format.h>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "history/source.hpp"

namespace lockstep::inline check::jepsen {
namespace {

using Kind = Values::Kind;

constexpr std::array<bool, 256> letters_but(std::string_view delimiters) {
  std::array<bool, 256> letters{};
  for (std::size_t code = '!'; code < letters.size(); ++code) letters[code] = code != 0x7f;
  for (const char delimiter : delimiters) letters[static_cast<unsigned char>(delimiter)] = false;
  return letters;
}
constexpr auto edn_letters = letters_but("()[]{}\",;\\");
constexpr auto json_letters = letters_but("()[]{}\",;\\:");

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

[[noreturn]] void unexpected(std::string_view found, std::string_view wanted) {
  throw BadLine(fmt::format("found {} where {} is due", show_string(found), wanted));
}

std::optional<Value>* field_named(Entry& entry, std::string_view name) {
  if (name == "process") return &entry.process;
  if (name == "type") return &entry.type;
  if (name == "f") return &entry.f;
  if (name == "value") return &entry.value;
  return name == "key" ? &entry.key : nullptr;
}

}  // namespace

std::optional<std::string> plain_number(std::string_view text) {
  constexpr std::int64_t largest_exponent = 400;
  if (is_digits(text) && (text.size() == 1 || text.front() != '0')) return std::string(text);
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  std::optional<std::int64_t> exponent = 0;
  if (const std::size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    exponent = parse_integer(text.substr(mark + (text.substr(mark + 1).starts_with('+') ? 2 : 1)));
    text = text.substr(0, mark);
  }
  if (!exponent || *exponent < -largest_exponent || *exponent > largest_exponent) return std::nullopt;
  const std::string_view whole = text.substr(0, text.find('.'));
  const std::string_view fraction = whole.size() < text.size() ? text.substr(whole.size() + 1) : "0";
  if (!is_digits(whole) || !is_digits(fraction)) return std::nullopt;

  // Zeros at both ends give the point room to move.
  const std::string zeros(static_cast<std::size_t>(std::abs(*exponent)), '0');
  std::string plain = zeros + std::string(whole) + std::string(fraction) + zeros;
  plain.insert(static_cast<std::size_t>(std::ssize(zeros) + std::ssize(whole) + *exponent), ".");
  plain.erase(0, std::min(plain.find_first_not_of('0'), plain.find('.') - 1));
  plain.erase(plain.find_last_not_of('0') + 1);
  if (plain.ends_with('.')) plain.pop_back();
  return negative && plain != "0" ? "-" + plain : plain;
}

void Parser::start(std::string_view text, bool whole) {
  text_ = text;
  whole_ = whole;
  at_ = 0;
  depth_ = 0;
  parts_.clear();
}

std::optional<char> Parser::peek() {
  for (; at_ < text_.size(); ++at_) {
    const char letter = text_[at_];
    if (letter == ' ' || letter == '\n' || letter == '\t' || letter == '\r') continue;
    if (json_) return letter;
    if (letter == ';') {
      at_ = std::min(text_.find_first_of("\r\n", at_), text_.size()) - 1;
    } else if (letter == '#' && raw(at_ + 1) == '_') {
      at_ += 2;
      form(false);
      --at_;
    } else if (letter != ',') {
      return letter;
    }
  }
  return std::nullopt;
}

char Parser::due() {
  if (const auto letter = peek()) return *letter;
  throw EndOfText{};
}

char Parser::raw(std::size_t at) const {
  if (at >= text_.size()) throw EndOfText{};
  return text_[at];
}

void Parser::expect(char wanted) {
  if (due() != wanted) unexpected(text_.substr(at_, 1), show_string({&wanted, 1}));
  ++at_;
}

Entry Parser::entry() {
  // A record is a map after a tag.
  if (!json_ && due() == '#') token();
  expect('{');
  Entry entry;
  for (bool first = true; due() != '}'; first = false) {
    if (json_ && !first) expect(',');
    const char opening = due();
    if (opening != '"' && (json_ || opening != ':'))
      unexpected(text_.substr(at_, 1), R"(a field's name or "}")");
    const std::string_view name = opening == '"' ? string() : token().substr(1);
    std::optional<Value>* field = field_named(entry, name);
    if (field != nullptr && *field) throw BadLine(fmt::format("\"{}\" is given twice", name));
    if (json_) expect(':');
    const Value value = form(field != nullptr);
    if (field != nullptr) *field = value;
  }
  ++at_;
  return entry;
}

Value Parser::form(bool keep) {
  if (++depth_ > deepest_nesting) throw BadLine(fmt::format("nested more than {} deep", deepest_nesting));
  const char opening = due();
  Value value{};
  if (opening == '"') {
    const std::string_view text = string();
    if (keep) value = values_.atom(Kind::string, text);
  } else if (opening == '{') {
    value = collection(Kind::map, '}', keep);
  } else if (opening == '[' || (opening == '(' && !json_)) {
    value = collection(Kind::list, opening == '[' ? ']' : ')', keep);
  } else if (opening == '#' && !json_ && raw(at_ + 1) != '#') {
    value = dispatch(keep);
  } else {
    value = atom(keep);
  }
  --depth_;
  return value;
}

// A set, or a form after a tag, which is ignored.
Value Parser::dispatch(bool keep) {
  if (text_[at_ + 1] == '{') {
    ++at_;
    return collection(Kind::set, '}', keep);
  }
  token();
  return form(keep);
}

Value Parser::collection(Kind kind, char closer, bool keep) {
  const std::size_t before = parts_.size();
  std::size_t count = 0;
  for (++at_; due() != closer; ++count) {
    if (json_ && count > 0) expect(kind == Kind::map && count % 2 == 1 ? ':' : ',');
    const Value part = form(keep);
    if (keep) parts_.push_back(part);
  }
  if (kind == Kind::map && count % 2 == 1) throw BadLine("a map has a key without a value");
  ++at_;
  const Value value = keep ? values_.collection(kind, std::span(parts_).subspan(before)) : Value::nil;
  parts_.resize(before);
  return value;
}

Value Parser::atom(bool keep) {
  const std::string_view word = token();
  const bool has_sign = word.size() > 1 && (word[0] == '-' || word[0] == '+');
  if (is_digit(word[has_sign ? 1 : 0])) return number(word, keep);
  if (word == (json_ ? "null" : "nil")) return Value::nil;
  if (json_ && word != "true" && word != "false") unexpected(word, "a value");
  if (!keep) return Value::nil;
  return word[0] == ':' ? values_.atom(Kind::keyword, word.substr(1)) : values_.atom(Kind::word, word);
}

Value Parser::number(std::string_view word, bool keep) {
  if (word[0] == '+') word.remove_prefix(1);
  if (json_ && keep) {
    const std::optional<std::string> plain = plain_number(word);
    if (!plain) unexpected(word, "a number");
    return values_.atom(contains(*plain, '.') ? Kind::word : Kind::integer, *plain);
  }
  const std::string_view whole = word.ends_with('N') && !json_ ? word.substr(0, word.size() - 1) : word;
  if (std::ranges::all_of(whole.substr(1), is_digit))
    return keep ? values_.atom(Kind::integer, whole == "-0" ? "0" : whole) : Value::nil;
  const bool hex = !json_ && word.starts_with("0x");
  if (word.find_first_not_of(hex ? "0123456789abcdefABCDEFx" : "0123456789.eE+-/M") != std::string_view::npos)
    unexpected(word, "a number");
  return keep ? values_.atom(Kind::word, word) : Value::nil;
}

std::string_view Parser::token() {
  const auto& letters = json_ ? json_letters : edn_letters;
  const std::size_t from = at_;
  if (text_[at_] == '\\' && !json_ && raw(at_ + 1) != '\n') at_ += 2;
  bool ascii = true;
  for (; at_ < text_.size() && letters[static_cast<unsigned char>(text_[at_])]; ++at_)
    ascii = ascii && static_cast<unsigned char>(text_[at_]) < 0x80;
  if (at_ == from) unexpected(text_.substr(at_, 1), "a value");
  if (at_ == text_.size() && !whole_) throw EndOfText{};
  const std::string_view word = text_.substr(from, at_ - from);
  // EDN would take a no-break space or a curly quote for a letter, and so read another value.
  if (!ascii && !hidden_cause(word).empty()) unexpected(word, "a name or a value");
  return word;
}

// Valid until the next string.
std::string_view Parser::string() {
  const std::size_t from = ++at_;
  bool plain = true;
  for (char letter = raw(at_); letter != '"'; letter = raw(at_)) {
    if (letter == '\n' && json_) throw BadLine("a string is not closed");
    if (letter == '\\' && std::exchange(plain, false)) unescaped_ = text_.substr(from, at_ - from);
    ++at_;
    if (letter == '\\') {
      unescape();
    } else if (!plain) {
      unescaped_ += letter;
    }
  }
  ++at_;
  return plain ? text_.substr(from, at_ - from - 1) : unescaped_;
}

void Parser::unescape() {
  constexpr std::string_view written = "ntrbf\"\\/";
  constexpr std::string_view meant = "\n\t\r\b\f\"\\/";
  const char letter = raw(at_++);
  if (const std::size_t known = written.find(letter); known != std::string_view::npos) {
    unescaped_ += meant[known];
  } else if (letter != 'u') {
    unescaped_ += {'\\', letter};  // as in a regular expression
  } else {
    std::uint32_t code = code_unit();
    if (code >> 10U == 0x36 && text_.substr(at_).starts_with("\\u")) {  // the first of a surrogate pair
      at_ += 2;
      code = 0x10000 + ((code & 0x3ffU) << 10U) + (code_unit() & 0x3ffU);
    }
    boost::locale::utf::utf_traits<char>::encode(code, std::back_inserter(unescaped_));
  }
}

std::uint32_t Parser::code_unit() {
  if (at_ + 4 > text_.size()) throw EndOfText{};
  const char* digits = &text_[at_];
  std::uint32_t code = 0;
  if (std::from_chars(digits, digits + 4, code, 16).ptr != digits + 4)
    throw BadLine("\\u needs four hexadecimal digits");
  at_ += 4;
  return code;
}

}  // namespace lockstep::inline check::jepsen
