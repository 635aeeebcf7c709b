#include "run/search_chooser.hpp"

#include <cmath>
#include <numeric>

#include "run/decisions.hpp"

namespace lockstep {
namespace {

template <typename Value, std::size_t Size>
Value one_of(const std::array<Value, Size>& values, std::uint64_t bits) {
  return values.at(bits % Size);
}

int below(int bound, std::uint64_t bits) {
  return static_cast<int>(bits % static_cast<std::uint64_t>(bound));
}

std::uint64_t dice(std::uint64_t seed, std::string_view purpose) { return mix(seed, hash_text(purpose)); }

// How many turns, of all clients together, use up the stock or the limit.
double turns_to_exhaust(const Settings& settings) {
  const Rules& rules = settings.rules;
  const auto keys = static_cast<double>(rules.keys.size());
  if (rules.workload == Workload::limiter)
    return keys * static_cast<double>(std::max(rules.limit, rules.burst));
  if (rules.workload != Workload::stock) return 0;
  const auto& dealt = settings.quantities;
  const double quantity =
      dealt.empty() ? static_cast<double>(1 + settings.max_quantity) / 2
                    : std::accumulate(dealt.begin(), dealt.end(), 0.0) / static_cast<double>(dealt.size());
  return keys * static_cast<double>(settings.initial) / (quantity * settings.keys_per_call);
}

}  // namespace

SearchChooser::SearchChooser(const Plan& plan, std::int64_t trial, Techniques techniques)
    : seed_(mix(mix(0, plan.seed), static_cast<std::uint64_t>(trial))),
      techniques_(techniques),
      seats_(plan.settings.clients),
      clients_(seats_),
      turns_(plan.settings.calls) {
  if (techniques.sizes && trial % full_size_interval != 0) draw_size(plan.settings);

  // A share of a short list would too often be nothing.
  const auto faults = static_cast<double>(std::max<std::size_t>(plan.faults.size(), 1));
  if (techniques.subsets)
    fault_share_ = one_of(std::array{0.0, 1 / faults, 2 / faults, 3 / faults, 0.5, 1.0, 1.0, 1.0},
                          dice(seed_, "faults"));
  if (techniques.focus) focus_share_ = one_of(std::array{0.0, 0.0, 0.2, 0.4}, dice(seed_, "focus"));

  if (techniques.priorities && below(4, dice(seed_, "priorities")) == 0) {
    constexpr int commands_per_turn = 2;
    const auto commands = static_cast<int>(
        std::clamp<std::int64_t>(std::int64_t{commands_per_turn} * clients_ * turns_, 1, INT32_MAX));
    for (int left = below(3, dice(seed_, "changes")); left >= 0; --left)
      change_points_.push_back(below(commands, mix(dice(seed_, "change"), static_cast<std::uint64_t>(left))));
  }
}

void SearchChooser::draw_size(const Settings& settings) {
  // Clients that all fit inside a semaphore prove nothing.
  const int fewest = std::min(seats_, settings.rules.permits + 1);
  if (below(3, dice(seed_, "fewer")) == 0)
    clients_ = fewest + below(seats_ - fewest + 1, dice(seed_, "clients"));
  first_seat_ = below(seats_, dice(seed_, "seat"));

  double turns = turns_ * one_of(std::array{0.15, 0.25, 0.33, 0.5}, dice(seed_, "turns"));
  // The last items are where a stock or a limit breaks, so half of the trials get a little past them.
  if (below(2, dice(seed_, "exhaust")) == 0)
    turns = std::max(turns, 1.2 * turns_to_exhaust(settings) / clients_);
  turns_ = static_cast<int>(std::min<double>(turns_, std::max(2.0, std::ceil(turns))));
}

int SearchChooser::choose(const Question& question) {
  const Topic& topic = question.topic;
  if (question.fixed || topic.nature == Nature::input)
    return answer_by_chance(seed_, question, question.chance);
  if (topic.nature == Nature::absence)
    return topic.id == topics::leave.id && has_left(question.label) ? 1 : 0;
  if (topic.nature == Nature::fault) return strike(question);
  if (topic.nature == Nature::lag && !change_points_.empty()) return lag_by_priority(question);
  const double factor = techniques_.tempo ? one_of(std::array{0.0, 0.3, 1.0, 1.8}, mix(seed_, topic.id)) : 1;
  return answer_by_chance(seed_, question, question.chance * factor);
}

bool SearchChooser::has_left(const Label& label) const {
  return label.call >= turns_ || (label.client - 1 - first_seat_ + seats_) % seats_ >= clients_;
}

int SearchChooser::strike(const Question& question) {
  const std::uint64_t fault = mix(seed_, question.topic.id);
  if (unit_fraction(fault) >= fault_share_) return 0;
  if (focus_share_ == 0) {
    const double factor = techniques_.subsets ? one_of(std::array{0.5, 1.5, 4.0}, fault) : 1;
    return answer_by_chance(seed_, question, question.chance * factor);
  }
  // A spot that is seldom reached is then struck as often as one that every call passes.
  const std::uint64_t pair = mix(fault, static_cast<std::uint64_t>(question.spot));
  if (unit_fraction(pair) >= focus_share_) return 0;
  const bool due = ++visits_[pair] == one_of(std::array{1, 1, 1, 2, 2, 3, 4, 6}, pair);
  return due ? answer_by_chance(seed_, question, 1) : 0;
}

// After PCT (Burckhardt et al., 2010): whoever sends the command at a change point drops below all others.
int SearchChooser::lag_by_priority(const Question& question) {
  const int client = question.label.client;
  if (contains(change_points_, commands_++)) demoted_.push_back(client);
  const int slowest = question.options - 1;
  if (contains(demoted_, client)) return slowest;
  return slowest * below(3, mix(dice(seed_, "rank"), static_cast<std::uint64_t>(client))) / 3;
}

}  // namespace lockstep
