#include "load/paced_chooser.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "faults/injector.hpp"
#include "trial/decisions.hpp"

namespace lockstep::load {
namespace {

constexpr int second_request = 2;

// Long enough that most clients are at work at any time, and that some stretches see no fault at all.
Duration gap_between_injections(const Plan& plan) {
  const double crowding = std::max(1.0, static_cast<double>(plan.faults.size()) / 5);
  return scaled(plan.settings.rules.time_scale(), 56 * crowding / std::clamp(plan.settings.clients, 4, 64));
}

int injections_at_each_point(const Plan& plan, const FaultKind& kind) {
  const int usual = plan.settings.min_injections;
  if (!plan.traits.is_service || !plan.is_open("min_injections") || kind.on_servers) return usual;
  // These have one point, and most of them meet an order that is refused, or lose their race.
  if (contains(kind.sites, Site::http)) return 8 * usual;
  // A service has many points, and these hold it up for as long as a timeout or a start.
  return kind.effects.costs_time || kind.effects.crashes_client || kind.effects.cancels_call ? 1 : usual;
}

}  // namespace

std::unique_ptr<Stretches> stretches_of(const Plan& plan) {
  std::vector<Stretches::Fault> faults;
  for (std::size_t index = 0; index < plan.faults.size() && plan.settings.min_injections > 0; ++index) {
    const FaultSpec& spec = plan.faults[index];
    const FaultKind& kind = *spec.kind;
    const bool at_birth = contains(kind.sites, Site::birth);
    if (spec.nth || spec.chance || (at_birth && spec.client)) continue;
    faults.push_back({topic_name(plan.faults, index), at_birth, kind.on_servers, kind.last_variant_is_long,
                      injections_at_each_point(plan, kind), kind.effects.freezes_client});
  }
  return faults.empty() ? nullptr : std::make_unique<Stretches>(plan.settings, std::move(faults));
}

PacedChooser::PacedChooser(const Plan& plan, const World& world, Stretches* stretches)
    : world_(world),
      stretches_(stretches),
      open_ended_(stretches != nullptr && plan.settings.open_ended),
      seed_(mix(0, plan.seed)),
      time_scale_(plan.settings.rules.time_scale()),
      lead_in_(plan.settings.duration / 20),
      last_crash_(plan.settings.duration * 2 / 3),
      first_gap_(std::min(gap_between_injections(plan), plan.settings.duration / 3)),
      gap_(gap_between_injections(plan)),
      min_injections_(plan.settings.min_injections),
      min_iterations_(plan.settings.min_iterations) {}

double PacedChooser::share_done() const {
  return iterations_ >= min_iterations_
             ? 1
             : static_cast<double>(iterations_) / static_cast<double>(min_iterations_);
}

int PacedChooser::choose(const Question& question) {
  if (question.topic.nature == Nature::fault) {
    if (const auto answer = stretches_ == nullptr ? std::nullopt : stretches_->answer(question, seed_))
      return *answer;
    if (question.fixed) return answer_fixed(question);
    if (!due(question)) return 0;
    if (stretches_ != nullptr) stretches_->note_injection();
    return harsh_variant(question);
  }
  double chance = question.chance;
  if (question.topic.id == topics::think.id) {
    // Busy and leisurely stretches alternate.
    constexpr std::array factors = {0.1, 0.5, 1.0};
    chance *= factors.at(static_cast<std::size_t>(world_.now() / (2 * time_scale_)) % factors.size());
  }
  return answer_by_chance(seed_, question, chance);
}

int PacedChooser::answer_fixed(const Question& question) {
  const int answer = answer_by_chance(seed_, question, question.chance);
  if (question.chance >= 1 || question.spot.site == Site::birth) return answer;
  auto found = by_chance_.find(question.topic.name);
  if (found == by_chance_.end()) found = by_chance_.emplace(question.topic.name, ByChance()).first;
  if (question.spot.in_every_call()) found->second.spots.insert(question.spot);
  found->second.injections += answer == 0 ? 0 : 1;
  return answer;
}

// A chance cannot be steered to a point, so only the total counts.
std::optional<std::string> PacedChooser::shortfall(Duration elapsed) const {
  for (const auto& [fault, met] : by_chance_) {
    const std::int64_t needed = min_injections_ * std::ssize(met.spots);
    // One that was never injected has a reason of its own.
    if (met.injections == 0 || met.injections >= needed) continue;
    const Duration longer =
        scaled(elapsed, 2 * static_cast<double>(needed) / static_cast<double>(met.injections));
    return fmt::format(
        "the run was too short for the chance of {}: it made {} for {}, and needs a duration of about {}",
        fault, counted(met.injections, "injection"), counted(std::ssize(met.spots), "point"),
        show_duration(std::chrono::ceil<std::chrono::seconds>(longer)));
  }
  return std::nullopt;
}

// Each fault has a timer for each spot, and the next client to come by once it is due gets the fault. So the
// second command of a rare release is not crowded out by the acquire that everybody sends.
bool PacedChooser::due(const Question& question) {
  const Time now = world_.now();
  const bool near_end =
      open_ended_ ? stretches_->nearly_over() : now > last_crash_ && iterations_ >= min_iterations_ * 2 / 3;
  // Survivors must carry any damage into the recovery phase, and a crash would clear their memory.
  if (near_end && question.topic.name.starts_with("client-crash")) return false;
  const auto share_of = [&](Duration gap, double least) {
    // Most races lie between a call's first command, which looks, and its second, which acts.
    const double speed_up = question.label.point == second_request ? 10 : 1;
    return scaled(gap, (least + unit_fraction(hash_question(~seed_, question))) / speed_up);
  };
  const auto [next, is_new] = next_injection_.try_emplace({question.topic.id, question.spot});
  if (is_new) next->second = lead_in_ + share_of(first_gap_, 0);
  if (now < next->second) return false;
  next->second = now + share_of(gap_, 0.5);
  return true;
}

// Real time allows few injections, so most should be of a fault's first variants, which outlast the TTL.
int PacedChooser::harsh_variant(const Question& question) const {
  return std::min({answer_by_chance(seed_, question, 1), answer_by_chance(mix(seed_, 1), question, 1),
                   answer_by_chance(mix(seed_, 2), question, 1)});
}

}  // namespace lockstep::load
