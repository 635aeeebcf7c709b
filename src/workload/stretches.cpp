#include "workload/stretches.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"

namespace lockstep::inline workload {
namespace {

// Lengths, in TTLs or windows.
constexpr int length_without_faults = 5;
constexpr int length_with_new_clients = 6;
constexpr int length_mixed = 10;
constexpr int length_mixed_in_a_long_run = 100;

std::string spot_text(const Spot& spot, std::string_view name = {}) {
  if (spot.command == 0) return fmt::format("at \"{}\"", name_of(spot.site));
  if (!spot.pattern.empty()) name = spot.pattern;
  if (!name.empty())
    return fmt::format("at the {} of {} in {}", name_of(spot.site), printable(name), name_of(spot.op));
  const std::string command =
      spot.command == Spot::background ? "a background command" : fmt::format("command {}", spot.command);
  return fmt::format("at the {} of {} of {}", name_of(spot.site), command, name_of(spot.op));
}

std::vector<Stretches::Fault> in_order(std::vector<Stretches::Fault> faults) {
  // Cheap ones first, since a failure may end the run.
  std::ranges::stable_sort(faults, std::greater(), &Stretches::Fault::injections);
  // A wrong clock lasts for its client's life, so no later stretch would be free of it.
  std::ranges::stable_partition(faults, [](const Stretches::Fault& fault) { return !fault.at_birth; });
  return faults;
}

std::vector<int> needed_at_rare_points(const std::vector<Stretches::Fault>& faults) {
  std::vector<int> needed;
  needed.reserve(faults.size());
  for (const auto& fault : faults) {
    const int at_each = fault.opens_races ? fault.injections : 1;
    // A fault on the servers has only one point.
    needed.push_back(fault.on_servers ? 0 : at_each);
  }
  return needed;
}

}  // namespace

Stretches::Stretches(const Settings& settings, std::vector<Fault> faults)
    : settings_(settings),
      time_scale_(settings.rules.time_scale()),
      faults_(in_order(std::move(faults))),
      counts_(faults_.size()),
      rare_(time_scale_, needed_at_rare_points(faults_)),
      target_(settings.min_injections) {}

void Stretches::begin_next(const TrialContext& context) {
  const bool first = std::exchange(context_, &context) == nullptr;
  restart_clock();
  idle_iterations_ = 0;
  if (first) {
    start_ = began_;
    return;
  }
  if (kind_ == Kind::mixed) target_ += settings_.min_injections;
  if (kind_ != Kind::rare_points) current_ = kind_ == Kind::one_fault ? current_ + 1 : 0;
  const bool only_lasting_faults_left = current_ == faults_.size() || faults_[current_].at_birth;
  if (only_lasting_faults_left && !std::exchange(sought_rare_points_, true) && has_time_for_rare_points() &&
      !rare_.all_met()) {
    kind_ = Kind::rare_points;
    return;
  }
  const bool alone = current_ < faults_.size() && !(faults_[current_].at_birth && covered_);
  kind_ = alone ? Kind::one_fault : Kind::mixed;
  skewing_ = skewing_ || needs_new_clients();
}

// Under a given duration each stretch has its share, so that a short run still meets every fault.
bool Stretches::past_share(double share) const {
  return !settings_.open_ended && elapsed() >= scaled(settings_.duration, share);
}

// The later stretches need the rest of a given duration.
bool Stretches::has_time_for_rare_points() const {
  return settings_.open_ended || context_->now() - start_ < settings_.duration * 2 / 3;
}

bool Stretches::at_standstill() const {
  const Duration idle = context_->now() - last_progress_;
  if (kind_ == Kind::rare_points && !rare_.tried_all()) return idle >= 60 * time_scale_;
  return idle >= 40 * time_scale_ || (idle >= 6 * time_scale_ && idle_iterations_ >= 50);
}

// First calls may do what no later one does, such as loading a script.
bool Stretches::learns_points() const {
  return context_ != nullptr && kind_ == Kind::no_fault && elapsed() >= time_scale_;
}

// A service may be slow beside the time scale, and most of its points are in the calls that succeed.
bool Stretches::has_learnt_points() const {
  constexpr int fewest_iterations = 100;
  constexpr Duration longest = std::chrono::seconds(30);
  return elapsed() >= length_without_faults * time_scale_ &&
         (!settings_.rules.of_service || iterations_without_faults_ >= fewest_iterations ||
          elapsed() >= longest);
}

void Stretches::count_iteration() {
  ++iterations_;
  ++idle_iterations_;
  if (learns_points()) ++iterations_without_faults_;
}

bool Stretches::over() {
  if (failed_ && context_->now() - start_ >= settings_.duration) finished_ = true;
  if (finished_) return true;
  if (context_->faults_running > 0) {
    last_busy_ = context_->now();
    if (kind_ == Kind::one_fault) postpone();
  }
  if (kind_ == Kind::no_fault) return has_learnt_points() || past_share(0.1);
  if (kind_ == Kind::one_fault) {
    if (past_share(0.75 / static_cast<double>(faults_.size()))) return true;
    if (needs_new_clients()) return elapsed() >= length_with_new_clients * time_scale_;
    return (!counts_[current_].empty() && owed(current_, target_) == 0) || at_standstill();
  }
  if (kind_ == Kind::rare_points) return rare_.all_met() || at_standstill() || !has_time_for_rare_points();
  covered_ = covered_ || owed(target_) == 0 || at_standstill();
  if (!covered_) return false;
  if (!settings_.open_ended) return elapsed() >= length_mixed_in_a_long_run * time_scale_;
  finished_ = elapsed() >= length_mixed * time_scale_ && context_->now() - start_ >= settings_.duration &&
              iterations_ >= settings_.min_iterations;
  return finished_;
}

void Stretches::postpone() {
  if (context_ != nullptr) last_progress_ = context_->now();
  idle_iterations_ = 0;
}

bool Stretches::nearly_over() const {
  return kind_ == Kind::mixed && elapsed() >= length_mixed * time_scale_ / 2 &&
         iterations_ >= settings_.min_iterations * 2 / 3;
}

bool Stretches::counts(const Spot& spot, const Count& count) {
  return count.visits_without_faults >= 4 || spot.in_every_call();
}

int Stretches::owed(std::size_t fault, int each) const {
  int sum = 0;
  for (const auto& [spot, count] : counts_[fault])
    sum += counts(spot, count) ? std::max(share_of(fault, each) - count.injections, 0) : 0;
  return sum;
}

int Stretches::owed(int each) const {
  int sum = 0;
  for (std::size_t fault = 0; fault < faults_.size(); ++fault) sum += owed(fault, each);
  return sum;
}

// Faults come one by one, and leave some clients at work to meet the damage.
bool Stretches::has_room_for(const Fault& fault) const {
  const Time now = context_->now();
  if (now - last_injection_ < time_scale_ / 8) return false;
  // Servers rest for one time scale after a fault, and ignore another meanwhile.
  if (fault.on_servers) return context_->faults_running == 0 && now - last_busy_ > time_scale_ * 5 / 4;
  return context_->faults_running < std::max(1, settings_.clients / 2);
}

std::optional<int> Stretches::answer(const Question& question, std::uint64_t seed) {
  const auto found = std::ranges::find(faults_, question.topic.name, &Fault::topic);
  if (found == faults_.end()) return std::nullopt;
  const auto index = static_cast<std::size_t>(found - faults_.begin());
  const Fault& fault = *found;
  if (fault.at_birth) {
    // Every other slot, since chance might spare all of a few clients.
    if (!skewing_ || question.label.client % 2 == 0) return 0;
    return 1 + static_cast<int>(mix(seed, static_cast<std::uint64_t>(++skews_)) %
                                static_cast<std::uint64_t>(question.options - 1));
  }
  if (context_ == nullptr || finished_) return 0;

  Count& at_spot = counts_[index][fault.on_servers ? Spot() : question.spot];
  if (learns_points()) at_spot.visits_without_faults = std::min(at_spot.visits_without_faults + 1, 100);
  if (!covered_ && !fault.on_servers) rare_.note_visit(index, question, context_->now());
  if (kind_ == Kind::rare_points) return answer_for_rare_points(index, question, at_spot);
  const bool is_due = kind_ == Kind::mixed || (kind_ == Kind::one_fault && current_ == index);
  if (!is_due) return 0;
  if (at_spot.injections >= share_of(index, target_)) {
    const bool left_to_chance = kind_ == Kind::mixed && context_->now() - last_injection_ >= time_scale_ / 8;
    // Or chance would take the room that the other points need.
    return left_to_chance && (covered_ || context_->faults_running == 0) ? std::nullopt : std::optional(0);
  }
  if (!has_room_for(fault)) return 0;
  if (counts(question.spot, at_spot) || fault.on_servers) postpone();
  return inject(index, question, at_spot, nth_variant(index, question, at_spot.injections));
}

int Stretches::answer_for_rare_points(std::size_t fault, const Question& question, Count& count) {
  const Time now = context_->now();
  // A second fault on that call could keep it from doing its harm. A background task's label never changes.
  const auto hit = last_hit_.find(question.label.client);
  if (hit != last_hit_.end() && hit->second.first == question.label.call &&
      now - hit->second.second < 3 * time_scale_ + settings_.timeout)
    return 0;
  const auto made = faults_[fault].on_servers ? std::nullopt : rare_.lacks(fault, question);
  // It does not wait its turn, because no client may come by again.
  if (made && context_->faults_running <= std::max(1, settings_.clients / 2)) {
    postpone();
    last_hit_[question.label.client] = {question.label.call, now};
    return inject(fault, question, count, nth_variant(fault, question, *made));
  }
  // Or a trigger would lose its turn to faults that are still running.
  if (!has_room_for(faults_[fault])) return 0;
  const auto variant = rare_.take_trigger(fault, question, now);
  return variant ? inject(fault, question, count, *variant) : 0;
}

// The first variants outlast the TTL.
int Stretches::nth_variant(std::size_t fault, const Question& question, int nth) const {
  nth %= settings_.min_injections;
  return faults_[fault].last_variant_is_long && nth == 0 ? question.options - 1
                                                         : std::min(1 + (nth % 2) * 3, question.options - 1);
}

int Stretches::inject(std::size_t fault, const Question& question, Count& count, int variant) {
  ++count.injections;
  last_injection_ = last_busy_ = context_->now();
  const bool is_long = faults_[fault].last_variant_is_long && variant == question.options - 1;
  rare_.note_injection(fault, question, variant, last_injection_, is_long ? settings_.timeout : Duration());
  return variant;
}

double Stretches::share_done() const {
  if (kind_ == Kind::no_fault) return 0;
  auto before = static_cast<double>(kind_ == Kind::mixed ? faults_.size() : current_);
  if (kind_ == Kind::one_fault && !counts_[current_].empty()) {
    const double most = static_cast<double>(counts_[current_].size()) * share_of(current_, target_);
    before += 1 - (owed(current_, target_) / most);
  }
  return (1 + before) / static_cast<double>(faults_.size() + 2);
}

std::optional<std::string> Stretches::shortfall(Duration elapsed) const {
  const int missing = owed(settings_.min_injections);
  const bool unskewed = !skewing_ && std::ranges::any_of(faults_, &Fault::at_birth);
  if (covered_ || (missing == 0 && !unskewed)) return std::nullopt;
  if (failed_) return "the run ended once it had failed; give it a `duration` to try the remaining faults";
  int made = 0;
  for (const Counts& spots : counts_) {
    for (const auto& [spot, count] : spots)
      made += counts(spot, count) ? std::min(count.injections, settings_.min_injections) : 0;
  }
  // A fault on a holder takes about one time scale. Points that this run never reached are missing from the
  // count.
  const auto stretches = static_cast<int>(faults_.size()) + 2;
  const Duration needed = std::max(2 * elapsed, ((made + missing) + (6 * stretches)) * time_scale_);
  return fmt::format(
      "the run was too short for each fault to meet each point of each call {}: it made {} of {} in {}, and "
      "needs a duration of about {}, or a shorter TTL or window",
      counted(settings_.min_injections, "time"), made, counted(made + missing, "injection"),
      show_duration(std::chrono::round<std::chrono::milliseconds>(elapsed)),
      show_duration(std::chrono::ceil<std::chrono::seconds>(needed)));
}

std::optional<std::string> Stretches::points_missed() const {
  constexpr std::size_t most_shown = 3;
  std::vector<std::string> missed;
  for (std::size_t fault = 0; covered_ && fault < faults_.size(); ++fault) {
    for (const auto& [spot, count] : counts_[fault]) {
      if (counts(spot, count) && count.injections < share_of(fault, settings_.min_injections))
        add_once(missed, faults_[fault].topic + " " + spot_text(spot));
    }
  }
  for (std::size_t fault = 0; covered_ && fault < faults_.size(); ++fault) {
    for (const auto& [spot, command] : rare_.missed_by(fault)) {
      if (!spot.in_every_call()) add_once(missed, faults_[fault].topic + " " + spot_text(spot, command));
    }
  }
  if (missed.empty()) return std::nullopt;
  if (const std::size_t more = missed.size() - std::min(missed.size(), most_shown); more > 0) {
    missed.resize(most_shown);
    missed.push_back(fmt::format("{} more", more));
  }
  return listed(missed) + ": no call came by in time";
}

}  // namespace lockstep::inline workload
