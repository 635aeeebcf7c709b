#include "faults/outage.hpp"
#include "redis/managed/deployment.hpp"

namespace lockstep::inline faults {
namespace {

// It writes nothing, so it can be killed; and it counts, since TIME may stand still in a script.
constexpr const char* spin = "for _ = 1, tonumber(ARGV[1]) do end";
constexpr std::int64_t trial_rounds = 1'000'000;
// On our own server the script is killed, and its bound is only a safeguard.
constexpr double spare_rounds = 100;

// A slow network or machine only makes the script shorter.
Task<double> rounds_per_ns(Outage* outage, int node) {
  const Time before = outage->context.now();
  co_await outage->demand(node, "EVAL", spin, "0", std::to_string(trial_rounds));
  co_return static_cast<double>(trial_rounds) / static_cast<double>((outage->context.now() - before).count());
}

Task<> block_server(Outage* outage) {
  World& world = outage->context.world;
  const int node = outage->victims.front();
  const Duration length = outage->injection.length();
  // Somebody else's server keeps its limit, and says BUSY only after that: by default 5 s.
  const bool ours = world.deployment()->server(node) != nullptr;
  outage->begin(outage->fleet.name(node) + " for " + show_duration(length));
  outage->silence(node);
  const double speed = co_await rounds_per_ns(outage, node);
  redis::Reply limit;
  if (ours) {
    limit = co_await outage->demand(node, "CONFIG", "GET", "lua-time-limit");
    const std::string ms = std::to_string(std::max<std::int64_t>(whole_ms(length / 4), 1));
    co_await outage->demand(node, "CONFIG", "SET", "lua-time-limit", ms);
  }

  Signal changed;
  const double rounds = speed * static_cast<double>(length.count()) * (ours ? spare_rounds : 1);
  const redis::Command script = words("EVAL", spin, "0", std::to_string(static_cast<std::int64_t>(rounds)));
  const std::unique_ptr<ServerConnection> connection =
      world.connect(changed, node, ServerConnection::User::recipe);
  connection->send(script);
  co_await outage->last(length);
  Poll poll(outage->fleet, node, "end a script on SCRIPT KILL");
  while (connection->listening() && !connection->broken) {
    // On a shared server it might hit another's script, so ours is left to run out.
    if (ours) co_await world.control(words("SCRIPT", "KILL"), node);
    if (ours) co_await poll.nap();
    if (!ours) co_await outage->context.wait(changed);
  }
  if (ours) co_await outage->demand(node, "CONFIG", "SET", "lua-time-limit", limit.elements.at(1).text);
}

}  // namespace

FaultKind busy_script() {
  return {.name = "busy-script",
          .summary = "A script runs on and on: commands wait, then get BUSY, until SCRIPT KILL ends it",
          .sites = {Site::between_calls, Site::request, Site::section},
          .effects = {.costs_time = true, .harms_holders = true},
          .takes_duration = true,
          .felt_by_others = true,
          .takes_nodes = true,
          .live_only = true,
          .variants = Injection::lengths,
          .on_servers = true,
          .inject = Outage::of<block_server>};
}

}  // namespace lockstep::inline faults
