
#include "redis/external/external_server.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "load/live_trial.hpp"
#include "os/interrupt.hpp"
#include "redis/external/command_guard.hpp"
#include "workload/workload.hpp"

namespace lockstep::load {
namespace {

// A command that the harness itself will send.
struct Need {
  std::string sender;
  redis::Command command;
};

// `key` is under the run's prefix.
std::vector<Need> needs_of(const Plan& plan, const RecipeTraits& traits, const std::string& key) {
  const std::vector<Need> of_faults = {
      {"ttl-expiry", {"EVAL", "", "0"}},          {"ttl-expiry", {"PTTL", key}},
      {"ttl-expiry", {"PEXPIREAT", key, "1"}},    {"script-flush", {"SCRIPT", "FLUSH"}},
      {"server-pause", {"CLIENT", "PAUSE", "1"}}, {"busy-script", {"EVAL", "", "0"}},
  };
  // A server that is out of memory lets no write join a transaction.
  std::vector<Need> needs = {{"the run", {"UNLINK", key}}};
  for (const auto& [fault, command] : of_faults) {
    if (plan.has_fault(fault)) needs.push_back({"the fault " + fault, command});
  }
  if (plan.workload().restock_advice.empty() || !traits.has(Op::setup)) return needs;
  for (const redis::Command& command :
       {redis::Command{"PTTL", key}, {"DUMP", key}, {"RESTORE", key, "0", ""}})
    needs.push_back({fmt::format("the {} workload", plan.workload().name()), command});
  return needs;
}

// Why the fault must not be injected there, if it must not.
std::optional<std::string_view> ban_on(const FaultKind& kind, const ExternalOptions& external) {
  if (kind.needs_own_server) return "needs a server that lockstep has started, so it cannot run with --redis";
  if (!kind.felt_by_others || external.allow_server_faults) return std::nullopt;
  return "would be felt by the server's other users; if they can bear it, pass --allow-server-faults";
}

// A scenario that is written for a cluster has placed its own hash tags.
redis::PrefixStart stem_of(const Plan& plan) {
  return {.text = plan.settings.prefix,
          .one_slot = plan.settings.layout.topology != redis::Topology::cluster};
}

// The name, which may start with the old prefix, under the new one.
std::string moved(std::string_view name, std::string_view old_prefix, const std::string& prefix) {
  if (name.starts_with(old_prefix)) name.remove_prefix(old_prefix.size());
  return prefix + std::string(name);
}

}  // namespace

void fit_for_external(RunSpec& run_spec, const ExternalOptions& external) {
  Plan& plan = run_spec.plan;
  const redis::Topology topology = plan.settings.layout.topology;
  if (topology != redis::Topology::single && topology != redis::Topology::cluster) {
    throw InputError(
        fmt::format("{}: the topology \"{}\" needs servers that lockstep has started, so it cannot "
                    "run with --redis",
                    plan.scenario, name_of(topology)));
  }
  const std::size_t left_out = std::erase_if(plan.faults, [&](const FaultSpec& spec) {
    const auto ban = ban_on(*spec.kind, external);
    if (!ban) return false;
    if (spec.by_name)
      throw InputError(fmt::format("{}: the fault {} {}", plan.scenario, spec.kind->name, *ban));
    add_once(plan.not_tested, fmt::format("{}: it {}", spec.kind->name, *ban));
    return true;
  });
  // What a scenario expects may rest on a fault that is gone.
  if (left_out > 0 && plan.expected && !plan.expected->empty()) {
    throw InputError(fmt::format("{}: [expect] wants {} to break, but must leave out {}", plan.scenario,
                                 plan.recipe, plan.not_tested.back()));
  }
}

void check_permitted(RunSpec& run_spec, const RecipeTraits& traits) {
  const redis::Access& access = run_spec.external.value();
  Plan& plan = run_spec.plan;
  const Settings& settings = plan.settings;
  const redis::Admission admission = redis::admit(access, stem_of(plan));
  if (settings.layout.topology == redis::Topology::cluster && !admission.identity.cluster) {
    throw InputError(fmt::format("{}: the topology is \"cluster\", but the server at {} is not part of one",
                                 plan.scenario, show(access.host)));
  }
  const redis::Endpoint& node = admission.members.nodes.front();
  redis::Socket socket(node);
  for (const auto& [sender, command] : needs_of(plan, traits, admission.prefix + "probe"))
    redis::check_allowed(socket, node, command, sender);

  const std::int64_t needed = connections_per_node(plan);
  if (const auto room = redis::occupancy(socket); room && room->connections + needed > room->maxclients) {
    redis::cannot_use(node,
                      fmt::format("{} clients need a maxclients of at least {} there, and it is {}; raise "
                                  "it, or use fewer clients",
                                  settings.clients, room->connections + needed, room->maxclients));
  }
  const Duration round_trip = redis::read_clock(socket, node).round_trip;
  // Less is within the slack of every check.
  if (round_trip > std::chrono::microseconds(500)) plan.settings.rules.round_trip = round_trip;
  constexpr int fewest_trips_per_ttl = 20;
  if (round_trip * fewest_trips_per_ttl > settings.rules.time_scale()) {
    run_spec.notices.push_back(fmt::format(
        "a round trip to the server takes {}, which is long beside a TTL or window of {}; a longer "
        "one would test more",
        show_duration(round_trip), show_duration(settings.rules.time_scale())));
  }
}

std::unique_ptr<redis::Deployment> deploy_external(const redis::Access& access, Plan& plan) {
  constexpr std::string_view placeholder = "{prefix}";
  auto deployment = redis::deploy_external(access, stem_of(plan), plan.recipe);
  const std::string prefix = deployment->key_prefix();
  const std::string stem = std::exchange(plan.settings.prefix, prefix);
  const bool stemmed = plan.key_template.starts_with(placeholder);
  for (std::string& key : plan.settings.rules.keys) key = moved(key, stemmed ? stem : "", prefix);
  plan.key_template = moved(plan.key_template, placeholder, std::string(placeholder));
  for (FaultSpec& spec : plan.faults) {
    if (spec.key && !spec.key->starts_with('*'))
      spec.key = moved(*spec.key, stem, redis::glob_escaped(prefix));
  }
  plan.settings.layout = {deployment->topology(), static_cast<int>(deployment->nodes().size())};
  return deployment;
}

std::optional<std::string> note_on_clock(World& world) {
  constexpr Duration allowed_by_checks = std::chrono::milliseconds(2);
  const redis::Endpoint& node = world.deployment()->nodes().front();
  try {
    stop_if_overdue();
    redis::Socket socket(node);
    const redis::ClockReading reading = redis::read_clock(socket, node);
    const Time before = world.now();
    const Duration theirs = std::chrono::system_clock::now().time_since_epoch() + reading.offset;
    const Duration doubt = reading.round_trip + (world.now() - before);
    const Duration drift = theirs - (std::chrono::milliseconds(world.epoch_ms()) + before);
    if (std::chrono::abs(drift) <= allowed_by_checks + doubt) return std::nullopt;
    return fmt::format("the server's clock {} {} during the run, so TTLs and windows may have ended {}",
                       drift > Duration::zero() ? "gained" : "lost", show_duration(std::chrono::abs(drift)),
                       drift > Duration::zero() ? "early" : "late");
  } catch (const Interrupted&) {
    // The note is not worth a wait after an interrupt, nor the loss of the report.
    return std::nullopt;
  } catch (const EnvironmentError& error) {
    // The run is over, and its verdict is worth more than this reading.
    return fmt::format("the server's clock could not be read again after the run: {}", error.what());
  }
}

}  // namespace lockstep::load
