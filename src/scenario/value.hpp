#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <fmt/format.h>

#include "base/time.hpp"
#include "base/typed.hpp"
#include "scenario/scenario.hpp"

namespace lockstep::scenario {

inline constexpr int deepest_nesting = 32;

// A piece of a scenario that knows where it was written, be that TOML, JSON or a flag. Each reader throws
// InputError, naming that place, if the value is not what it asks for.
struct Value {
  using List = std::vector<Value>;
  struct Table {
    List members;
  };

  using Data = std::variant<Table, List, bool, std::int64_t, double, std::string>;

  Data data;
  std::string key;    // in its table: "ttl"
  std::string path;   // from the top: "lock.ttl"
  std::string where;  // "file:line", or the flag
  bool from_flag = false;
  std::optional<std::string> spelling;  // of a bare word in a flag, so that `prefix=7` can be text

  [[noreturn]] void refuse(std::string_view cause) const;
  template <typename First, typename... Rest>
  [[noreturn]] void refuse(fmt::format_string<First, Rest...> cause, First&& first, Rest&&... rest) const {
    refuse(fmt::format(cause, std::forward<First>(first), std::forward<Rest>(rest)...));
  }
  // `noun` is what the name should have been: "fault".
  [[noreturn]] void refuse_unknown(std::string_view noun, std::string_view name,
                                   const std::vector<std::string>& known) const;

  [[nodiscard]] bool is_table() const { return std::holds_alternative<Table>(data); }
  [[nodiscard]] const List& members() const;
  [[nodiscard]] List& members();
  [[nodiscard]] const Value* find(std::string_view name) const;
  [[nodiscard]] Value* find(std::string_view name);
  [[nodiscard]] bool has_from_flag(std::string_view name) const;
  [[nodiscard]] const Value& needed(std::string_view name) const;
  void allow_only(const std::vector<std::string>& names) const;
  // In place of the member with its key, if there is one.
  Value& put(Value member);
  void set(const std::string& name, Data content) { put(child(name)).data = std::move(content); }
  std::optional<Value> take(std::string_view name);
  // An empty table, placed as a member of this one would be.
  [[nodiscard]] Value child(const std::string& name) const;

  // A single value stands for a list of one.
  [[nodiscard]] List items() const;
  // Those of that member; none if it is absent.
  [[nodiscard]] List items_of(std::string_view name) const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] double real() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] Duration duration(Duration least, Duration most) const;

  // The place in `names` of the one that was meant.
  [[nodiscard]] std::size_t choice(std::string_view noun, const std::vector<std::string>& names) const {
    if (const auto index = index_meant(text(), names)) return *index;
    refuse_unknown(noun, text(), names);
  }
  template <typename Enum>
  [[nodiscard]] Enum choice(std::string_view noun) const {
    return static_cast<Enum>(choice(noun, all_names<Enum>()));
  }
};

// Counts the values of a document as they are read, and refuses one that is too large or too deep.
class SizeGuard {
 public:
  explicit SizeGuard(std::size_t most_values) : most_values_(most_values) {}

  void admit(const Value& place, int depth, std::size_t members);

 private:
  std::size_t most_values_;
  std::size_t values_ = 0;
};

Value read_toml(const std::filesystem::path& file);

// One TOML value, placed at `place`; nothing if the text is anything else, or is a date.
std::optional<Value> parse_toml_value(std::string_view text, const Value& place);

// The parts of a dotted key; none if the text is not one.
std::vector<std::string> parse_toml_key(std::string_view text);

// `origin` is named in errors.
Value parse_json(const std::string& text, const std::string& origin);

// The key that was meant in that table: "Max-Quantity" is "max_quantity". The names of options and of
// recipes are the user's own, and stay.
std::string key_meant(const Value& table, std::string_view typed);

// Where it was written, for a report: without the folders of an absolute path, as a built-in scenario has.
std::string brief_place(const Value& value);

// "a, b" as a list.
Value with_names(Value place, std::string_view text);

// Writes the flags into the scenario, which is then validated as if the file had said so.
void apply_overrides(Value& root, const Overrides& overrides);

// The flags given that change what a run can be expected to find.
std::vector<std::string> flags_against_expect(const Overrides& overrides);

}  // namespace lockstep::scenario
