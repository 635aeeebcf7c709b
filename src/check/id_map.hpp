#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <boost/core/noncopyable.hpp>

namespace lockstep::inline check {

// A hash map from a number, such as a token or a CallId, to a value that never moves. The checks add and drop
// an entry for nearly every call, on which std::unordered_map spends an allocation and several divisions.
// This one reuses its nodes, and allocates nothing until it is used. Per call, std::unordered_map takes three
// times as long, and tsl::robin_map twice as long if its values are to stay in place.
template <typename Id, typename Value>
class IdMap : boost::noncopyable {
 public:
  ~IdMap() = default;

  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] Value* find(Id id) {
    Node* node = size_ == 0 ? nullptr : *link_to(id);
    return node == nullptr ? nullptr : &*node->value;
  }

  // The value that it has, or else a new one made of the arguments.
  template <typename... Arguments>
  Value& emplace(Id id, Arguments&&... arguments) {
    if (spare_ == nullptr) grow();
    Node** link = link_to(id);
    if (*link == nullptr) {
      spare_->value.emplace(std::forward<Arguments>(arguments)...);
      Node* node = std::exchange(spare_, spare_->next);
      node->next = nullptr;
      node->id = id;
      *link = node;
      ++size_;
    }
    return *(*link)->value;
  }
  Value& operator[](Id id) { return emplace(id); }

  void erase(Id id) {
    if (size_ > 0) unlink(link_to(id));
  }

  std::optional<Value> take(Id id) {
    if (size_ == 0) return std::nullopt;
    Node** link = link_to(id);
    if (*link == nullptr) return std::nullopt;
    std::optional<Value> value = std::move((*link)->value);
    unlink(link);
    return value;
  }

  void clear() {
    if (size_ == 0) return;
    std::ranges::fill(buckets_, nullptr);
    spare_ = nullptr;
    size_ = 0;
    std::for_each(blocks_.rbegin(), blocks_.rend(), [&](Block& block) { make_spare(block); });
  }

  // In the order of the ids.
  [[nodiscard]] std::vector<std::pair<Id, const Value*>> sorted() const {
    std::vector<std::pair<Id, const Value*>> entries;
    for (const Block& block : blocks_) {
      for (const Node& node : block) {
        if (node.value) entries.emplace_back(node.id, &*node.value);
      }
    }
    std::ranges::sort(entries, {}, &std::pair<Id, const Value*>::first);
    return entries;
  }

 private:
  struct Node {
    Node* next = nullptr;  // in its bucket, or among the spare ones
    Id id{};
    std::optional<Value> value;
  };
  using Block = std::vector<Node>;

  // Ids mostly rise by one, so neighbours stay together in the cache. Runs of them are scattered, so that no
  // stride piles up.
  Node*& bucket(Id id) {
    const auto bits = static_cast<std::uint64_t>(id);
    return buckets_[(bits + (((bits >> 6U) * 0x9e3779b97f4a7c15U) >> 36U)) & (buckets_.size() - 1)];
  }

  // What points to its node, or else the end of its bucket.
  Node** link_to(Id id) {
    Node** link = &bucket(id);
    while (*link != nullptr && (*link)->id != id) link = &(*link)->next;
    return link;
  }

  void unlink(Node** link) {
    Node* node = *link;
    if (node == nullptr) return;
    *link = node->next;
    node->value.reset();
    node->next = std::exchange(spare_, node);
    --size_;
  }

  void make_spare(Block& block) {
    for (auto node = block.rbegin(); node != block.rend(); ++node) {
      node->value.reset();
      node->next = std::exchange(spare_, &*node);
    }
  }

  [[gnu::noinline]] void grow() {
    const std::size_t more = std::clamp<std::size_t>(size_, 4, 1024);
    // A small map is kept sparse: a collision costs a mispredicted branch.
    const std::size_t wanted =
        std::bit_ceil(std::max(size_ + more, std::min<std::size_t>(16 * size_, 32'768)));
    if (wanted > buckets_.size()) {
      buckets_.assign(wanted, nullptr);
      for (Block& block : blocks_) {
        for (Node& node : block) node.next = std::exchange(bucket(node.id), &node);
      }
    }
    make_spare(blocks_.emplace_back(more));
  }

  std::vector<Node*> buckets_;  // a power of two
  std::vector<Block> blocks_;
  Node* spare_ = nullptr;
  std::size_t size_ = 0;
};

// A set of numbers that takes about a bit for each if they lie close together.
class IdSet {
 public:
  // Returns whether it is new.
  bool insert(std::int64_t id) {
    std::uint64_t& word = words_[id >> 6];
    const std::uint64_t bit = std::uint64_t{1} << (id & 63);
    return (std::exchange(word, word | bit) & bit) == 0;
  }

  void clear() { words_.clear(); }

  [[nodiscard]] std::vector<std::int64_t> sorted() const {
    std::vector<std::int64_t> ids;
    for (const auto& [index, word] : words_.sorted()) {
      for (std::uint64_t bits = *word; bits != 0; bits &= bits - 1)
        ids.push_back((index * 64) + std::countr_zero(bits));
    }
    return ids;
  }

 private:
  IdMap<std::int64_t, std::uint64_t> words_;
};

}  // namespace lockstep::inline check
