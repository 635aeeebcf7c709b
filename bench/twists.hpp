#pragma once

#include "fault/strike.hpp"
#include "run/decisions.hpp"

// Choosers that change some of the search's answers, so that it can be compared with what it might have been.
namespace lockstep::bench {

// The aim at deadlines lies in the options that the askers offer. This trades each answer that ends within
// milliseconds of a TTL or window for one that does not.
class Unaimed final : public Chooser {
 public:
  explicit Unaimed(Chooser& source) : source_(source) {}

  int choose(const Question& question) override {
    // By Strike::length, which are 1/16, 1/2, 3/4, 5/4, 3/2 and 17/8 of the span.
    constexpr std::array spread_lengths = {10, 9, 8, 1, 4, 5};
    constexpr int aimed_think_times = 2;
    const int answer = source_.choose(question);
    if (answer == 0) return 0;
    const std::uint64_t bits = hash_question(static_cast<std::uint64_t>(answer), question);
    if (question.topic.nature == Nature::fault && question.options == 1 + Strike::lengths)
      return spread_lengths.at(bits % spread_lengths.size());
    const int on_grid = question.options - 1 - aimed_think_times;
    if (question.topic.id != topics::think.id || answer <= on_grid) return answer;
    return 1 + static_cast<int>(bits % static_cast<std::uint64_t>(on_grid));
  }

 private:
  Chooser& source_;
};

// After PCT (Burckhardt et al., 2010). A client's priority is how long each of its commands lags, and whoever
// sends the command at one of up to three change points drops below all the others.
class Prioritised final : public Chooser {
 public:
  Prioritised(Chooser& source, std::uint64_t seed) : source_(source), seed_(seed) {
    constexpr std::uint64_t usual_commands = 50;
    for (std::uint64_t change = 0; change <= seed % 3; ++change)
      change_points_.push_back(mix(~seed, change) % usual_commands);
  }

  int choose(const Question& question) override {
    if (question.topic.id != topics::lag.id) return source_.choose(question);
    const int client = question.label.client;
    if (contains(change_points_, commands_++)) demoted_.push_back(client);
    const int slowest = question.options - 1;
    if (contains(demoted_, client)) return slowest;
    return slowest * static_cast<int>(mix(seed_, static_cast<std::uint64_t>(client)) % 3) / 3;
  }

 private:
  Chooser& source_;
  std::uint64_t seed_;
  std::vector<std::uint64_t> change_points_;
  std::vector<int> demoted_;
  std::uint64_t commands_ = 0;
};

// Each fault strikes at a third of the places in the recipe's code, three times as often.
class Focused final : public Chooser {
 public:
  Focused(Chooser& source, std::uint64_t seed) : source_(source), seed_(seed) {}

  int choose(const Question& question) override {
    if (question.topic.nature != Nature::fault || question.fixed) return source_.choose(question);
    if (mix(seed_ ^ question.topic.id, static_cast<std::uint64_t>(question.spot)) % 3 != 0) return 0;
    Question likelier = question;
    likelier.chance *= 3;
    return source_.choose(likelier);
  }

 private:
  Chooser& source_;
  std::uint64_t seed_;
};

}  // namespace lockstep::bench
