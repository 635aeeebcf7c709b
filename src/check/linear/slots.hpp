#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace lockstep::inline check::linear {

// A set of up to 64 * Words slots.
template <std::size_t Words>
class Slots {
 public:
  [[nodiscard]] bool has(std::uint32_t slot) const { return (words_[word(slot)] & bit(slot)) != 0; }
  void add(std::uint32_t slot) { words_[word(slot)] |= bit(slot); }
  void remove(std::uint32_t slot) { words_[word(slot)] &= ~bit(slot); }

  void add(const Slots& other) {
    for (std::size_t at = 0; at < Words; ++at) words_[at] |= other.words_[at];
  }
  void remove(const Slots& other) {
    for (std::size_t at = 0; at < Words; ++at) words_[at] &= ~other.words_[at];
  }
  [[nodiscard]] bool meets(const Slots& other) const {
    for (std::size_t at = 0; at < Words; ++at) {
      if ((words_[at] & other.words_[at]) != 0) return true;
    }
    return false;
  }
  [[nodiscard]] bool within(const Slots& other) const {
    for (std::size_t at = 0; at < Words; ++at) {
      if ((words_[at] & ~other.words_[at]) != 0) return false;
    }
    return true;
  }
  [[nodiscard]] int size() const {
    int count = 0;
    for (const std::uint64_t each : words_) count += std::popcount(each);
    return count;
  }

 private:
  static std::size_t word(std::uint32_t slot) { return Words == 1 ? 0 : slot / 64; }
  static std::uint64_t bit(std::uint32_t slot) { return std::uint64_t{1} << (slot % 64); }

  std::array<std::uint64_t, Words> words_{};
};

}  // namespace lockstep::inline check::linear
