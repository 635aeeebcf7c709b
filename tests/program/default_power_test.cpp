// Slips that a starter must catch with nothing set, and sound variants that it must not accuse.
#include "program/starter_fixture.hpp"

namespace lockstep::testing {
namespace {

using Change = std::pair<std::string, std::string>;

const Change ttl_in_seconds = {R"("PX", lock.ttl_ms)", R"("EX", lock.ttl_ms)"};
const Change no_wait_loop = {"if waited >= lock.wait_ms then return false end", ""};
const std::string plain_acquire = R"(return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms))";
const std::string plain_release = "c:eval(unlock, { lock.key }, { lock.token })";
const std::string log_each_unit =
    "for unit = 1, cost do redis.call('ZADD', KEYS[1], now, id .. ':' .. unit) end";
const std::string fixed_window_body =
    R"(  if (redis.call('GET', KEYS[1]) or 0) + cost > limit then return 0 end
  if redis.call('INCRBY', KEYS[1], cost) == cost then redis.call('PEXPIRE', KEYS[1], window) end)";

// limiter/fixed-window as two aligned counters. `older` is how much of the earlier one counts.
std::vector<Change> weighted_counters(const std::string& older) {
  return {{R"(contract = "fixed")", R"(contract = "weighted")"}, {fixed_window_body, R"(
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  local index, share = math.floor(now / window), 1 - now % window / window
  local function count(at) return tonumber(redis.call('GET', KEYS[1] .. ':' .. at) or 0) end
  if )" + older + R"( + count(index) + cost > limit then return 0 end
  redis.call('INCRBY', KEYS[1] .. ':' .. index, cost)
  redis.call('PEXPIRE', KEYS[1] .. ':' .. index, 2 * window))"}};
}

Change own_ttl(int seconds) {
  return {plain_acquire, R"(return c:call("SET", lock.key, lock.token, "NX", "EX", )" +
                             std::to_string(seconds) + ") and { lease_ms = " + std::to_string(seconds) +
                             "000 }"};
}

std::vector<ChangedRecipe> broken_locks() {
  return {
      {"ReleaseNeverDeletes",
       "lock",
       "lock/set-nx",
       {{plain_release, "c:eval(unlock, { lock.key }, { 'x' })"}},
       "no-false-refusal"},
      {"ReleaseNeverDeletesAndRefusalsGiveAReason",
       "lock",
       "lock/set-nx",
       {{plain_release, ""}, {plain_acquire, plain_acquire + " or false, 'busy'"}},
       "no-false-refusal"},
      {"EveryAttemptRenewsTheKey",
       "lock",
       "lock/set-nx",
       {{plain_acquire, R"(
        if c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) then return true end
        c:call("PEXPIRE", lock.key, lock.ttl_ms)
        return false, "busy")"}},
       "progress"},
      {"SemaphoreKeepsDeadHolders",
       "lock",
       "lock/semaphore",
       {{"redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - 1)", ""}},
       "no-false-refusal",
       {"--set", "lock.permits=3"}},
      {"SemaphoreAdmitsOneTooManyFromTwoPermitsOn",
       "lock",
       "lock/semaphore",
       {{">= tonumber(ARGV[3])", ">= 2 * ARGV[3] - 1"}},
       "lease-exclusion"},
      {"ReentryIsRefused",
       "lock",
       "lock/set-nx",
       {{R"(workload = "lock",)", R"(workload = "lock", reentrant = true,)"}},
       "no-lost-hold"},
      {"ExtensionIsRefused",
       "lock",
       "lock/fenced",
       {{"c:eval(renew, { lock.key }, { lock.token,", "c:eval(renew, { lock.key }, { 'x',"}},
       "no-lost-hold"},
      {"RenewalAlwaysReportsALoss",
       "watchdog",
       "lock/watchdog",
       {{"{ lock.token, lock.ttl_ms }", "{ lock.ttl_ms, lock.token }"}},
       "no-lost-hold"},
      {"WatchdogStopsAfterSixRenewals",
       "watchdog",
       "lock/watchdog",
       {{"while true do", "for _ = 1, 6 do"}},
       "mutual-exclusion"},
      {"WatchdogDiesOnATimeout",
       "watchdog",
       "lock/watchdog",
       {{"if answered and", "if not answered and renewed.kind == 'timeout' then return end if answered and"}},
       "mutual-exclusion"},
  };
}

std::vector<ChangedRecipe> broken_waits_fences_and_scripts() {
  return {
      {"WaitIsAThousandth",
       "waiting-lock",
       "lock/polling",
       {{">= lock.wait_ms", ">= lock.wait_ms / 1000"}},
       "wait-time"},
      {"WaitNeverEnds", "waiting-lock", "lock/polling", {no_wait_loop}, "wait-time"},
      {"WaiterNeverSubscribes",
       "waiting-lock",
       "lock/pubsub",
       {{R"(subscription:call("SUBSCRIBE", lock.key .. ":released"))", ""}},
       "no-unexplained-error"},
      {"KeysAreNotSorted", "joint-lock", "joint/sorted", {{"table.sort(keys)", ""}}, "prompt-grant"},
      {"FenceIsReadBeforeTheGrant",
       "lock",
       "lock/fenced",
       {{"local fence =", R"(local seen = c:call("GET", lock.key .. ":fence") or 0 local fence =)"},
        {"{ fence = fence }", "{ fence = seen + 1 }"}},
       "fence-order"},
      {"FenceIsDrawnBeforeTheGrant",
       "lock",
       "lock/set-nx",
       {{plain_acquire, R"(local fence = c:call("INCR", lock.key .. ":fence") )" + plain_acquire +
                            " and { fence = fence }"}},
       "fence-order"},
      {"BlindDeleteUnderItsOwnLongTtl",
       "lock",
       "lock/set-nx",
       {own_ttl(3600), {plain_release, R"(c:call("DEL", lock.key))"}},
       "lease-exclusion"},
      {"ScriptFailsOnlyAfterALapse",
       "lock",
       "lock/set-nx",
       {{"then return 0 end", "then return redis.call('GTE', KEYS[1]) end"}},
       "no-unexplained-error"},
      {"CaughtLuaErrorAfterALapse",
       "lock",
       "lock/set-nx",
       {{"then return 0 end", "then return ARGV[2] + 1 end"},
        {plain_release, "pcall(c.eval, c, unlock, { lock.key }, { lock.token })"}},
       "no-unexplained-error"},
      {"LiveTtlInSeconds", "lock", "lock/set-nx", {ttl_in_seconds}, "progress", {"--mode", "live"}},
      {"LiveScriptErrorInOneReleaseOfEight",
       "lock",
       "lock/set-nx",
       {{"  if redis.call('GET'",
         "  if ARGV[1]:sub(2) % 8 == 0 then redis.call('GTE') end if redis.call('GET'"}},
       "no-unexplained-error",
       {"--mode", "live"}},
  };
}

std::vector<ChangedRecipe> broken_limiters() {
  const std::string refusal = "no-false-refusal";
  return {
      {"EveryCallRestartsTheWindow",
       "limiter",
       "limiter/fixed-window",
       {{"  if (redis.call('GET'", "  redis.call('PEXPIRE', KEYS[1], window) if (redis.call('GET'"}},
       refusal},
      {"OneAWindow", "limiter", "limiter/sliding-log", {{"+ cost > limit", "+ cost > 1"}}, refusal},
      {"WindowIsTwiceAsLong",
       "limiter",
       "limiter/sliding-log",
       {{"request.window_ms", "2 * request.window_ms"}},
       refusal},
      {"OneTooFew", "limiter", "limiter/fixed-window", {{"+ cost > limit", "+ cost >= limit"}}, refusal},
      {"EveryCostIsOne",
       "limiter",
       "limiter/sliding-log",
       {{"  local time", "  cost = 1 local time"}},
       "rate-bound"},
      {"CostIsNamedButNeverUsed",
       "limiter",
       "limiter/fixed-window",
       {{"+ cost >", "+ 1 >"}, {"cost) == cost", "1) == 1"}},
       "rate-bound"},
      {"AllKeysShareACounter", "limiter", "limiter/sliding-log", {{"{ request.key }", "{ 'all' }"}}, refusal},
      {"BurstIsTakenForTheLimit",
       "limiter",
       "limiter/bucket",
       {{"(now - last) * limit", "(now - last) * burst"}},
       "rate-bound"},
      {"OlderWindowIsForgotten", "limiter", "limiter/fixed-window", weighted_counters("0"), "rate-bound"},
      {"OlderWindowNeverFades", "limiter", "limiter/fixed-window", weighted_counters("count(index - 1)"),
       refusal},
  };
}

std::vector<ChangedRecipe> broken_sales_and_queues() {
  return {
      {"StockIsComparedAsText",
       "stock",
       "stock/lua",
       {{"tonumber(redis.call('GET', KEYS[1]) or 0) < tonumber(ARGV[1])",
         "redis.call('GET', KEYS[1]) < ARGV[1]"}},
       "no-false-refusal"},
      {"LastUnitsAreKeptWithAReason",
       "stock",
       "stock/lua",
       {{"< tonumber(ARGV[1])", "< 2 * ARGV[1] - 1"},
        {"{ order.quantity }) == 1", "{ order.quantity }) == 1, 'sold out'"}},
       "no-false-refusal"},
      {"OrderIsMarkedWithoutNx",
       "stock",
       "stock/lua",
       {{"return c:eval(", R"(
        if c:call("GET", order.id) then return false, "seen" end
        c:call("SET", order.id, 1, "EX", 86400)
        return c:eval()"}},
       "conservation"},
      {"RefundIsNeverMade",
       "flash-sale",
       "stock/flash-sale",
       {{"state ~= 'placed'", "state ~= 'Placed'"}},
       "no-false-refusal"},
      {"OnlyTwoItemsAreChecked",
       "flash-sale",
       "stock/flash-sale",
       {{"for i = 3, #KEYS do", "for i = 3, math.min(4, #KEYS) do"}},
       "no-overdraft"},
      {"EachUserGetsOneOrder",
       "flash-sale",
       "stock/flash-sale",
       {{">= limit then", ">= 1 then"}},
       "no-false-refusal"},
      {"LiveTimeoutIsTakenForARefusal",
       "stock",
       "stock/lua",
       {{"return c:eval(deduct, { order.key }, { order.quantity }) == 1", R"(
        local answered, answer = pcall(c.eval, c, deduct, { order.key }, { order.quantity })
        if not answered and answer.kind ~= "timeout" then error(answer) end
        return answer == 1, not answered and "busy" or nil)"}},
       "conservation",
       {"--mode", "live"}},
      {"FinishLeavesTheClaim",
       "queue",
       "queue/reclaim",
       {{R"(return c:call("ZREM", queue.key .. ":claims", queue.task) == 1)", ""}},
       "single-claim"},
      {"SweepRequeuesTenAndDropsTheRest",
       "queue",
       "queue/reclaim",
       {{"now - 1))", "now - 1, 'LIMIT', 0, 10))"},
        {"'ZREM', KEYS[2], task", "'ZREMRANGEBYSCORE', KEYS[2], '-inf', now - 1"}},
       "no-lost-task"},
  };
}

std::vector<ChangedRecipe> sound_variants() {
  return {
      {"OwnShortTtl", "lock", "lock/set-nx", {own_ttl(10)}},
      {"PromisesAThirdOfItsTtl",
       "lock",
       "lock/set-nx",
       {{plain_acquire, plain_acquire + " and { lease_ms = lock.ttl_ms // 3 }"}}},
      {"OneOrderAUserIsWrittenIn", "flash-sale", "stock/flash-sale", {{"order.per_user", "1"}}},
      {"OwnLongTtl", "lock", "lock/set-nx", {own_ttl(120)}},
      {"ErrorsAreSwallowed",
       "lock",
       "lock/set-nx",
       {{plain_acquire, R"(
        local answered, answer = pcall(c.call, c, "SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms)
        return answered and answer)"},
        {plain_release, "pcall(c.eval, c, unlock, { lock.key }, { lock.token })"}}},
      {"AcquireIsSentAgain", "lock", "lock/set-nx", {{plain_acquire, R"(
        local function set() return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) end
        local answered, answer = pcall(set)
        if answered then return answer end
        return set() or c:call("GET", lock.key) == lock.token)"}}},
      {"OneLockWithItsNameWrittenIn",
       "lock",
       "lock/set-nx",
       {{"lock.key", "'the-lock'"}, {"lock.key", "'the-lock'"}}},
      {"WaitIsACountOfAttempts",
       "waiting-lock",
       "lock/polling",
       {{"while true do", "for _ = 0, lock.wait_ms // 250 do"},
        no_wait_loop,
        {"math.random(shortest, longest)", "250"}}},
      {"OneUnitAnOrder", "stock", "stock/lua", {{"{ order.quantity }", "{ 1 }"}}},
      {"StockLivesForADay",
       "stock",
       "stock/lua",
       {{"deduct = function",
         R"(fill = function(c, stock) c:call("SET", stock.key, stock.initial, "EX", 86400) end, deduct = function)"}}},
      {"LimitIsWrittenIn", "limiter", "limiter/sliding-log", {{"request.limit", "5"}}},
      {"LogCountsCallsAndRefusalsToo",
       "limiter",
       "limiter/sliding-log",
       {{"if redis.call('ZCARD', KEYS[1]) + cost > limit then return 0 end",
         "redis.call('ZADD', KEYS[1], now, id) redis.call('PEXPIRE', KEYS[1], window)"},
        {"  local time", "  local burst = ARGV[5]\n local time"},
        {"request.id }", "request.id, request.burst }"},
        {log_each_unit, "if redis.call('ZCARD', KEYS[1]) > limit then return 0 end"}}},
      {"WeightedAndRoundedUp", "limiter", "limiter/fixed-window",
       weighted_counters("count(index - 1) * share")},
      {"WeightedAndRoundedDown", "limiter", "limiter/fixed-window",
       weighted_counters("math.floor(count(index - 1) * share)")},
      {"TasksWaitOutABackOff", "queue", "queue/reclaim", {{"now - 1))", "now - 300000))"}}},
  };
}

class BrokenVariant : public StarterTest, public ::testing::WithParamInterface<ChangedRecipe> {};
class SoundVariant : public StarterTest, public ::testing::WithParamInterface<ChangedRecipe> {};

TEST_P(BrokenVariant, Fails) {
  const Ran ran = run_changed(GetParam(), {"--fail-fast"});
  ASSERT_EQ(ran.status, 1) << ran.out << ran.err;
  EXPECT_TRUE(check(GetParam().check)["fails"]) << ran.out;
}

TEST_P(SoundVariant, Passes) {
  const Ran ran = run_changed(GetParam(), {"--trials", "300"});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
}

INSTANTIATE_TEST_SUITE_P(Locks, BrokenVariant, ::testing::ValuesIn(broken_locks()), changed_recipe_name);
INSTANTIATE_TEST_SUITE_P(WaitsFencesAndScripts, BrokenVariant,
                         ::testing::ValuesIn(broken_waits_fences_and_scripts()), changed_recipe_name);
INSTANTIATE_TEST_SUITE_P(Limiters, BrokenVariant, ::testing::ValuesIn(broken_limiters()),
                         changed_recipe_name);
INSTANTIATE_TEST_SUITE_P(SalesAndQueues, BrokenVariant, ::testing::ValuesIn(broken_sales_and_queues()),
                         changed_recipe_name);
INSTANTIATE_TEST_SUITE_P(All, SoundVariant, ::testing::ValuesIn(sound_variants()), changed_recipe_name);

}  // namespace
}  // namespace lockstep::testing
