#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "check/linear/budget.hpp"

namespace lockstep::inline check::jepsen {

// Equal values have equal numbers.
enum class Value : std::int32_t { nil = 0 };

// The values of one history, each kept once.
class Values {
 public:
  // A `word` is true, false, a symbol, a character or a number that is no integer.
  enum class Kind : std::uint8_t { nil, word, integer, keyword, string, list, set, map };

  explicit Values(linear::Budget& budget);

  Value atom(Kind kind, std::string_view text);
  // A map's parts are its keys and values in turn.
  Value collection(Kind kind, std::span<Value> parts);

  [[nodiscard]] Kind kind(Value value) const { return record(value).kind; }
  // Of an atom: without a keyword's colon or a string's quotes. Valid until the next value is made.
  [[nodiscard]] std::string_view text(Value value) const;
  // The text of a keyword or a string, which JSON cannot tell apart; otherwise empty.
  [[nodiscard]] std::string_view name(Value value) const;
  [[nodiscard]] std::optional<std::int64_t> integer(Value value) const;
  // Of a collection; 0 for an atom.
  [[nodiscard]] std::size_t size(Value value) const;
  [[nodiscard]] Value part(Value value, std::size_t index) const;
  [[nodiscard]] bool is_list(Value value, std::size_t length) const {
    return kind(value) == Kind::list && size(value) == length;
  }
  // As EDN, cut short.
  [[nodiscard]] std::string show(Value value) const;

 private:
  struct Record {
    std::size_t offset = 0;
    std::uint32_t length = 0;
    Kind kind{};
  };

  [[nodiscard]] const Record& record(Value value) const { return records_[static_cast<std::size_t>(value)]; }
  Value& place_of(Kind kind, std::string_view bytes);
  void append(std::string& shown, Value value) const;

  linear::Budget& budget_;
  std::string bytes_;
  std::deque<Record> records_;
  std::vector<Value> table_;  // open addressing; nil marks a free place
};

// In quotes, and with its middle left out if it is long.
std::string show_string(std::string_view text);

}  // namespace lockstep::inline check::jepsen
