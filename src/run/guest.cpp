#include "run/guest.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "redis/guest.hpp"
#include "redis/host.hpp"
#include "redis/permissions.hpp"
#include "run/capacity.hpp"
#include "world/world.hpp"

namespace lockstep {
namespace {

// What the harness itself sends for a fault.
struct FaultNeed {
  std::string_view fault;
  const char* name;
  const char* second = "";
};
constexpr std::array fault_needs = {
    FaultNeed{"ttl-expiry", "EVAL"},
    FaultNeed{"ttl-expiry", "PTTL"},
    FaultNeed{"ttl-expiry", "PEXPIREAT"},
    FaultNeed{"script-flush", "SCRIPT", "FLUSH"},
    FaultNeed{"server-pause", "CLIENT", "PAUSE"},
    FaultNeed{"busy-script", "EVAL"},
};

std::vector<redis::Need> needs_of(const Assignment& assignment, const RecipeTraits& traits) {
  const Plan& plan = assignment.plan;
  std::vector<redis::Need> needs = redis::needs_in(assignment.files.text, plan.recipe);
  for (const auto& [name, text] : assignment.files.scripts)
    std::ranges::move(redis::needs_in(text, plan.recipe), std::back_inserter(needs));
  if (std::ranges::find(needs, "FUNCTION", &redis::Need::name) != needs.end()) {
    for (const char* second : {"LIST", "DELETE"}) needs.push_back({"FUNCTION", second, "the clean-up"});
  }
  for (const FaultSpec& spec : plan.faults) {
    for (const auto& [fault, name, second] : fault_needs) {
      if (fault == spec.kind->name) needs.push_back({name, second, fmt::format("the fault {}", fault)});
    }
  }
  if (plan.settings.rules.workload != Workload::stock) return needs;
  const auto for_stock = [&](const char* name) { needs.push_back({name, "", "the stock workload"}); };
  if (!traits.has(Op::fill)) for_stock("SET");
  if (!traits.has(Op::read)) for_stock("GET");
  if (traits.has(Op::setup)) std::ranges::for_each(std::array{"PTTL", "DUMP", "RESTORE"}, for_stock);
  return needs;
}

// Nothing is written where it could not be removed, so these two are really sent.
void check_clean_up(redis::Socket& socket, const redis::Endpoint& node, const std::string& prefix) {
  const std::string key = prefix + "probe";
  for (const redis::Command& command :
       {redis::Command{"UNLINK", key}, {"SCAN", "0", "MATCH", redis::glob_escaped(key), "COUNT", "1"}}) {
    const redis::Reply reply = socket.call(command);
    if (!reply.is_error()) continue;
    const std::string cause = redis::hindrance(reply).value_or("it answered " + show(reply));
    if (reply.text.starts_with("READONLY")) redis::cannot_use(node, cause);
    redis::cannot_use(node, fmt::format("lockstep removes its keys with {}, but {}", command.front(), cause));
  }
}

// Why the fault must not strike there, if it must not.
std::optional<std::string_view> ban_on(const FaultKind& kind, const Visit& visit) {
  if (kind.needs_own_server) return "needs a server that lockstep has started, so it cannot run with --redis";
  if (!kind.felt_by_others || visit.allow_server_faults) return std::nullopt;
  return "would be felt by the server's other users; if they can bear it, pass --allow-server-faults";
}

// A scenario that is written for a cluster has placed its own hash tags.
redis::Stem stem_of(const Plan& plan) {
  return {.text = plan.settings.prefix,
          .one_slot = plan.settings.layout.topology != redis::Topology::cluster,
          .wrapped = plan.adapter.has_value()};
}

// The name, which may start with the old prefix, under the new one.
std::string moved(std::string_view name, std::string_view old_prefix, const std::string& prefix) {
  if (name.starts_with(old_prefix)) name.remove_prefix(old_prefix.size());
  return prefix + std::string(name);
}

}  // namespace

void refuse_sim(const Scenario& scenario) {
  if (scenario.mode() != Mode::sim) return;
  throw InputError(
      fmt::format("{}: --redis cannot be used in sim, which sets the server's clock and empties it between "
                  "trials; pass --mode live, or leave --redis out",
                  scenario.name()));
}

void fit_for_visit(Assignment& assignment, const Visit& visit) {
  Plan& plan = assignment.plan;
  const redis::Topology topology = plan.settings.layout.topology;
  if (topology != redis::Topology::single && topology != redis::Topology::cluster) {
    throw InputError(
        fmt::format("{}: the topology \"{}\" needs servers that lockstep has started, so it cannot "
                    "run with --redis",
                    plan.scenario, name_of(topology)));
  }
  const std::size_t left_out = std::erase_if(plan.faults, [&](const FaultSpec& spec) {
    const auto ban = ban_on(*spec.kind, visit);
    if (!ban) return false;
    if (spec.by_name)
      throw InputError(fmt::format("{}: the fault {} {}", plan.scenario, spec.kind->name, *ban));
    std::string notice = fmt::format("{} was left out: it {}", spec.kind->name, *ban);
    if (!contains(plan.notes, notice)) plan.notes.push_back(std::move(notice));
    return true;
  });
  // What a scenario expects may rest on a fault that is gone.
  if (left_out > 0 && plan.expected && !plan.expected->empty()) {
    throw InputError(
        fmt::format("{}: [expect] wants {} to break, but {}", plan.scenario, plan.recipe, plan.notes.back()));
  }
}

void check_welcome(Assignment& assignment, const RecipeTraits& traits) {
  const redis::Endpoint& host = assignment.host.value();
  const Settings& settings = assignment.plan.settings;
  redis::Socket seed(host);
  const bool cluster = redis::identify(seed, host).cluster;
  if (settings.layout.topology == redis::Topology::cluster && !cluster) {
    throw InputError(fmt::format("{}: the topology is \"cluster\", but the server at {} is not part of one",
                                 assignment.plan.scenario, show(host)));
  }
  const std::string prefix = redis::unique_prefix(stem_of(assignment.plan), cluster);
  const redis::Endpoint node =
      cluster ? redis::cluster_members(seed, host, prefix + "probe").nodes.front() : host;
  redis::Socket socket(node);
  check_clean_up(socket, node, prefix);
  const redis::CommandGuard guard(redis::command_table(socket, node), prefix);
  redis::check_needs(socket, node, guard, needs_of(assignment, traits));

  const std::int64_t needed = connections_per_node(assignment.plan);
  if (const auto room = redis::occupancy(socket); room && room->connections + needed > room->maxclients) {
    redis::cannot_use(node,
                      fmt::format("{} clients need a maxclients of at least {} there, and it is {}; raise "
                                  "it, or use fewer clients",
                                  settings.clients, room->connections + needed, room->maxclients));
  }
  const Duration round_trip = redis::read_clock(socket, node).round_trip;
  constexpr int trips_per_span = 20;
  if (round_trip * trips_per_span > settings.rules.span()) {
    assignment.notices.push_back(fmt::format(
        "a round trip to the server takes {}, which is long beside a TTL or window of {}; a longer "
        "one would test more",
        show_duration(round_trip), show_duration(settings.rules.span())));
  }
}

std::unique_ptr<redis::Deployment> deploy_as_guest(const redis::Endpoint& host, Plan& plan) {
  constexpr std::string_view placeholder = "{prefix}";
  auto deployment = redis::deploy_as_guest(host, stem_of(plan), plan.recipe);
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
  } catch (const EnvironmentError& error) {
    // The run is over, and its verdict is worth more than this reading.
    return fmt::format("the server's clock could not be read again after the run: {}", error.what());
  }
}

}  // namespace lockstep
