#include <fmt/format.h>

#include "check/linear/decide.hpp"
#include "check/linear/sweep.hpp"

namespace lockstep::inline check::linear {
namespace {

constexpr std::size_t narrowest = 4;
constexpr std::size_t steps_between_checkpoints = 32;
constexpr std::size_t most_checkpoints = 256;
constexpr std::size_t steps_to_narrow = 256;
constexpr int round_to_look_ahead = 4;
constexpr std::size_t most_candidates = 32;

std::size_t twofold(std::size_t first, int round) { return first << static_cast<unsigned>(round - 1); }
std::size_t fourfold(std::size_t first, int round) { return first << static_cast<unsigned>(2 * (round - 1)); }

// A narrow sweep looks for an order. Where it is stuck, rounds of growing effort take turns at proving that
// no order passes that point, by a sweep of the steps before it that allows too much, and at finding one that
// does, by a wider sweep from a checkpoint. A sweep from the start that drops nothing does either.
template <std::size_t Words>
class Search {
 public:
  Search(const Model& model, const Schedule& schedule, Budget& budget)
      : model_(model),
        schedule_(schedule),
        budget_(budget),
        finder_(model, schedule, budget),
        checkpoints_(1) {}

  Decision decide(Effort effort) {
    Decision decision;
    try {
      decision.answer = answer(effort.rounds);
    } catch (const OutOfBudget& limit) {
      decision = {.answer = Answer::unknown, .reason = limit.what()};
    }
    if (decision.answer == Answer::linearizable) return decision;
    stuck_ = std::min(std::max(stuck_, finder_.position()), schedule_.steps.size() - 1);
    decision.stuck = schedule_.steps[refuted_later_.value_or(stuck_)].operation;
    decision.first = !refuted_later_;
    if (decision.answer == Answer::violated && decision.first && effort.explain) explain(decision);
    return decision;
  }

 private:
  using Checkpoint = typename Sweep<Words>::Checkpoint;

  Answer answer(int rounds) {
    std::size_t width = narrowest;
    while (finder_.position() < schedule_.steps.size()) {
      if (find(finder_.position() + steps_to_narrow,
               {.prefixes = width, .spares_in_a_row = 2, .thrifty = true})) {
        width = std::max(narrowest, width / 2);
        continue;
      }
      stuck_ = finder_.position();
      for (int round = 1;; ++round) {
        if (finder_.now().exhaustive || refute(round)) return Answer::violated;
        if (round > rounds) return Answer::unknown;
        width = fourfold(32, round);
        go_back(stuck_ - std::min(stuck_, fourfold(64, round)));
        if (find(stuck_ + 1, {width, twofold(2, round), twofold(3, round)})) break;
      }
    }
    return Answer::linearizable;
  }

  bool find(std::size_t until, const Breadth& breadth) {
    while (finder_.position() < std::min(until, schedule_.steps.size())) {
      if (!finder_.advance(breadth)) return false;
      if (finder_.now().position >= checkpoints_.back().position + steps_between_checkpoints) save();
    }
    return true;
  }

  // The older they are, the further apart.
  void save() {
    if (checkpoints_.size() == most_checkpoints) {
      std::size_t kept = 1;
      for (std::size_t index = 1; index < checkpoints_.size(); ++index) {
        const std::size_t position = checkpoints_[index].position;
        if (8 * (position - checkpoints_[kept - 1].position) < finder_.position() - position) continue;
        std::swap(checkpoints_[kept++], checkpoints_[index]);
      }
      checkpoints_.resize(kept);
    }
    checkpoints_.push_back(finder_.now());
  }

  void go_back(std::size_t position) {
    while (checkpoints_.back().position > position) checkpoints_.pop_back();
    finder_.restore(checkpoints_.back());
  }

