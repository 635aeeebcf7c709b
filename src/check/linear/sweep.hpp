#pragma once

#include <ranges>

#include "check/linear/budget.hpp"
#include "check/linear/pool.hpp"
#include "check/linear/spares.hpp"

namespace lockstep::inline check::linear {

// Carries a set of prefixes through a schedule. It loses no order by these rules:
//
// - An operation is placed only when it ends, or on the way to placing one that does.
// - One that fits without changing the state, or just before a blind one, is no longer owed.
// - Of equal operations, the first to end is placed first, and a spare last.
// - A prefix that another outdoes is dropped.
template <std::size_t Words>
class Sweep {
 public:
  struct Checkpoint {
    std::size_t position = 0;
    std::vector<Prefix<Words>> prefixes = {{}};
    Ledger ledger;
    std::size_t settled = 0;  // how many spares all the prefixes have spent
    bool exhaustive = true;
  };

  Sweep(const Model& model, const Schedule& schedule, Budget& budget)
      : model_(model), schedule_(schedule), budget_(budget), flight_(schedule), spares_(schedule, flight_) {}

  [[nodiscard]] const Checkpoint& now() const { return now_; }
  [[nodiscard]] std::size_t position() const { return flight_.position(); }
  Flight<Words>& flight() { return flight_; }

  // Only to a checkpoint that led here.
  void restore(const Checkpoint& checkpoint) {
    now_ = checkpoint;
    flight_.seek(checkpoint.position);
    spares_.unsettle_to(checkpoint.settled);
    truncated_until_ = 0;
  }

  // Starts in the middle, and allows for anything that can have happened before.
  void assume_anything(std::size_t position) {
    restore({.position = position});
    if (position == 0) return;
    now_.prefixes.front().state = any_state;
    for (const Call& call : flight_.calls()) {
      if (!call.action.reads_only) now_.prefixes.front().usable.add(call.slot);
    }
  }

  // Goes past the next end. If no prefix survives that, it stays there and returns false.
  bool advance(const Breadth& breadth) {
    breadth_ = breadth;
    Slots<Words> owed;
    Slots<Words> usable;
    for (; position() < schedule_.steps.size(); flight_.forward()) {
      const Schedule::Step& step = schedule_.steps[position()];
      if (step.kind == Schedule::Step::Kind::end) break;
      if (step.kind == Schedule::Step::Kind::spare) continue;
      if (schedule_.operations[step.operation].certain) owed.add(step.place);
      if (!flight_.action_of(step.operation).reads_only) usable.add(step.place);
    }
    if (position() == schedule_.steps.size()) return true;
    budget_.spend();
    ending_ = &flight_.calls().back();
    open_.clear();
    ended_.clear();
    for (Prefix<Words> prefix : now_.prefixes) {
      prefix.owed.add(owed);
      prefix.usable.add(usable);
      begin_with(prefix, owed);
    }
    explore();
    if (ended_.size() == 0) return false;
    keep_the_best();
    settle_spending();
    flight_.forward();
    now_.position = position();
    return true;
  }

 private:
  using Call = typename Flight<Words>::Call;
  static constexpr State any_state = -3;
  // For so many steps after it dropped prefixes, being stuck is no reason to use up a spare.
  static constexpr std::size_t steps_after_truncation = 64;

  void begin_with(Prefix<Words> prefix, const Slots<Words>& fresh) {
    if (prefix.state != any_state) discharge(prefix, fresh);
    const bool owed = prefix.owed.has(ending_->slot);
    if (!owed) end_with(prefix);
    if (prefix.state == any_state) {
      const State after = ending_->action.gives;
      end_with({.usable = prefix.usable, .state = after == no_state ? any_state : after});
    } else if (owed || prefix.usable.has(ending_->slot)) {
      add(open_, prefix);
    }
  }

  // Stops owing the candidates that leave the state as it is. True if one of them might not have fitted.
  bool discharge(Prefix<Words>& prefix, const Slots<Words>& candidates) const {
    bool gained = false;
    for (const Call& call : flight_.calls()) {
      if (!candidates.has(call.slot) || model_.after(prefix.state, call.action) != prefix.state) continue;
      prefix.owed.remove(call.slot);
      gained = gained || !call.action.total;
    }
    return gained;
  }

