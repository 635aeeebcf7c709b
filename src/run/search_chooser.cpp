#include "run/search_chooser.hpp"

#include "run/decisions.hpp"

namespace lockstep {
namespace {

template <std::size_t Size>
double one_of(const std::array<double, Size>& values, std::uint64_t bits) {
  return values.at(bits % Size);
}

}  // namespace

SearchChooser::SearchChooser(const Plan& plan, std::int64_t trial)
    : seed_(mix(mix(0, plan.seed), static_cast<std::uint64_t>(trial))),
      fault_share_(one_of(std::array{0.0, 0.25, 0.5, 0.5, 1.0}, mix(seed_, 1))) {}

int SearchChooser::choose(const Question& question) {
  const std::uint64_t mood = mix(seed_, question.topic.id);
  double factor = 1;
  if (question.topic.nature == Nature::pause || question.topic.nature == Nature::lag) {
    factor = one_of(std::array{0.0, 0.3, 1.0, 1.8}, mood);
  } else if (question.topic.nature == Nature::fault && !question.fixed) {
    factor = unit_fraction(mood) < fault_share_ ? one_of(std::array{0.3, 1.0, 2.0}, mood) : 0;
  }
  return answer_by_chance(seed_, question, question.chance * factor);
}

}  // namespace lockstep
