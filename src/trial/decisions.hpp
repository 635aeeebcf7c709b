#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/core/world.hpp"

namespace lockstep::inline trial {

// An answer other than 0. A trial is all its decisions, and nothing else.
struct Decision {
  Label label;
  std::string topic;
  int value = 0;
  Nature nature{};

  bool operator==(const Decision&) const = default;
};
using Decisions = std::vector<Decision>;

inline Decision decision_of(const Question& question, int answer) {
  return {question.label, std::string(question.topic.name), answer, question.topic.nature};
}

// A question as it was asked, for those who vary a trial.
struct Asked {
  Decision decision;  // its value is the answer, which may be 0
  int options = 0;
  double chance = 0;
  Time time{};
  Spot spot;
};

// Answers with a function of the question.
template <typename Function>
class FunctionChooser final : public Chooser {
 public:
  explicit FunctionChooser(Function answer) : answer_(std::move(answer)) {}
  int choose(const Question& question) override { return answer_(question); }

 private:
  Function answer_;
};

// Answers from a list, and otherwise 0: for replays, shrinking and exhaustive search.
class Scripted final : public Chooser {
 public:
  explicit Scripted(const Decisions& decisions) {
    for (const Decision& decision : decisions)
      values_[{decision.label, hash_text(decision.topic)}] = decision.value;
  }

  int choose(const Question& question) override {
    const auto found = values_.find({question.label, question.topic.id});
    return found != values_.end() && found->second < question.options ? found->second : 0;
  }

 private:
  std::map<std::pair<Label, std::uint64_t>, int> values_;
};

// The same for the same question under the same seed, whatever was asked before it.
inline std::uint64_t hash_question(std::uint64_t seed, const Question& question) {
  const auto pack = [](std::int32_t high, std::int32_t low) {
    return (std::uint64_t{static_cast<std::uint32_t>(high)} << 32U) | static_cast<std::uint32_t>(low);
  };
  const Label& label = question.label;
  return mix(mix(seed ^ question.topic.id, pack(label.client, label.call)), pack(label.step, label.point));
}

// With that chance, any of the question's options but 0.
inline int answer_by_chance(std::uint64_t seed, const Question& question, double chance) {
  if (chance <= 0 || question.options < 2) return 0;
  const std::uint64_t bits = hash_question(seed, question);
  if (unit_fraction(bits) >= chance) return 0;
  return 1 + static_cast<int>(mix(bits, 0) % static_cast<std::uint64_t>(question.options - 1));
}

}  // namespace lockstep::inline trial
