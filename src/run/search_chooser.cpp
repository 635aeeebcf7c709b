#include "run/search_chooser.hpp"

#include <cmath>

#include "run/decisions.hpp"
#include "scenario/defaults.hpp"
#include "scenario/variation.hpp"

namespace lockstep {
namespace {

template <typename Value, std::size_t Size>
Value one_of(const std::array<Value, Size>& values, std::uint64_t bits) {
  return values.at(bits % Size);
}

int below(int bound, std::uint64_t bits) {
  return static_cast<int>(bits % static_cast<std::uint64_t>(bound));
}

// How many turns, of all clients together, use up the stock or the limit.
double turns_to_exhaust(const Settings& settings) {
  const Rules& rules = settings.rules;
  const auto keys = static_cast<double>(rules.keys.size());
  if (rules.workload == Workload::limiter)
    return keys * static_cast<double>(std::max(rules.limit, rules.burst));
  if (rules.workload != Workload::stock) return 0;
  const double quantity = scenario::mean_quantity(settings);
  return keys * static_cast<double>(settings.initial) / (quantity * settings.keys_per_call);
}

}  // namespace

SearchChooser::SearchChooser(const Plan& plan, std::int64_t trial, Techniques techniques)
    : seed_(mix(mix(0, plan.seed), static_cast<std::uint64_t>(trial))),
      techniques_(techniques),
      as_written_(trial == 0),
      seats_(plan.settings.clients),
      clients_(seats_),
      turns_(plan.settings.calls) {
  // The first trial is the scenario as it was written, so that even the shortest run tries every part of it.
  if (as_written_) {
    techniques_.tempo = false;
    return;
  }
  // The trial will get the same answers.
  const std::optional<VariedPlan> varied = draw_settings(plan, *this);
  const Settings& settings = varied ? varied->plan.settings : plan.settings;
  seats_ = clients_ = settings.clients;
  turns_ = settings.calls;
  // Without faults nothing is excused, and with one client no reason either.
  faultless_ = below(8, dice("faultless")) < (seats_ < plan.settings.clients ? 6 : 1);
  if (techniques.sizes && trial % full_size_interval != 0) draw_size(settings);
  if (techniques.unison) {
    using enum Unison;
    unison_ =
        one_of(std::array{none, none, same_draws, same_draws, same_pace, same_pace, bursts}, dice("unison"));
  }
  draw_faults(plan.faults);
}

void SearchChooser::draw_size(const Settings& settings) {
  // Clients that all fit inside a semaphore prove nothing.
  const int fewest = std::min(seats_, settings.rules.permits + 1);
  if (below(3, dice("fewer")) == 0) clients_ = fewest + below(seats_ - fewest + 1, dice("clients"));
  first_seat_ = below(seats_, dice("seat"));

  double turns = turns_ * one_of(std::array{0.33, 0.5, 0.66, 0.66}, dice("turns"));
  // The last items are where a stock or a limit breaks, so most trials get a little past them.
  if (below(4, dice("exhaust")) != 0) turns = std::max(turns, 1.3 * turns_to_exhaust(settings) / clients_);
  turns_ = static_cast<int>(std::min<double>(turns_, std::max(2.0, std::ceil(turns))));
}

void SearchChooser::draw_faults(const std::vector<FaultSpec>& listed) {
  std::vector<std::string_view> kinds;
  for (const FaultSpec& spec : listed) {
    if (!contains(kinds, spec.kind->name)) kinds.push_back(spec.kind->name);
  }
  std::size_t active = kinds.size();
  if (techniques_.subsets) {
    active = std::min(active, one_of(std::array<std::size_t, 4>{1, 3, SIZE_MAX, SIZE_MAX}, dice("faults")));
    std::ranges::sort(kinds, {}, [&](std::string_view kind) { return dice(kind); });
    resting_faults_.assign(kinds.begin() + static_cast<std::ptrdiff_t>(active), kinds.end());
  }
  if (!techniques_.rates || active == 0) return;
  // Many strikes find most, but a tolerated one may excuse what would have gone wrong without it.
  if (below(5, dice("few")) == 0) {
    strikes_left_ = below(2, dice("strikes"));
  } else {
    // Faults that strike together share the rate, or they would wreck what each other needs.
    const double rate = one_of(std::array{2.0, 4.0, 8.0, 8.0}, dice("rate"));
    fault_rate_ = std::max(1.0, rate / static_cast<double>(active));
  }
}

int SearchChooser::choose(const Question& question) {
  const Topic& topic = question.topic;
  if (as_written_ && topic.nature == Nature::setting) return 0;
  if (faultless_ && topic.nature == Nature::fault && question.chance < 1) return 0;
  if (question.fixed || topic.nature == Nature::input || topic.nature == Nature::setting)
    return answer_by_chance(seed_, question, question.chance);
  if (topic.nature == Nature::absence)
    return topic.id == topics::leave.id && has_left(question.label) ? 1 : 0;
  if (topic.nature == Nature::fault) return strike(question);
  if (topic.id == topics::think.id && unison_ != Unison::none) return think_in_unison(question);
  const double factor =
      techniques_.tempo ? one_of(std::array{0.2, 1.0, 1.0, 2.0, 2.0}, mix(seed_, topic.id)) : 1;
  return answer_by_chance(seed_, question, question.chance * factor);
}

bool SearchChooser::has_left(const Label& label) const {
  return label.call >= turns_ || (label.client - 1 - first_seat_ + seats_) % seats_ >= clients_;
}

int SearchChooser::think_in_unison(Question question) const {
  question.label.client = 0;
  const int common = answer_by_chance(seed_, question, question.chance);
  if (unison_ == Unison::same_draws || (unison_ == Unison::bursts && common == 0)) return common;
  // The first half of the think times are the short ones, after which clients meet again soonest.
  return 1 + below(question.options / 2, dice("pace"));
}

int SearchChooser::strike(const Question& question) {
  // A fault that strikes nearly always lets no call get far enough to go wrong.
  constexpr double highest_chance = 0.6;
  // A second aim of one kind has a topic such as "delay#2".
  const std::string_view kind = question.topic.name.substr(0, question.topic.name.find('#'));
  if (strikes_left_ == 0 || contains(resting_faults_, kind)) return 0;
  const double chance = std::min(question.chance * fault_rate_, std::max(question.chance, highest_chance));
  const int answer = answer_by_chance(seed_, question, chance);
  if (answer != 0) --strikes_left_;
  return answer;
}

}  // namespace lockstep
