#include <bit>
#include <cstring>
#include <ranges>

#include "base/hash.hpp"
#include "history/event.hpp"
#include "history/fields.hpp"

namespace lockstep::inline history {
namespace {

// Lists and texts go in with their lengths, so that nothing can move between neighbours unnoticed.
struct Hasher {
  std::uint64_t state = 0;

  void heading(const auto& field) { add(field); }
  void required(std::string_view /*name*/, const auto& field) { add(field); }
  void optional(std::string_view /*name*/, const auto& field, const auto&... /*usual*/) { add(field); }

  template <typename Type>
  void added(std::string_view name, const Type& field) {
    if (field == Type()) return;
    add(hash_text(name));
    add(field);
  }

  void declared(const std::vector<Field>& /*fields*/, const auto& values) {
    for (const std::int64_t value : values) add(value);
  }
  void unsaved(const auto& /*field*/) {}

  void add(Op op) { add(op->code != 0 || op == Op::setup ? op->code : hash_text(op->name)); }
  template <typename Scalar>
    requires std::is_integral_v<Scalar> || std::is_enum_v<Scalar>
  void add(Scalar scalar) {
    state = mix(state, static_cast<std::uint64_t>(scalar));
  }
  void add(Duration duration) { add(duration.count()); }
  void add(const JsonText& json) { add(json.text); }
  void add(const Item& item) { fields::list(*this, item); }

  // Eight bytes at a time, because commands carry whole scripts.
  void add(const std::string& text) {
    add(text.size());
    for (std::size_t at = 0; at < text.size(); at += sizeof(std::uint64_t)) {
      std::uint64_t word = 0;
      std::memcpy(&word, text.data() + at, std::min(sizeof word, text.size() - at));
      add(std::endian::native == std::endian::little ? word : __builtin_bswap64(word));
    }
  }

  template <typename Value>
  void add(const std::optional<Value>& value) {
    add(value.has_value());
    if (value) add(*value);
  }

  void add(const std::ranges::range auto& list) {
    add(list.size());
    for (const auto& element : list) add(element);
  }
};

}  // namespace

std::uint64_t hash_event(std::uint64_t state, const Event& event) {
  Hasher hasher{state};
  hasher.add(event.time);
  hasher.add(event.process);
  hasher.add(event.body.index());
  std::visit([&](const auto& body) { fields::list(hasher, body); }, event.body);
  return hasher.state;
}

}  // namespace lockstep::inline history