  bool refute(int round) {
    const std::size_t width = fourfold(128, round);
    const std::size_t from = stuck_ - std::min(stuck_, twofold(fourfold(16, round), round));
    if (dead_end(from, stuck_ + 1, {.prefixes = width, .counting = Counting::none})) return true;
    const bool counts = round > 1 && finder_.flight().has_spares();
    if (counts && dead_end(from, stuck_ + 1, {.prefixes = width, .counting = Counting::merged})) return true;
    if (round != round_to_look_ahead || looked_ahead_) return false;
    // A hard spot must not hide a plain violation further on.
    looked_ahead_ = true;
    refuted_later_ = dead_end(stuck_, schedule_.steps.size(), {.prefixes = 1024, .counting = Counting::none});
    return refuted_later_.has_value();
  }

  // The step, if it finds one, that no order passes whatever happened before `from`.
  std::optional<std::size_t> dead_end(std::size_t from, std::size_t until, const Breadth& breadth) {
    if (!refuter_) refuter_.emplace(model_, schedule_, budget_);
    refuter_->assume_anything(from);
    while (refuter_->position() < until && refuter_->now().exhaustive) {
      if (!refuter_->advance(breadth) && refuter_->now().exhaustive) return refuter_->position();
    }
    return std::nullopt;
  }

  // A state was possible if a read of it, in the place of the operation, fits.
  void explain(Decision& decision) {
    constexpr Breadth breadth{.prefixes = 128, .variants = 32, .spares_in_a_row = 3};
    const auto culprit = static_cast<std::uint32_t>(decision.stuck);
    const auto start = static_cast<std::size_t>(
        std::ranges::find(schedule_.steps, culprit, &Schedule::Step::operation) - schedule_.steps.begin());
    std::size_t before = start;  // just after the last end before it
    while (before > 0 && schedule_.steps[before - 1].kind != Schedule::Step::Kind::end) --before;
    try {
      go_back(before - std::min(before, 2 * steps_between_checkpoints));
      if (!find(before, breadth)) return;
      const Checkpoint origin = finder_.now();
      for (const State state : candidates(origin, schedule_.operations[culprit])) {
        finder_.restore(origin);
        finder_.flight().replace(culprit, Action::read(state));
        bool fits = true;
        while (fits && finder_.position() <= stuck_) fits = finder_.advance(breadth);
        if (fits) decision.possible.push_back(state);
        if (decision.possible.size() == most_possible_states) return;
      }
    } catch (const OutOfBudget&) {
      return;  // the verdict stands, with the states found so far
    }
  }

  // The states at its start, and those to which the operations that overlap it lead; the nearest first.
  std::vector<State> candidates(const Checkpoint& origin, const Operation& culprit) {
    std::vector<State> states;
    const auto add = [&](State state) {
      if (state != no_state && states.size() < most_candidates && !contains(states, state))
        states.push_back(state);
    };
    for (const Prefix<Words>& prefix : origin.prefixes) add(prefix.state);
    for (std::size_t done = 0; done < states.size() && states.size() < most_candidates; ++done) {
      for (const Operation& other : schedule_.operations | std::views::reverse) {
        if (&other == &culprit || other.start > culprit.end || other.end < culprit.start) continue;
        budget_.spend();
        add(model_.after(states[done], other.action));
      }
    }
    return states;
  }

  const Model& model_;
  const Schedule& schedule_;
  Budget& budget_;
  Sweep<Words> finder_;
  std::optional<Sweep<Words>> refuter_;
  std::vector<Checkpoint> checkpoints_;
  std::size_t stuck_ = 0;  // the furthest step that an order has reached
  bool looked_ahead_ = false;
  std::optional<std::size_t> refuted_later_;
};

}  // namespace

Decision search(const Model& model, std::span<const Operation> operations, Budget& budget, Effort effort) {
  budget.make_room(2 * operations.size() * sizeof(Schedule::Step));
  const Schedule schedule(operations);
  if (schedule.slots <= 64) return Search<1>(model, schedule, budget).decide(effort);
  if (schedule.slots <= most_in_flight)
    return Search<most_in_flight / 64>(model, schedule, budget).decide(effort);
  return {.answer = Answer::unknown,
          .reason = fmt::format("{} calls are in flight at once, and the limit is {}", schedule.slots,
                                most_in_flight)};
}

}  // namespace lockstep::inline check::linear
