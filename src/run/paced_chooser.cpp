#include "run/paced_chooser.hpp"

#include "run/decisions.hpp"

namespace lockstep {
namespace {

// Long enough that most clients are at work at any time, and that some stretches see no fault at all.
Duration gap_between_strikes(const Plan& plan) {
  const double crowding = std::max(1.0, static_cast<double>(plan.faults.size()) / 3);
  return scaled(plan.settings.rules.span(), 32 * crowding / std::clamp(plan.settings.clients, 4, 64));
}

}  // namespace

PacedChooser::PacedChooser(const Plan& plan, const World& world)
    : world_(world),
      seed_(mix(0, plan.seed)),
      span_(plan.settings.rules.span()),
      lead_in_(plan.settings.duration / 20),
      first_gap_(std::min(gap_between_strikes(plan), plan.settings.duration / 3)),
      gap_(gap_between_strikes(plan)) {}

int PacedChooser::choose(const Question& question) {
  double chance = question.chance;
  if (question.topic.nature == Nature::fault && !question.fixed) {
    chance = due(question) ? 1 : 0;
  } else if (question.topic.id == topics::think.id) {
    // Busy and leisurely stretches take turns.
    constexpr std::array factors = {0.1, 0.5, 1.0};
    chance *= factors.at(static_cast<std::size_t>(world_.now() / (2 * span_)) % factors.size());
  }
  return answer_by_chance(seed_, question, chance);
}

bool PacedChooser::due(const Question& question) {
  const Time now = world_.now();
  const auto [next, first_visit] = next_strike_.try_emplace({question.topic.id, question.spot});
  if (!first_visit && now < next->second) return false;
  const double fraction = unit_fraction(hash_question(~seed_, question));
  next->second = first_visit ? lead_in_ + scaled(first_gap_, fraction) : now + scaled(gap_, 0.5 + fraction);
  return !first_visit;
}

}  // namespace lockstep
