#include "check/jepsen/values.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "base/text.hpp"

namespace lockstep::inline check::jepsen {
namespace {

constexpr std::size_t longest_shown = 120;

}  // namespace

Values::Values(linear::Budget& budget) : budget_(budget), records_(1), table_(256) {}

Value& Values::place_of(Kind kind, std::string_view bytes) {
  const std::size_t mask = table_.size() - 1;
  for (std::size_t at = std::hash<std::string_view>{}(bytes);; ++at) {
    Value& place = table_[at & mask];
    if (place == Value::nil || (this->kind(place) == kind && text(place) == bytes)) return place;
  }
}

Value Values::atom(Kind kind, std::string_view text) {
  Value& place = place_of(kind, text);
  if (place != Value::nil) return place;
  budget_.spend(1 + std::ssize(text) / 128);
  if (bytes_.size() + text.size() > bytes_.capacity()) budget_.make_room(bytes_.size() + text.size());
  const Value value = place = static_cast<Value>(records_.size());
  records_.push_back({bytes_.size(), static_cast<std::uint32_t>(text.size()), kind});
  bytes_ += text;
  if (2 * records_.size() > table_.size()) {
    budget_.make_room(2 * table_.size() * sizeof(Value));
    table_.assign(2 * table_.size(), Value::nil);
    for (std::size_t index = 1; index < records_.size(); ++index)
      place_of(records_[index].kind, this->text(static_cast<Value>(index))) = static_cast<Value>(index);
  }
  return value;
}

Value Values::collection(Kind kind, std::span<Value> parts) {
  if (kind == Kind::set) std::ranges::sort(parts);
  if (kind == Kind::map) {
    std::vector<std::pair<Value, Value>> pairs;
    for (std::size_t at = 0; at < parts.size(); at += 2) pairs.emplace_back(parts[at], parts[at + 1]);
    std::ranges::sort(pairs);
    for (std::size_t at = 0; at < parts.size(); at += 2) std::tie(parts[at], parts[at + 1]) = pairs[at / 2];
  }
  return atom(kind, {reinterpret_cast<const char*>(parts.data()), parts.size_bytes()});
}

std::string_view Values::text(Value value) const {
  const Record& found = record(value);
  return {bytes_.data() + found.offset, found.length};
}

std::string_view Values::name(Value value) const {
  return kind(value) == Kind::keyword || kind(value) == Kind::string ? text(value) : std::string_view();
}

std::optional<std::int64_t> Values::integer(Value value) const {
  return kind(value) == Kind::integer ? parse_integer(text(value)) : std::nullopt;
}

std::size_t Values::size(Value value) const {
  return kind(value) < Kind::list ? 0 : record(value).length / sizeof(Value);
}

Value Values::part(Value value, std::size_t index) const {
  Value found{};
  std::memcpy(&found, text(value).data() + index * sizeof(Value), sizeof(Value));
  return found;
}

std::string Values::show(Value value) const {
  std::string shown;
  append(shown, value);
  return shown;
}

void Values::append(std::string& shown, Value value) const {
  const Kind sort = kind(value);
  if (sort == Kind::nil) {
    shown += "nil";
  } else if (sort == Kind::string) {
    shown += show_string(text(value));
  } else if (sort < Kind::list) {
    shown += (sort == Kind::keyword ? ":" : "") + printable(text(value).substr(0, longest_shown));
  } else {
    if (sort == Kind::set) shown += '#';
    shown += sort == Kind::list ? '[' : '{';
    for (std::size_t index = 0; index < size(value); ++index) {
      if (index > 0) shown += sort == Kind::map && index % 2 == 0 ? ", " : " ";
      if (shown.size() > longest_shown) {
        shown += "...";
        break;
      }
      append(shown, part(value, index));
    }
    shown += sort == Kind::list ? ']' : '}';
  }
}

std::string show_string(std::string_view text) {
  constexpr std::size_t head = 16;
  constexpr std::size_t tail = 40;
  if (text.size() <= head + tail + 3) return '"' + printable(text) + '"';
  return '"' + printable(text.substr(0, head)) + "..." + printable(text.substr(text.size() - tail)) + '"';
}

}  // namespace lockstep::inline check::jepsen
