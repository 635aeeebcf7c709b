#include "check/symptoms.hpp"
#include "workloads/limiter/limiter.hpp"

namespace lockstep::inline workloads::limiter {
namespace {

// A fault or another client came between a count and its expiry.
bool expiry_came_apart(const Symptoms& seen) {
  const auto is_of_counter = [](const Symptoms::Command& command) {
    return contains(name_list("INCR", "INCRBY", "EXPIRE", "PEXPIRE", "TTL", "PTTL", "GET"), command.name);
  };
  const auto apart = [](const Symptoms::Command& before, const Symptoms::Command& after) {
    return after.name.ends_with("EXPIRE") && before.process != after.process;
  };
  if (seen.find("", {"INCR", "INCRBY"}) == nullptr || !std::ranges::all_of(seen.commands, is_of_counter))
    return false;
  return seen.under({"client-crash", "connection-kill", "cancel", "delay", "partition", "gc-pause"}) ||
         std::ranges::adjacent_find(seen.commands, apart) != seen.commands.end();
}

}  // namespace

std::string usual_fix(const Symptoms& seen) {
  if (!seen.is({"rate-bound", "progress", "no-false-refusal"})) return "";
  if (seen.race && seen.is({"rate-bound"}))
    return seen.race->text() + "; check and count in one script, as limiter/fixed-window does.";
  if (seen.under({"clock-skew"}))
    return "Take the time from the server's TIME, not from the client's clock, as limiter/bucket does.";
  if (expiry_came_apart(seen))
    return "Count, and set the expiry of a new counter only, in one script, as limiter/fixed-window does.";
  return "";
}

}  // namespace lockstep::inline workloads::limiter
