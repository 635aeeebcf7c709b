#include "scenario/value.hpp"

#include <utility>

#include "base/errors.hpp"
#include "base/json_limits.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace lockstep::scenario {
namespace {

// Every value holds a copy of its path.
constexpr std::size_t longest_path = 500;

std::string described(const Value& value) {
  if (value.is_table()) return "a table";
  if (const auto* text = std::get_if<std::string>(&value.data)) return fmt::format("the text \"{}\"", *text);
  if (const auto* boolean = std::get_if<bool>(&value.data)) return fmt::format("{}", *boolean);
  if (const auto* integer = std::get_if<std::int64_t>(&value.data)) return fmt::format("{}", *integer);
  if (const auto* real = std::get_if<double>(&value.data)) return fmt::format("the decimal {}", *real);
  return "a list";
}

[[noreturn]] void refuse_type(const Value& value, std::string_view wanted) {
  const std::string subject = value.path.empty() ? "the scenario" : value.path;
  value.refuse("{} must be {}, not {}", subject, wanted, described(value));
}

template <typename Type>
const Type& as(const Value& value, std::string_view wanted) {
  if (!std::holds_alternative<Type>(value.data)) refuse_type(value, wanted);
  return std::get<Type>(value.data);
}

}  // namespace

void Value::refuse(std::string_view cause) const {
  constexpr std::size_t longest = 2000;
  throw InputError(printable(
      fmt::format("{}: {}{}", where, cause.substr(0, longest), cause.size() > longest ? "..." : "")));
}

void Value::refuse_unknown(std::string_view noun, std::string_view name,
                           const std::vector<std::string>& known) const {
  const std::size_t comma = name.find_first_of(",;");
  const bool are_several =
      comma != std::string_view::npos && contains(known, name_meant(name.substr(0, comma), known));
  refuse("unknown {} \"{}\"{}", noun, name,
         are_several ? R"(; give one name, or a list as in ["a", "b"])" : suggestion(name, known));
}

const Value::List& Value::members() const { return as<Table>(*this, "a table").members; }

Value::List& Value::members() {
  if (!is_table()) refuse_type(*this, "a table");
  return std::get<Table>(data).members;
}

const Value* Value::find(std::string_view name) const {
  const auto found = std::ranges::find(members(), name, &Value::key);
  return found == members().end() ? nullptr : &*found;
}

Value* Value::find(std::string_view name) { return const_cast<Value*>(std::as_const(*this).find(name)); }

bool Value::has_from_flag(std::string_view name) const {
  const Value* member = find(name);
  return member != nullptr && member->from_flag;
}

const Value& Value::needed(std::string_view name) const {
  const Value* member = find(name);
  if (member == nullptr) refuse("{}{}needs the key \"{}\"", path, path.empty() ? "" : " ", name);
  return *member;
}

void Value::allow_only(const std::vector<std::string>& names) const {
  for (const Value& member : members()) {
    if (contains(names, member.key)) continue;
    member.refuse("unknown key \"{}\"{}{}", member.key, path.empty() ? "" : " in " + path,
                  suggestion(member.key, names));
  }
}

Value& Value::put(Value member) {
  take(member.key);
  return members().emplace_back(std::move(member));
}

std::optional<Value> Value::take(std::string_view name) {
  const auto found = std::ranges::find(members(), name, &Value::key);
  if (found == members().end()) return std::nullopt;
  Value member = std::move(*found);
  members().erase(found);
  return member;
}

Value Value::child(const std::string& name) const {
  return {
      .key = name, .path = path.empty() ? name : path + "." + name, .where = where, .from_flag = from_flag};
}

Value::List Value::items() const {
  const auto* list = std::get_if<List>(&data);
  return list == nullptr ? List{*this} : *list;
}

Value::List Value::items_of(std::string_view name) const {
  const Value* list = find(name);
  return list == nullptr ? List() : list->items();
}

bool Value::boolean() const { return as<bool>(*this, "true or false"); }

const std::string& Value::text() const { return spelling ? *spelling : as<std::string>(*this, "text"); }

double Value::real() const {
  if (const auto* whole = std::get_if<std::int64_t>(&data)) return static_cast<double>(*whole);
  return as<double>(*this, "a number");
}

std::int64_t Value::integer(std::int64_t least, std::int64_t most) const {
  const auto* whole = std::get_if<std::int64_t>(&data);
  if (whole == nullptr || *whole < least || *whole > most) {
    refuse_type(*this, fmt::format("a whole number from {} to {}", least, most));
  }
  return *whole;
}

Duration Value::duration(Duration least, Duration most) const {
  const auto* written = std::get_if<std::string>(&data);
  const bool is_number = std::holds_alternative<std::int64_t>(data) || std::holds_alternative<double>(data);
  if (is_number || (written != nullptr && parse_duration(std::string(trimmed(*written)) + "h"))) {
    refuse("{} needs a unit (us, ms, s, m or h), as in \"30s\"", path);
  }
  const auto length = written == nullptr ? std::nullopt : parse_duration(*written);
  if (!length && written != nullptr && contains(*written, ','))
    refuse_type(*this, "a duration such as \"1.5s\" or \"1500ms\", without a comma, which could mean either");
  if (!length) refuse_type(*this, "a duration such as \"1.5s\" (units: us, ms, s, m, h)");
  if (*length < least || *length > most) {
    refuse("{} must be from {} to {}, not {}", path, write_duration(least), write_duration(most), *written);
  }
  return *length;
}

std::string brief_place(const Value& value) {
  return printable(value.where.starts_with('/') ? value.where.substr(value.where.rfind('/') + 1)
                                                : value.where);
}

void SizeGuard::admit(const Value& place, int depth, std::size_t members) {
  if (depth > deepest_nesting) place.refuse("values are nested over {} deep", deepest_nesting);
  if (++values_ > most_values_) place.refuse("there are over {} values", most_values_);
  if (members > most_members) place.refuse("a table has over {} keys", most_members);
  if (place.path.size() > longest_path)
    place.refuse("a key, with those above it, is longer than {} bytes", longest_path);
}

}  // namespace lockstep::scenario
