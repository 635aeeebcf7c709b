#pragma once

#include <cassert>

#include "check/linear/flight.hpp"

namespace lockstep::inline check::linear {

// The spares that are worth trying at one place, of the thousands that a long history may have.
template <std::size_t Words>
class Spares {
 public:
  struct Spare {
    Action action;
    std::uint32_t kind = 0;
    std::int64_t left = 0;
    Slots<Words> twins;  // the equal calls in flight
  };

  Spares(const Schedule& schedule, const Flight<Words>& flight)
      : kinds_(schedule.spares), flight_(flight), spent_(kinds_.size()), listed_(kinds_.size()) {}

  // The spares that every prefix has spent, in the order in which that came about.
  [[nodiscard]] std::size_t settled() const { return settled_.size(); }
  void settle(std::uint32_t kind) {
    ++spent_[kind];
    settled_.push_back(kind);
  }
  void unsettle_to(std::size_t count) {
    assert(count <= settled_.size());
    for (; settled_.size() > count; settled_.pop_back()) --spent_[settled_.back()];
  }

  // Picks those that lead to a state that a call in flight needs, in runs of at most `longest`. False if
  // longer runs would have added some.
  bool pick(std::size_t longest) {
    for (const Spare& spare : picked_) listed_[spare.kind] = 0;
    picked_.clear();
    std::size_t followed = 0;
    const auto is_vague = [](const auto& call) { return call.action.gives == no_state; };
    if (kinds_.front().gives == no_state || std::ranges::any_of(flight_.calls(), is_vague)) {
      for (std::uint32_t kind = 0; kind < kinds_.size(); ++kind) list(kind);
      followed = picked_.size();
    } else {
      for (const auto& call : flight_.calls()) list_givers(call.action.needs);
    }
    for (std::size_t run = 1; run < longest && followed < picked_.size(); ++run) {
      for (const std::size_t end = picked_.size(); followed < end; ++followed)
        list_givers(picked_[followed].action.needs);
    }
    const bool complete = followed == picked_.size();
    std::ranges::sort(picked_, {}, shelf_of);
    return complete;
  }

  [[nodiscard]] std::size_t size() const { return picked_.size(); }
  [[nodiscard]] std::span<const Spare> blind() const { return needing(blind_shelf); }
  // With no_state, those that leave it to the model.
  [[nodiscard]] std::span<const Spare> needing(State state) const {
    return std::ranges::equal_range(picked_, state, {}, shelf_of);
  }

 private:
  static constexpr State blind_shelf = std::numeric_limits<State>::min();
  static State shelf_of(const Spare& spare) {
    return spare.action.blind() ? blind_shelf : spare.action.needs;
  }

  void list_givers(State state) {
    if (state == no_state) return;
    for (auto kind = std::ranges::lower_bound(kinds_, state, {}, &Action::gives);
         kind != kinds_.end() && kind->gives == state; ++kind) {
      list(static_cast<std::uint32_t>(kind - kinds_.begin()));
    }
  }

  void list(std::uint32_t kind) {
    const std::int64_t left = flight_.arrived(kind) - spent_[kind];
    if (left == 0 || listed_[kind] != 0) return;
    listed_[kind] = 1;
    Spare& spare = picked_.emplace_back(Spare{kinds_[kind], kind, left});
    for (const auto& call : flight_.calls()) {
      if (call.action == spare.action) spare.twins.add(call.slot);
    }
  }

  const std::vector<Action>& kinds_;  // those that declare no state sort first
  const Flight<Words>& flight_;
  std::vector<std::int64_t> spent_;
  std::vector<std::uint32_t> settled_;
  std::vector<std::uint8_t> listed_;
  std::vector<Spare> picked_;
};

}  // namespace lockstep::inline check::linear
