#pragma once

#include <algorithm>
#include <optional>

#include "check/linear/schedule.hpp"
#include "check/linear/slots.hpp"

namespace lockstep::inline check::linear {

// A place in a schedule: the operations in flight there, and the spares so far. It moves both ways.
template <std::size_t Words>
class Flight {
 public:
  struct Call {
    Action action;
    Tick end = 0;
    std::uint32_t slot = 0;
    Slots<Words> twins;  // the equal ones that end sooner
  };

  explicit Flight(const Schedule& schedule) : schedule_(schedule), arrived_(schedule.spares.size()) {
    calls_.reserve(schedule.slots);
  }

  // The step that comes next.
  [[nodiscard]] std::size_t position() const { return position_; }
  // The last is the first to end.
  [[nodiscard]] const std::vector<Call>& calls() const { return calls_; }
  [[nodiscard]] const Slots<Words>& total() const { return total_; }
  [[nodiscard]] bool has_spares() const { return spares_ > 0; }
  [[nodiscard]] std::int64_t arrived(std::uint32_t kind) const { return arrived_[kind]; }

  // From its next start on, this operation does something else.
  void replace(std::uint32_t operation, Action action) { replaced_ = {operation, action}; }
  [[nodiscard]] const Action& action_of(std::uint32_t operation) const {
    return replaced_ && replaced_->first == operation ? replaced_->second
                                                      : schedule_.operations[operation].action;
  }

  void forward() { apply(schedule_.steps[position_++], true); }
  void seek(std::size_t position) {
    while (position_ < position) forward();
    while (position_ > position) apply(schedule_.steps[--position_], false);
  }

 private:
  void apply(const Schedule::Step& step, bool forwards) {
    if (step.kind == Schedule::Step::Kind::spare) {
      arrived_[step.place] += forwards ? 1 : -1;
      spares_ += forwards ? 1 : -1;
    } else if ((step.kind == Schedule::Step::Kind::start) == forwards) {
      enter({action_of(step.operation), schedule_.operations[step.operation].end, step.place});
    } else {
      leave(step.place);
    }
  }

  void enter(Call added) {
    std::size_t later = 0;
    for (Call& call : calls_) {
      if (call.end > added.end) ++later;
      if (added.action.reads_only || call.action != added.action) continue;
      if (call.end > added.end) {
        call.twins.add(added.slot);
      } else {
        added.twins.add(call.slot);
      }
    }
    if (added.action.total) total_.add(added.slot);
    calls_.insert(calls_.begin() + static_cast<std::ptrdiff_t>(later), added);
  }

  void leave(std::uint32_t slot) {
    if (calls_.back().slot == slot) {
      calls_.pop_back();
    } else {
      calls_.erase(std::ranges::find(calls_, slot, &Call::slot));
    }
    for (Call& call : calls_) call.twins.remove(slot);
    total_.remove(slot);
  }

  const Schedule& schedule_;
  std::size_t position_ = 0;
  std::vector<Call> calls_;
  Slots<Words> total_;
  std::vector<std::int64_t> arrived_;
  std::int64_t spares_ = 0;
  std::optional<std::pair<std::uint32_t, Action>> replaced_;
};

}  // namespace lockstep::inline check::linear