  // Finds the ways from the open prefixes to the placing of the operation that ends.
  void explore() {
    room_ = 8 * breadth_.prefixes + 2 * flight_.calls().size();
    for (std::size_t index = 0; index < open_.size(); ++index) try_calls(open_.all()[index]);
    if (!flight_.has_spares() || open_.size() == 0) return;
    if (breadth_.thrifty && (ended_.size() > 0 || position() < truncated_until_)) {
      now_.exhaustive = false;
      return;
    }
    const std::size_t tried = open_.size();
    if (!spares_.pick(breadth_.spares_in_a_row)) now_.exhaustive = false;
    budget_.spend(static_cast<std::int64_t>(spares_.size() / 16));
    room_ += tried + spares_.size();
    for (std::size_t index = 0; index < open_.size(); ++index) {
      if (index >= tried) try_calls(open_.all()[index]);
      const Prefix<Words> from = open_.all()[index];
      if (from.outdone) continue;
      try_spares(from, spares_.needing(from.state));
      try_spares(from, spares_.needing(no_state));
      if (!from.idle) try_spares(from, spares_.blind());
    }
  }

  void try_calls(const Prefix<Words> from) {
    if (from.outdone) return;
    budget_.spend();
    for (const Call& call : flight_.calls() | std::views::reverse) {
      if (!from.usable.has(call.slot) || (from.idle && call.action.blind())) continue;
      const bool owed = from.owed.has(call.slot);
      if (call.twins.meets(owed ? from.owed : from.usable)) continue;
      Prefix<Words> next = from;
      next.state = model_.after(from.state, call.action);
      if (next.state == no_state) continue;
      next.owed.remove(call.slot);
      next.usable.remove(call.slot);
      arrive(next, call.action, owed && !call.action.total);
    }
  }

  void try_spares(const Prefix<Words>& from, std::span<const typename Spares<Words>::Spare> spares) {
    for (const auto& [action, kind, left, twins] : spares) {
      budget_.spend();
      if (twins.meets(from.usable)) continue;
      Prefix<Words> next = from;
      next.state = model_.after(from.state, action);
      if (next.state == no_state) continue;
      if (breadth_.counting != Counting::none) {
        if (now_.ledger.count(from.spent, kind) == left) continue;
        next.spent = now_.ledger.with(from.spent, kind);
        next.cost += action.total ? 3 : 2;  // one that fits anywhere is worth more
      }
      arrive(next, action, false);
    }
  }

  void arrive(Prefix<Words>& next, const Action& action, bool gained) {
    if (action.blind()) next.owed.remove(flight_.total());
    const Slots<Words> owed = next.owed;
    next.idle = !discharge(next, owed) && !gained;
    if (!next.owed.has(ending_->slot) && !next.usable.has(ending_->slot)) {
      end_with(next);
    } else if (next.idle && next.state == unseen_state) {
      return;
    } else if (open_.size() < room_) {
      add(open_, next);
    } else {
      note_truncation();
    }
  }

  void end_with(Prefix<Words> prefix) {
    prefix.usable.remove(ending_->slot);
    prefix.idle = false;
    add(ended_, prefix);
  }

  void add(Pool<Words>& pool, const Prefix<Words>& prefix) {
    if (!pool.add(prefix, breadth_, now_.ledger)) now_.exhaustive = false;
  }

  void note_truncation() {
    now_.exhaustive = false;
    truncated_until_ = position() + steps_after_truncation;
  }

  void keep_the_best() {
    std::vector<Prefix<Words>>& kept = now_.prefixes;
    kept.clear();
    for (const Prefix<Words>& prefix : ended_.all()) {
      if (!prefix.outdone) kept.push_back(prefix);
    }
    if (kept.size() <= breadth_.prefixes) return;
    const auto rank = [](const Prefix<Words>& prefix) {
      return std::tuple(prefix.state == unseen_state, prefix.cost, prefix.owed.size() - prefix.usable.size());
    };
    std::ranges::stable_sort(kept, {}, rank);
    kept.resize(breadth_.prefixes);
    note_truncation();
  }

  // Takes what all have spent off their lists, which therefore stay short.
  void settle_spending() {
    if (now_.ledger.empty()) return;
    Spending common = now_.prefixes.front().spent;
    for (const Prefix<Words>& prefix : now_.prefixes) {
      if (!now_.ledger.within(common, prefix.spent)) common = now_.ledger.common(common, prefix.spent);
    }
    for (const std::uint32_t kind : now_.ledger[common]) spares_.settle(kind);
    now_.settled = spares_.settled();
    std::swap(now_.ledger, old_ledger_);
    now_.ledger.clear();
    for (Prefix<Words>& prefix : now_.prefixes)
      prefix.spent = now_.ledger.difference(old_ledger_[prefix.spent], old_ledger_[common]);
  }

  const Model& model_;
  const Schedule& schedule_;
  Budget& budget_;
  Flight<Words> flight_;
  Checkpoint now_;
  Spares<Words> spares_;
  std::size_t truncated_until_ = 0;

  // Of the end at hand.
  Breadth breadth_;
  const Call* ending_ = nullptr;
  std::size_t room_ = 0;
  Pool<Words> open_;
  Pool<Words> ended_;
  Ledger old_ledger_;
};

}  // namespace lockstep::inline check::linear
