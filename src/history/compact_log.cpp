#include "history/compact_log.hpp"

#include <cassert>
#include <cstring>
#include <ranges>

#include "history/fields.hpp"

namespace lockstep::inline history {
namespace {

constexpr std::size_t block_size = std::size_t{64} << 10U;

template <typename Type>
concept Scalar = std::is_integral_v<Type> || std::is_enum_v<Type>;

template <typename Plain>
constexpr std::size_t bytes_of = sizeof(Plain);  // NOLINT(bugprone-sizeof-expression): pointers too

// Every field is stored, in the order of its list, and needs no name.
template <typename Codec>
struct EachField {
  void heading(auto& field) { static_cast<Codec*>(this)->code(field); }
  void required(std::string_view /*name*/, auto& field) { heading(field); }
  void optional(std::string_view /*name*/, auto& field, const auto&... /*usual*/) { heading(field); }
  void added(std::string_view /*name*/, auto& field) { heading(field); }
  void declared(const std::vector<Field>& fields, auto& values) {
    for (const Field& field : fields) heading(values[field.slot]);
  }
  void unsaved(auto& field) { static_cast<Codec*>(this)->copy(field); }
};

// Numbers take seven bits to a byte.
struct Packer : EachField<Packer> {
  Packer(std::string& its_bytes, std::size_t start) : bytes(its_bytes), used(start) {}

  char* room(std::size_t size) {
    if (used + size > bytes.size()) bytes.resize(used + size + block_size / 16);
    return bytes.data() + used;
  }

  void code(Scalar auto scalar) {
    auto bits = static_cast<std::uint64_t>(scalar);
    char* next = room(10);
    for (; bits >= 0x80U; bits >>= 7U) *next++ = static_cast<char>(bits | 0x80U);
    *next++ = static_cast<char>(bits);
    used = static_cast<std::size_t>(next - bytes.data());
  }
  template <typename Plain>
  void copy(const Plain& plain) {
    std::memcpy(room(bytes_of<Plain>), static_cast<const void*>(&plain), bytes_of<Plain>);
    used += bytes_of<Plain>;
  }
  void code(Op op) { copy(op); }
  void code(Duration duration) { code(duration.count()); }
  void code(const JsonText& json) { code(json.text); }
  void code(const Item& item) { fields::list(*this, item); }

  void code(const std::string& text) {
    code(text.size());
    if (text.empty()) return;
    std::memcpy(room(text.size()), text.data(), text.size());
    used += text.size();
  }

  template <typename Value>
  void code(const std::optional<Value>& value) {
    code(value.has_value());
    if (value) code(*value);
  }

  void code(const std::ranges::range auto& list) {
    code(list.size());
    for (const auto& element : list) code(element);
  }

  std::string& bytes;
  std::size_t used;
};

struct Unpacker : EachField<Unpacker> {
  explicit Unpacker(const char* bytes) : next(bytes) {}

  std::uint64_t number() {
    std::uint64_t bits = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = static_cast<unsigned char>(*next++);
      bits |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80U) return bits;
    }
  }

  template <Scalar Type>
  void code(Type& scalar) {
    scalar = static_cast<Type>(number());
  }
  template <typename Plain>
  void copy(Plain& plain) {
    std::memcpy(static_cast<void*>(&plain), next, bytes_of<Plain>);
    next += bytes_of<Plain>;
  }
  void code(Op& op) { copy(op); }
  void code(Duration& duration) { duration = Duration(static_cast<std::int64_t>(number())); }
  void code(JsonText& json) { code(json.text); }
  void code(Item& item) { fields::list(*this, item); }

  void code(std::string& text) {
    const std::size_t size = number();
    text.assign(next, size);
    next += size;
  }

  template <typename Value>
  void code(std::optional<Value>& value) {
    if (number() != 0) code(value.emplace());
  }

  void code(std::ranges::range auto& list) {
    list.resize(number());
    for (auto& element : list) code(element);
  }

  template <std::size_t Index = 0>
  void code_body(std::size_t kind, Event::Body& body) {
    if constexpr (Index < std::variant_size_v<Event::Body>) {
      if (kind != Index) return code_body<Index + 1>(kind, body);
      fields::list(*this, body.emplace<Index>());
    }
  }

  const char* next;
};

}  // namespace

void CompactLog::append(const Event& event) {
  if (blocks_.empty() || blocks_.back().used >= block_size) {
    blocks_.emplace_back();
    if (!spare_.empty()) {
      blocks_.back().bytes = std::move(spare_.back());
      spare_.pop_back();
    }
  }
  Block& block = blocks_.back();
  Packer packer(block.bytes, block.used);
  packer.code(event.time);
  packer.code(event.process);
  packer.code(event.body.index());
  std::visit([&](const auto& body) { fields::list(packer, body); }, event.body);
  block.used = packer.used;
  ++block.events;
  ++size_;
}

void CompactLog::keep_last(std::size_t count) {
  spare_.clear();
  for (; !blocks_.empty() && size_ - blocks_.front().events >= count; blocks_.pop_front()) {
    size_ -= blocks_.front().events;
    spare_.push_back(std::move(blocks_.front().bytes));
  }
}

std::vector<Event> CompactLog::events() const {
  std::vector<Event> events;
  events.reserve(size_);
  for (const Block& block : blocks_) {
    Unpacker unpacker(block.bytes.data());
    for (std::size_t index = 0; index < block.events; ++index) {
      Event& event = events.emplace_back();
      unpacker.code(event.time);
      unpacker.code(event.process);
      unpacker.code_body(unpacker.number(), event.body);
    }
  }
  assert(events.size() == size_);
  return events;
}

}  // namespace lockstep::inline history
