// The two ways in which a workload in Lua judges, each against an oracle that tries everything.
#include <fmt/format.h>

#include "every_order.hpp"

namespace lockstep::testing::orders {
namespace {

constexpr std::int64_t capacity = 4;

const Workload& tank() {
  return load_workload({"tank.lua", R"(
    return {
      operations = {
        add = { arguments = { "amount" }, returns = "yes_or_no" },
        drain = { returns = "nothing" },
        level = { returns = "value", read_only = true },
      },
      iteration = function() end,
      model = {
        initial = { level = 0 },
        step = function(tank, call)
          if call.op == "level" then return tank, tank.level end
          if call.op == "drain" then return { level = 0 } end
          local fits = tank.level + call.amount <= 4
          tank.level = tank.level + (fits and call.amount or 0)
          return tank, fits
        end,
      },
      invariants = {
        in_order = {
          started = function(_, call) return (call.ended_ms or call.marked) and "it has ended already" end,
          ok = function(tank, call)
            call.marked, tank.added = true, tank.added or call.op == "add"
            return not tank.added and "nothing was added"
          end,
        },
        adds_up = {
          initial = { level = 0 },
          ok = function(tank, call)
            if call.op == "add" then tank.level = tank.level + call.amount end
            if call.op == "drain" then tank.level = 0 end
            if call.op == "level" and tonumber(call.result) ~= tank.level then return "not " .. tank.level end
          end,
        },
      },
    })"});
}

Call tank_call(std::string_view op, std::int64_t amount = 0) {
  return {.op = *tank().schema->find_op(op),
          .items = {Item{}},
          .subject = amount,
          .arguments = {amount == 0 ? "" : fmt::format(R"({{"amount":{}}})", amount)}};
}

WrittenHistory tank_history() {
  return WrittenHistory({.schema = tank().schema, .keys = {"a"}, .ttl = 100ms});
}

// As Redis would give it.
Complete level_of(std::int64_t level) { return {.value = level, .answer = {fmt::format(R"("{}")", level)}}; }

struct FlawedTank {
  Dice& dice;
  std::int64_t level = 0;

  Call next() {
    if (dice.one_in(6)) return tank_call("drain");
    return dice.one_in(2) ? tank_call("level") : tank_call("add", 1 + dice.below(2));
  }
  static bool crashes() { return false; }

  Complete apply(const Call& call) {
    if (dice.one_in(14)) level = dice.below(capacity);
    if (name_of(call.op) == "level") return level_of(level);
    if (level + call.subject > capacity) return {.outcome = Outcome::fail};
    level = name_of(call.op) == "drain" ? 0 : level + call.subject;
    return {};
  }
};

WrittenHistory random_tank_history(int most_clients) {
  Dice dice(drawn_seed());
  WrittenHistory history = tank_history();
  FlawedTank service{dice};
  play(history, dice, service, 1 + dice.below(most_clients), 4 + dice.below(12));
  return history;
}

std::vector<std::int64_t> tank_step(std::int64_t level, const Complete& done) {
  const std::string_view op = name_of(done.call.op);
  const bool fits = level + done.call.subject <= capacity;
  if (op == "drain") return {0};
  if (op == "level" && done.outcome == Outcome::ok && done.value != level) return {};
  if (op == "add" && done.outcome == (fits ? Outcome::fail : Outcome::ok)) return {};
  return {fits ? level + done.call.subject : level};
}

TEST(LuaModel, AgreesWithTryingEveryOrder) {
  Verdicts verdicts;
  check_property(800, [&] {
    const WrittenHistory written = random_tank_history(4);
    RC_ASSERT(verdicts.count(written.judge("linearizable")) !=
              some_order_explains(spans_of(written), tank_step));
  });
  verdicts.expect_plenty_of_both();
}

TEST(LuaModel, NamesTheCallAndWhatWouldHaveBeenRight) {
  auto history = tank_history().invoke(0, 1, tank_call("add", 3)).ok(1, 1);
  const Judged judged = history.invoke(2, 2, tank_call("add", 2)).ok(3, 2).judge("linearizable");
  EXPECT_EQ(judged.violations.at(0).summary,
            "Client 2's add(amount=2) returned true at 0.003s, which fits no order of the calls on \"a\". "
            "The model "
            "answers false in the state {level = 3}.");
  EXPECT_EQ(sorted_numbers(judged.violations[0].calls), (std::vector{1, 2}));
}

TEST(LuaModel, ACallThatGaveUpClaimsNothing) {
  auto history = tank_history().invoke(0, 1, tank_call("add", 1));
  EXPECT_EQ(WrittenHistory(history).fail(1, 1).judge("linearizable").result, Result::violated);
  history.fail(1, 1, {.cause = Cause::gave_up, .detail = "busy"});
  EXPECT_EQ(history.judge("linearizable").result, Result::unknown);
  EXPECT_EQ(history.invoke(2, 1, tank_call("level")).ok(3, 1, level_of(0)).judge("linearizable").result,
            Result::held);
}

// In the order in which the calls end, with each of unknown outcome both left out and taken as `ok`.
bool some_reading_adds_up(const WrittenHistory& history) {
  std::vector<Span> spans = spans_of(history);
  std::ranges::sort(spans, {}, &Span::end);
  std::set<std::int64_t> levels = {0};
  for (const auto& [done, start, end] : spans) {
    const std::string_view op = name_of(done.call.op);
    const bool unknown = done.outcome == Outcome::info;
    if (done.outcome == Outcome::fail || end == history.events.size() || (unknown && op == "level")) continue;
    std::set<std::int64_t> next = unknown ? levels : std::set<std::int64_t>();
    for (const std::int64_t level : levels) {
      if (op != "level" || done.value == level) next.insert(op == "drain" ? 0 : level + done.call.subject);
    }
    levels = std::move(next);
  }
  return !levels.empty();
}

TEST(LuaInvariant, IsBrokenOnlyIfNoReadingOfTheUnknownCallsKeepsIt) {
  Verdicts verdicts;
  check_property(800, [&] {
    const WrittenHistory written = random_tank_history(2);
    RC_ASSERT(verdicts.count(written.judge("adds-up")) != some_reading_adds_up(written));
  });
  verdicts.expect_plenty_of_both();
}

TEST(LuaInvariant, IsUnknownWhenTooManyCallsCouldExplainAFinding) {
  for (const auto& [unknown_calls, result] : {std::pair(8, Result::violated), {9, Result::unknown}}) {
    WrittenHistory history = tank_history();
    for (int ms = 0; ms < unknown_calls; ++ms) history.invoke(ms, 1, tank_call("add", 1)).info(ms, 1);
    const Judged judged = history.invoke(20, 1, tank_call("level")).ok(21, 1, level_of(10)).judge("adds-up");
    EXPECT_EQ(judged.result, result);
    EXPECT_EQ(judged.conclusion.unjudged, result == Result::unknown);
  }
}

TEST(LuaInvariant, ASecondFoldShowsNothingOfWhatComesLater) {
  WrittenHistory history = tank_history();
  history.invoke(0, 1, tank_call("add", 1)).info(1, 1).invoke(2, 1, tank_call("level")).ok(3, 1, level_of(1));
  EXPECT_EQ(history.judge("in-order").result, Result::held);
}

TEST(LuaInvariant, FollowsItsFindingsThroughManyUnknownCalls) {
  WrittenHistory history = tank_history();
  for (int ms = 0; ms < 40; ++ms) history.invoke(ms, 1, tank_call("add", 1)).info(ms, 1);
  history.invoke(50, 1, tank_call("level")).ok(51, 1, level_of(27));
  EXPECT_EQ(history.judge("adds-up").result, Result::held);
}

}  // namespace
}  // namespace lockstep::testing::orders
