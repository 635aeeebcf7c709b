#include <map>
#include <set>

#include "check/symptoms.hpp"
#include "workloads/lock/lock.hpp"

namespace lockstep::inline workloads::lock {
namespace {

// The TTL comes in a command of its own, or not at all.
bool sets_without_ttl(const Symptoms& seen) {
  const Symptoms::Command* set = seen.find("acquire", {"SET", "SETNX"});
  return set != nullptr && !set->has_option({"PX", "EX", "PXAT", "EXAT"});
}

bool any_changed(const Symptoms& seen, std::string_view op, Symptoms::Names names) {
  return std::ranges::any_of(seen.commands, [&](const Symptoms::Command& command) {
    return command.changed && command.op == op && contains(names, command.name);
  });
}

// A former holder released after a rival's grant, and the next attempt was granted too.
bool frees_a_rivals_key(const Symptoms& seen) {
  if (!seen.violation.tolerated_by.empty() || seen.rules[permits] > 1 || seen.rules[shared]) return false;
  std::optional<Process> holder;
  bool stale_release = false;
  for (const Symptoms::Command& command : seen.commands) {
    if (!command.changed) continue;
    if (command.op == "release") stale_release = holder && holder != command.process;
    if (command.op == "release" && !stale_release) holder.reset();
    if (command.op == "acquire" && stale_release) return !seen.faults.empty();
    if (command.op == "acquire") holder = command.process;
  }
  return false;
}

// Two clients took the key with the same value.
bool shares_a_token(const Symptoms& seen) {
  std::map<std::vector<std::string>, Process> setters;
  return std::ranges::any_of(seen.commands, [&](const Symptoms::Command& command) {
    return command.changed && command.op == "acquire" && command.name.starts_with("SET") &&
           setters.try_emplace(command.words, command.process).first->second != command.process;
  });
}

// Two clients each took a key, and were then refused another.
bool waits_in_a_circle(const Symptoms& seen) {
  std::set<Process> holding;
  std::set<Process> blocked;
  for (const Symptoms::Command& command : seen.commands) {
    if (command.op == "release") holding.erase(command.process);
    if (command.op != "acquire") continue;
    if (command.changed) holding.insert(command.process);
    if (!command.changed && holding.contains(command.process)) blocked.insert(command.process);
  }
  return seen.rules[joint] && seen.rules[waits] && blocked.size() > 1;
}

// A holder worked on after its lease. That is a limit of the lock only if nothing was meant to renew it.
std::string fix_of_overrun(const Symptoms& seen) {
  const bool renewing = seen.rules[renews] || std::ranges::any_of(seen.commands, [](const auto& command) {
                          return command.op == "task" && command.changed;
                        });
  if (renewing && seen.violation.tolerated_by != "gc-pause") {
    return std::string(
               "Keep renewing until the release, also after an error, and report the loss before the "
               "lease ends, as ") +
           (seen.rules[election] ? "leader/lease" : "lock/watchdog") + " does" +
           (seen.under({"gc-pause"}) ? "; against a pause of the whole process only a fence helps." : ".");
  }
  if (!seen.under({"gc-pause", "overstay", "delay", "partition", "connection-kill"})) return "";
  return "No lock with a TTL can stop a holder that outlasts its lease; have the resource check a fence, as "
         "lock/fenced does.";
}

std::string fix_of_two_holders(const Symptoms& seen) {
  const Symptoms::Command* set = seen.find("acquire", {"SET"});
  if (seen.race && seen.race->write.op == "release")
    return seen.race->text() + "; compare the token and delete in one script, as lock/set-nx does.";
  if (seen.race && seen.race->write.op == "acquire")
    return seen.race->text() + "; take the key in one SET NX PX, as lock/set-nx does.";
  if (frees_a_rivals_key(seen) && shares_a_token(seen)) {
    return "Give each grant a token that no other process can have, and delete the key only if it holds that "
           "token, as lock/set-nx does.";
  }
  if (frees_a_rivals_key(seen))
    return "Delete the key only if it still holds your token, in one script, as lock/set-nx does.";
  if (seen.under({"server-restart"})) return "";
  if (seen.under({"ttl-expiry"}))
    return "No lock survives the loss of its key; have the resource check a fence, as lock/fenced does.";
  if (seen.under({"failover"}))
    return "Count a grant only once a replica has confirmed it, as lock/wait-replica does.";
  if (seen.under({"clock-skew"}))
    return "Take the time from the server's TIME, not from the client's clock, as lock/semaphore does.";
  if (set != nullptr && set->changed && !set->has_option({"NX"}) && seen.faults.empty())
    return "Set the key only if it is absent, with SET NX PX, as lock/set-nx does.";
  if (any_changed(seen, "task", {"PEXPIRE", "EXPIRE"}) && seen.is({"lease-exclusion"}))
    return "Renew the key only if it still holds your token, in one script, as lock/watchdog does.";
  return seen.violation.overruns.empty() || seen.is({"lease-exclusion"}) ? "" : fix_of_overrun(seen);
}

std::string fix_of_stuck_lock(const Symptoms& seen) {
  if (sets_without_ttl(seen))
    return "Set the key and its TTL in one command, SET NX PX, as lock/set-nx does.";
  if (!seen.is({"new-leader"}) && any_changed(seen, "task", {"EVAL", "EVALSHA", "PEXPIRE", "EXPIRE"}))
    return "Stop renewing before you release, since the release may fail, as lock/watchdog does.";
  if (seen.under({"script-flush", "server-restart"}))
    return "After NOSCRIPT, send the script's text with EVAL, as lock/set-nx does.";
  if (seen.rules[joint] && seen.faults.empty())
    return "Check all the keys before you set any, in one script, as joint/atomic does.";
  return "";
}

}  // namespace

std::string usual_fix(const Symptoms& seen) {
  if (seen.is({"prompt-grant", "mutual-exclusion"}) && waits_in_a_circle(seen))
    return "Wait for the keys in one fixed order, as joint/sorted does.";
  if (seen.is({"lease-exclusion", "mutual-exclusion"})) return fix_of_two_holders(seen);
  if (seen.is({"progress", "no-false-refusal", "new-leader"})) return fix_of_stuck_lock(seen);
  if (seen.is({"no-lost-update"}) && !seen.faults.empty())
    return "Give each grant a rising fence, and have the resource refuse lower ones, as lock/fenced does.";
  if (seen.is({"no-starvation"}))
    return "Let a writer that waits keep new readers out, as lock/read-write does.";
  if (seen.is({"steps-down"}) && any_changed(seen, "task", {"PEXPIRE", "EXPIRE"}))
    return "Renew the key only if it still holds your token, and step down if not, as leader/lease does.";
  if (seen.is({"prompt-grant"}) && seen.find("acquire", {"SUBSCRIBE"}) != nullptr) {
    if (seen.under({"ttl-expiry"}))
      return "Publish at every release, even if the key has gone, as lock/pubsub does.";
    return "Try again once subscribed, and wait no longer than the key's PTTL, since an expiry publishes "
           "nothing, as lock/pubsub does.";
  }
  return "";
}

}  // namespace lockstep::inline workloads::lock
