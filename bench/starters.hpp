#pragma once

#include <fmt/format.h>

#include "catalogue.hpp"
#include "mutate.hpp"
#include "run/prepare.hpp"
#include "scenario/library.hpp"

// The built-in recipes as a user would run them: each under its starter, with nothing set.
namespace lockstep::bench {

struct Starter {
  std::string scenario;
  std::vector<std::string> recipes;
  std::vector<std::string> sets;
};

inline std::vector<Starter> sound_recipes() {
  return {
      {"lock",
       {"lock/set-nx", "lock/function", "lock/reentrant", "lock/fenced", "lock/wait-replica",
        "lock/semaphore"}},
      {"lock", {"lock/redlock"}, {"topology=independent"}},
      {"watchdog", {"lock/watchdog"}},
      {"waiting-lock", {"lock/polling", "lock/pubsub", "lock/blocking", "lock/fair"}},
      {"leader-election", {"leader/lease"}},
      {"joint-lock", {"joint/atomic", "joint/sorted"}},
      {"stock",
       {"stock/watch", "stock/lua", "stock/capped-counter", "stock/lua-idempotent", "stock/transfer-watch"}},
      {"flash-sale", {"stock/flash-sale"}},
      {"limiter", {"limiter/fixed-window", "limiter/sliding-log", "limiter/bucket", "limiter/gcra"}},
      {"register", {"register/lua-cas", "register/watch-cas", "register/get-set"}},
      {"queue", {"queue/reclaim"}},
      {"cache", {"cache/leased"}},
      {"idempotency", {"idempotency/record"}}};
}

// Those that break with no server fault, and with no setting that their starter leaves out.
inline std::vector<Starter> broken_recipes() {
  return {
      {"lock",
       {"lock/plain-set", "lock/no-ttl", "lock/set-then-expire", "lock/blind-del", "lock/get-then-del",
        "lock/load-once", "lock/semaphore-client-clock"}},
      {"watchdog", {"lock/watchdog-blind"}},
      {"waiting-lock", {"lock/pubsub-naive"}},
      {"leader-election",
       {"leader/renew-blind", "leader/ignore-errors", "leader/no-expiry", "leader/long-backoff"}},
      {"joint-lock", {"joint/one-by-one", "joint/setnx-and", "joint/any-order", "joint/release-one-by-one"}},
      {"stock",
       {"stock/get-then-set", "stock/get-then-decr", "stock/order-lock", "stock/joint-lock",
        "stock/decr-then-undo", "stock/watch-unchecked", "stock/watch-reconnect", "stock/transfer-evalsha",
        "stock/transfer-late-error"}},
      {"flash-sale",
       {"stock/flash-sale-user-first", "stock/flash-sale-item-by-item", "stock/flash-sale-refund-twice"}},
      {"limiter",
       {"limiter/incr-then-expire", "limiter/sliding-seconds", "limiter/bucket-client-clock",
        "limiter/bucket-clamped", "limiter/first-call-free"}},
      {"register", {"register/get-then-set", "register/local-copy"}},
      {"queue", {"queue/pop", "queue/reclaim-unguarded"}},
      {"cache", {"cache/aside", "cache/sliding"}},
      {"idempotency", {"idempotency/get-then-set", "idempotency/expiring-mark", "idempotency/lasting-mark"}}};
}

// Those whose name has one of the parts, if any are given.
inline std::vector<RunSpec> under_starters(const std::vector<Starter>& starters,
                                           const std::vector<std::string>& parts, Mode mode = Mode::sim) {
  std::vector<scenario::Scenario> scenarios;
  for (const Starter& starter : starters) {
    scenario::Overrides overrides{
        .recipes = starter.recipes, .mode = std::string(name_of(mode)), .sets = starter.sets};
    std::erase_if(overrides.recipes, [&](const std::string& recipe) { return !is_wanted(recipe, parts); });
    if (!overrides.recipes.empty())
      scenarios.push_back(
          scenario::Scenario::load(scenario::find_scenarios(starter.scenario).front(), overrides));
  }
  return run::prepare(scenarios, {"redis-server"});
}

inline RunSpec with_mutant(RunSpec run_spec, const Mutant& mutant) {
  run_spec.files.text = mutant.text;
  run_spec.plan.recipe = fmt::format("{}:{}: {}", run_spec.plan.recipe, mutant.line, mutant.change);
  return run_spec;
}

}  // namespace lockstep::bench
