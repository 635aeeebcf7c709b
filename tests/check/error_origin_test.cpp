#include "check/error_origin.hpp"

#include "every_order.hpp"
#include "side_by_side.hpp"

namespace lockstep::testing::orders {
namespace {

constexpr const char* lua_mistake =
    "ERR user_script:1: attempt to compare nil with number script: 6b1b, on @user_script:1.";
constexpr const char* no_script = "NOSCRIPT No matching script. Please use EVAL.";
constexpr const char* out_of_memory =
    "OOM command not allowed when used memory > 'maxmemory'. script: 6b1b, on @user_script:1.";

// Each error, and the faults that can cause it.
const std::map<std::string, std::vector<std::string>>& causes_of_errors() {
  static const std::vector<std::string> any{"gc-pause", "ttl-expiry", "script-flush", "server-restart"};
  static const std::map<std::string, std::vector<std::string>> causes{
      {lua_mistake, {}},
      {"WRONGTYPE Operation against a key holding the wrong kind of value", {}},
      {"ERR wrong number of arguments for 'set' command", {}},
      {"NameError: name 'token' is not defined", {}},
      {no_script, {"script-flush", "server-restart"}},
      {"NoScriptError: No matching script.", {"script-flush", "server-restart"}},
      {out_of_memory, {"server-restart"}},
      {"BUSY Redis is busy running a script.", {"server-restart"}},
      {"ERR no such key script: 6b1b, on @user_script:1.", any},
      {"LockError: not owned", any}};
  return causes;
}

WrittenHistory after_faults(const std::vector<std::string>& faults) {
  WrittenHistory h({.schema = &lock::schema, .keys = {"a"}, .ttl = 100ms});
  for (const std::string& name : faults)
    h.fault(0, 1, name == "gc-pause" || name == "clock-skew" ? 2 : 0, name);
  return h.invoke(2, 1, call(lock::ops::acquire, 1)).ok(3, 1);
}
bool unexplained(const WrittenHistory& h) { return findings_under(h, "no-unexplained-error").untolerated(); }
WrittenHistory ends_on(WrittenHistory h, std::string error, Cause cause = Cause::server,
                       std::int64_t ms = 10) {
  return h.invoke(ms, 1, call(lock::ops::release, 1))
      .info(ms, 1, {.cause = cause, .detail = std::move(error)});
}
// Client 1's release, which has yet to end, was sent this reply.
WrittenHistory was_sent(std::string reply) {
  return after_faults({"gc-pause"})
      .invoke(10, 1, call(lock::ops::release, 1))
      .add(11, 1, Exchange{.call = CallId{2}, .reply = std::move(reply)});
}

TEST(ErrorOrigins, TheStateOfTheServerOutranksTheScriptThatMetIt) {
  EXPECT_EQ(origin_of_error(lua_mistake), ErrorOrigin::code);
  EXPECT_EQ(origin_of_error(out_of_memory), ErrorOrigin::server_state);
  EXPECT_FALSE(is_lua_mistake(out_of_memory));
}

TEST(ErrorOrigins, EachErrorNeedsAFaultThatCanCauseIt) {
  EXPECT_TRUE(unexplained(ends_on(after_faults({"server-restart"}), lua_mistake)));
  EXPECT_TRUE(unexplained(ends_on(after_faults({"gc-pause"}), no_script)));
  EXPECT_TRUE(unexplained(ends_on(after_faults({"script-flush"}), out_of_memory)));
  EXPECT_TRUE(unexplained(ends_on(after_faults({"clock-skew"}), "ERR odd")));
  EXPECT_FALSE(unexplained(ends_on(after_faults({"gc-pause"}), "ERR odd")));
}

TEST(ErrorOrigins, ALockThatMayHaveLapsedMayRaiseAnError) {
  EXPECT_TRUE(unexplained(ends_on(after_faults({}), "not owned", Cause::raised, 89)));
  EXPECT_FALSE(unexplained(ends_on(after_faults({}), "not owned", Cause::raised, 90)));
  EXPECT_FALSE(unexplained(ends_on(after_faults({}).stall(4, 5), "not owned", Cause::raised)));
  EXPECT_TRUE(unexplained(ends_on(after_faults({}), lua_mistake, Cause::raised, 90)));
}

TEST(ErrorOrigins, ALuaErrorCountsThoughItIsCaught) {
  EXPECT_TRUE(unexplained(was_sent(lua_mistake).ok(12, 1)));
  EXPECT_TRUE(unexplained(was_sent(lua_mistake)));
  EXPECT_TRUE(
      unexplained(was_sent(lua_mistake).info(12, 1, {.cause = Cause::raised, .detail = "release failed"})));
  EXPECT_FALSE(unexplained(was_sent("ERR user_script:1: not the owner").ok(12, 1)));
  EXPECT_FALSE(unexplained(was_sent(no_script).ok(12, 1)));
}

TEST(ErrorOrigins, OneThatIsNotCaughtCountsOnce) {
  const auto h =
      was_sent(lua_mistake)
          .info(12, 1, {.cause = Cause::server, .detail = std::string("ResponseError: ") + lua_mistake});
  EXPECT_EQ(h.judge("no-unexplained-error").violations.size(), 1U);
}

TEST(ErrorOrigins, AgreeWithTheTableOfCauses) {
  Verdicts verdicts;
  check_property(2000, [&] {
    Dice dice(drawn_seed());
    WrittenHistory h = after_faults({});
    std::vector<std::string> faulted;
    bool expected = false;
    for (std::int64_t ms = 4, last = 5 + dice.below(5); ms < last; ++ms) {
      if (!dice.one_in(3)) {
        faulted.emplace_back(dice.one_of(
            std::array{"clock-skew", "gc-pause", "ttl-expiry", "script-flush", "server-restart"}));
        h.fault(ms, ms, faulted.back() == "gc-pause" || faulted.back() == "clock-skew" ? 2 : 0,
                faulted.back());
        continue;
      }
      const auto& [error, causes] =
          *std::next(causes_of_errors().begin(), dice.below(std::ssize(causes_of_errors())));
      const CallId id = h.invoke(ms, 1, call(lock::ops::acquire, ms)).events.back().as<Invoke>()->call.id;
      const bool caught = dice.one_in(5);
      if (caught) h.add(ms, 1, Exchange{.call = id, .reply = lua_mistake});
      const Cause cause = dice.one_of(std::array{Cause::server, Cause::raised, Cause::connection});
      if (dice.one_in(3)) {
        h.add(ms, 1, TaskFailed{id, cause, error}).ok(ms, 1);
      } else {
        h.info(ms, 1, {.cause = cause, .detail = error});
      }
      const bool has_cause = std::ranges::find_first_of(faulted, causes) != faulted.end();
      expected = expected || caught || (cause != Cause::connection && !has_cause);
    }
    RC_ASSERT(verdicts.count(h.judge("no-unexplained-error")) == expected);
    RC_ASSERT(unexplained(h) == expected);
  });
  verdicts.expect_plenty_of_both();
}

}  // namespace
}  // namespace lockstep::testing::orders
