#include "faults/injector.hpp"

#include <span>

#include <fnmatch.h>

#include "faults/declared_servers.hpp"
#include "faults/injection.hpp"
#include "redis/protocol/commands.hpp"
#include "runtime/core/fleet.hpp"

namespace lockstep::inline faults {
namespace {

bool is_command(const redis::Command& command, const std::string& wanted) {
  const std::string name = redis::command_name(command);
  const auto is_eval = [](const std::string& word) { return word == "EVAL" || word == "EVALSHA"; };
  return name == wanted || (is_eval(name) && is_eval(wanted));
}

bool has_argument(const redis::Command& command, const std::string& glob) {
  return std::any_of(command.begin() + 1, command.end(),
                     [&](const std::string& word) { return fnmatch(glob.c_str(), word.c_str(), 0) == 0; });
}

bool selects_commands(const FaultSpec& spec) { return spec.command || (spec.key && !spec.kind->picks_key); }

bool matches(const FaultSpec& spec, const Point& point) {
  if (!contains(spec.kind->sites, point.site) || (spec.at && spec.at != point.site)) return false;
  if (spec.kind->foreground_only && point.background) return false;
  if (spec.kind->needs_idempotence && !point.idempotent) return false;
  if (is_declared_server(point.node) && hits_only_redis(*spec.kind)) return false;
  if (spec.client && spec.client != point.label.client) return false;
  if (!selects_commands(spec)) return true;
  // The nth match counts commands, not their two points.
  if (point.command == nullptr || (spec.nth && !spec.at && point.site != Site::request)) return false;
  return (!spec.command || is_command(*point.command, *spec.command)) &&
         (!spec.key || spec.kind->picks_key || has_argument(*point.command, *spec.key));
}

// Most commands open a call that is then refused. The rarer points, inside a hold or between the commands of
// one call, are where a fault does harm.
double usual_chance(const FaultSpec& spec, const Point& point) {
  constexpr double anywhere = 0.01;
  constexpr double midway = 0.04;
  constexpr double selected = 0.15;
  constexpr double half = 0.5;
  if (point.site == Site::birth) return half;
  if (point.site == Site::http) return midway;
  if (spec.kind->effects.spares_calls && point.call->op->overstay_chance > 0)
    return point.call->op->overstay_chance;
  // Or a library that waits would meet a fault in every call. The poll that wins is as good a point as any.
  if (point.polls && (point.site == Site::request || point.declined)) return anywhere / 4;
  if (selects_commands(spec) || spec.kind->sites.size() == 1) return selected;
  return point.site == Site::section || point.label.point >= 2 || point.background ? midway : anywhere;
}

// Among independent nodes a call repeats each command on every one, and a service's call has many commands,
// at each of which a fault hits its whole instance. Few calls would get through unharmed.
double dilution(TrialContext& context, const Point& point) {
  if (point.command == nullptr) return 1;
  const double of_service = point.label.point >= 2 || point.background ? 8 : 2;
  const Fleet& fleet = context.world.fleet();
  return (fleet.topology == redis::Topology::independent ? fleet.size() : 1) *
         (context.rules.of_service ? of_service : 1);
}

Task<> inject(Injection injection) {
  TrialContext& context = injection.context;
  const FaultKind& kind = *injection.spec.kind;
  int& running =
      injection.spec.nth || injection.spec.chance ? context.fixed_faults_running : context.faults_running;
  ++running;
  co_await kind.inject(std::move(injection));
  --running;
}

}  // namespace

std::string topic_name(const std::vector<FaultSpec>& specs, std::size_t index) {
  const FaultKind* kind = specs.at(index).kind;
  const auto earlier = std::ranges::count(std::span(specs).first(index), kind, &FaultSpec::kind);
  return std::string(kind->name) + (earlier == 0 ? "" : "#" + std::to_string(earlier + 1));
}

Injector::Injector(const std::vector<FaultSpec>& specs) {
  for (std::size_t index = 0; index < specs.size(); ++index)
    armed_.emplace_back(specs[index], topic_name(specs, index));
}

void Injector::reach(TrialContext& context, const Point& point) {
  std::string_view command;
  if (point.command != nullptr && !point.command->empty()) command = point.command->front();
  for (Armed& armed : armed_) {
    const FaultSpec& spec = armed.spec;
    if (point.actor.dead) return;
    if (!matches(spec, point) || (spec.nth && ++armed.matches != *spec.nth)) continue;
    const bool certain = spec.nth || (spec.client && point.site == Site::birth);
    const double usual = certain ? 1 : usual_chance(spec, point) / dilution(context, point);
    const int answer = context.chooser.choose({.label = point.label,
                                               .topic = armed.topic,
                                               .options = 1 + (spec.duration ? 1 : spec.kind->variants),
                                               .chance = spec.chance.value_or(usual),
                                               .fixed = certain || spec.chance || point.site == Site::birth,
                                               .spot = spot_of(point),
                                               .command = command});
    if (answer == 0) continue;
    context.spawn(
        inject(Injection(context, spec, point, FaultId{++injections_}, answer - 1, armed.injected)));
  }
}

std::vector<std::int64_t> Injector::injected() const {
  std::vector<std::int64_t> counts;
  counts.reserve(armed_.size());
  for (const Armed& armed : armed_) counts.push_back(armed.injected);
  return counts;
}

}  // namespace lockstep::inline faults
