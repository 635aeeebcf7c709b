#include "load/sweep.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "redis/protocol/commands.hpp"
#include "workload/workload.hpp"

namespace lockstep::load {
namespace {

using namespace std::chrono_literals;

// Later commands of a call are mostly the retries of one that waits.
constexpr int last_ordinal_alone = 24;
constexpr int last_ordinal_among_rivals = 4;
constexpr int iterations_to_learn = 8;
constexpr std::size_t most_missed_shown = 5;
// Long enough for a process to restart, or a topology to heal.
constexpr Duration longest_recovery = 60s;

}  // namespace

void Sweep::reach(TrialContext& context, const Point& point) {
  if (!std::exchange(begun_, true)) context.spawn(drive(&context));
  call_ = point.call == nullptr ? std::nullopt : std::optional(point.call->id);
  place_ = {.site = point.site, .op = point.call == nullptr ? Op::setup : point.call->op};
  if (point.command != nullptr) {
    const std::string name = redis::command_name(*point.command);
    place_.command = name == "EVALSHA" ? "EVAL" : name;
    place_.ordinal = point.background ? 0 : 1 + (point.label.point / 2);
  }
  if (point.site != Site::between_calls || !holding_) return;
  if (point.label.client == solo_slot_) {
    ++solo_iterations_;
    return;
  }
  point.passage->close();
  held_.emplace_back(point.label.client, point.passage);
}

void Sweep::observe(const Event& event) {
  if (const auto* start = event.as<FaultStart>()) {
    if (!start->effects.skews_clock) open_faults_.insert(start->id);
  } else if (const auto* end = event.as<FaultEnd>()) {
    open_faults_.erase(end->id);
  } else if (const auto* done = event.as<Complete>(); done != nullptr && done->call.id == faulted_call_) {
    faulted_call_refused_ = done->outcome == Outcome::fail;
  }
}

int Sweep::choose(const Question& question) {
  if (question.topic.id == topics::think.id && holding_) return 0;
  if (question.topic.nature != Nature::fault || question.fixed) return others_.choose(question);
  const auto is_here = [&](const Target& target) {
    return target.place == place_ && target.fault == question.topic.name;
  };
  if (phase_ == Phase::learning &&
      place_.ordinal <= (holding_ ? last_ordinal_alone : last_ordinal_among_rivals) &&
      std::ranges::none_of(targets_, is_here)) {
    targets_.push_back({place_, std::string(question.topic.name), !holding_});
  }
  if (phase_ != Phase::armed || !is_here(targets_.at(next_))) return 0;
  phase_ = Phase::idle;
  faulted_call_ = call_;
  let_all_go();
  // The first variant of a fault outlasts the TTL.
  return 1;
}

Task<> Sweep::drive(TrialContext* context) {
  co_await learn(context);
  // A call that meets too little of a supply that runs out takes another path than the one that was learnt.
  const int attempts = plan_.workload().restock_advice.empty() ? 1 : 3;
  for (; next_ < targets_.size(); ++next_) {
    bool injected = false;
    for (int attempt = 0; attempt < attempts && (attempt == 0 || faulted_call_refused_); ++attempt) {
      const bool reached = co_await inject_next(context);
      injected = injected || reached;
    }
    if (context->recovering()) break;
    if (!injected) missed_.push_back(describe(targets_.at(next_)));
  }
  if (context->recovering()) context->record(Process::harness, Doubt{"the sweep was cut short"});
  let_all_go();
  context->begin_recovery();
}

Task<> Sweep::learn(TrialContext* context) {
  const Duration scale = plan_.settings.rules.time_scale();
  // First calls load scripts and open connections.
  co_await context->sleep_until_recovery(2 * scale);
  co_await hold_all(context);
  phase_ = Phase::learning;
  let_one_go();
  const std::function<bool()> practised = [this] { return solo_iterations_ >= iterations_to_learn; };
  co_await await(context, 2 * iterations_to_learn * scale, practised);
  let_all_go();
  co_await context->sleep_until_recovery(4 * scale);
  phase_ = Phase::idle;
}

Task<bool> Sweep::inject_next(TrialContext* context) {
  const Duration scale = plan_.settings.rules.time_scale();
  const std::function<bool()> injected = [this] { return phase_ == Phase::idle; };
  faulted_call_refused_ = false;
  if (!targets_.at(next_).needs_rivals) co_await hold_all(context);
  phase_ = Phase::armed;
  if (holding_) {
    let_one_go();
    co_await await(context, 4 * scale, injected);
    let_all_go();
  }
  co_await await(context, 6 * scale, injected);
  if (std::exchange(phase_, Phase::idle) == Phase::armed) co_return false;

  // The rivals get a TTL or window in which to meet the damage.
  const std::function<bool()> healed = [this] { return open_faults_.empty(); };
  co_await context->sleep_until_recovery(scale);
  co_await await(context, longest_recovery + context->longest_fault, healed);
  co_await context->sleep_until_recovery(scale);
  co_return true;
}

Task<> Sweep::hold_all(TrialContext* context) {
  const Settings& settings = plan_.settings;
  holding_ = true;
  solo_slot_ = 0;
  const std::function<bool()> all_held = [this] { return std::ssize(held_) >= plan_.settings.clients; };
  co_await await(context, (4 * settings.rules.time_scale()) + settings.rules.wait + (4 * settings.timeout),
                 all_held);
  // A supply that comes back with time must be whole again.
  if (settings.rules.schema->time_scale != nullptr)
    co_await context->sleep_until_recovery(settings.rules.time_scale());
}

Task<> Sweep::await(TrialContext* context, Duration longest, std::function<bool()> condition) {
  const Time deadline = context->now() + longest;
  while (!condition() && !context->recovering() && context->now() < deadline) co_await context->sleep(2ms);
}

void Sweep::let_one_go() {
  solo_iterations_ = 0;
  if (held_.empty()) return;
  solo_slot_ = held_.front().first;
  held_.front().second->open();
  held_.erase(held_.begin());
}

void Sweep::let_all_go() {
  holding_ = false;
  for (const auto& [slot, passage] : std::exchange(held_, {})) passage->open();
}

double Sweep::share_done() const {
  return targets_.empty() ? 0 : static_cast<double>(next_) / static_cast<double>(targets_.size());
}

std::string Sweep::describe(const Target& target) {
  const Place& place = target.place;
  if (place.command.empty()) return fmt::format("{} at {}", target.fault, name_of(place.site));
  return fmt::format("{} at the {} of {} in {}", target.fault, name_of(place.site), place.command,
                     place.ordinal == 0 ? "the background" : name_of(place.op));
}

std::string Sweep::summary() const {
  std::vector<Place> places;
  for (const Target& target : targets_) add_once(places, target.place);
  std::string text =
      fmt::format("the sweep learnt {}, and made {} of {}", counted(std::ssize(places), "point"),
                  next_ - missed_.size(), counted(std::ssize(targets_), "injection"));
  if (missed_.empty()) return text;
  std::vector<std::string> shown = missed_;
  shown.resize(std::min(shown.size(), most_missed_shown));
  if (shown.size() < missed_.size()) shown.push_back(fmt::format("{} more", missed_.size() - shown.size()));
  return text + "; no call came by again for " + listed(shown);
}

}  // namespace lockstep::load
