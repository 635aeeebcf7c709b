#include "check/linear/decide.hpp"

#include <set>

#include "support/dice.hpp"
#include "support/property.hpp"

namespace lockstep::linear {
namespace {

using testing::drawn_seed;
using Operations = std::vector<Operation>;

// Beside a register's actions, which declare their states: +1 modulo 3, doubling unless 0, and "it is odd".
const Model arithmetic{[](State state, std::int32_t code) {
  if (code == 0) return (state + 1) % 3;
  if (code == 1) return state == 0 ? no_state : state * 2 % 3;
  return state % 2 == 1 ? state : no_state;
}};

// The first end that no order passes, found by trying every order.
std::optional<Tick> dead_end(const Operations& operations) {
  std::vector<std::pair<std::uint32_t, State>> open = {{0, initial_state}};
  std::set<std::pair<std::uint32_t, State>> seen;
  Tick furthest = 0;
  while (!open.empty()) {
    const auto [placed, state] = open.back();
    open.pop_back();
    Tick due = no_end;
    for (std::size_t at = 0; at < operations.size(); ++at) {
      if ((placed >> at & 1U) == 0) due = std::min(due, operations[at].end);
    }
    if (due == no_end) return std::nullopt;
    furthest = std::max(furthest, due);
    for (std::size_t at = 0; at < operations.size() && operations[at].start < due; ++at) {
      if ((placed >> at & 1U) != 0) continue;
      const bool may_lapse = !operations[at].certain && operations[at].end == due;
      for (const State next :
           {arithmetic.after(state, operations[at].action), may_lapse ? state : no_state}) {
        if (next != no_state && seen.emplace(placed | 1U << at, next).second)
          open.emplace_back(placed | 1U << at, next);
      }
    }
  }
  return furthest;
}

enum class Kind : std::uint8_t { few_values, unique_values, mutex, general };

// Clients of an object that errs now and then.
class Clients {
 public:
  Clients(std::uint64_t seed, Kind kind) : dice_(seed), kind_(kind) {}

  Operations play(int most_clients, int calls) {
    std::vector<std::optional<std::size_t>> running(static_cast<std::size_t>(1 + dice_.below(most_clients)));
    Operations operations;
    std::vector<bool> applied;
    for (Tick now = 0, open = 0; calls > 0 || open > 0; ++now) {
      std::optional<std::size_t>& call = running[dice_.below(running.size())];
      if (!call && calls > 0) {
        call = operations.size();
        operations.push_back({.start = now});
        applied.push_back(false);
        --calls;
        ++open;
      } else if (call && !applied[*call]) {
        apply(operations[*call]);
        applied[*call] = true;
      } else if (call) {
        if (operations[*call].certain || dice_.below(3) == 0) operations[*call].end = now;
        call.reset();
        --open;
      }
    }
    return operations;
  }

 private:
  Action draw(State seen) {
    if (kind_ == Kind::mutex) return Action::change(seen % 2, 1 - seen % 2);
    const State fresh = kind_ == Kind::unique_values ? ++highest_ : dice_.below(3);
    switch (dice_.below(kind_ == Kind::general ? 6 : 3)) {
      case 0:
        return Action::read(seen);
      case 1:
        return Action::write(fresh);
      case 2:
        return Action::change(seen, fresh);
      case 3:
        return {.code = 0, .total = true};
      default:
        return seen == 1 ? Action{.code = 2, .reads_only = true} : Action{.code = 1};
    }
  }

  void apply(Operation& operation) {
    const State wrong = kind_ == Kind::unique_values ? dice_.below(highest_ + 1) : dice_.below(3);
    operation.action = draw(dice_.below(5) == 0 ? wrong : state_);
    operation.certain = dice_.below(5) > 0;
    const State next = arithmetic.after(state_, operation.action);
    if (next != no_state && (operation.certain || dice_.below(2) == 0)) state_ = next;
  }

  testing::Dice dice_;
  Kind kind_;
  State state_ = initial_state;
  State highest_ = 0;
};

void expect_agreement(const Decision& decision, Operations operations, std::optional<Tick> expected) {
  RC_ASSERT(name_of(decision.answer) == name_of(expected ? Answer::violated : Answer::linearizable));
  if (!expected) return;
  RC_ASSERT(operations[decision.stuck].end == *expected);
  for (State state = 0; state < 3; ++state) {
    operations[decision.stuck].action = Action::read(state);
    const bool fits = dead_end(operations).value_or(no_end) > *expected;
    RC_ASSERT(contains(decision.possible, state) == fits);
  }
}

void try_against_every_order(int cases, int clients, int calls) {
  std::array<int, 2> verdicts{};
  testing::check_property(cases, [&] {
    const std::uint64_t seed = drawn_seed();
    const Operations operations = Clients(seed, static_cast<Kind>(seed % 4)).play(clients, calls);
    const std::optional<Tick> expected = dead_end(operations);
    ++verdicts.at(expected ? 1 : 0);
    Budget budget(no_limits);
    expect_agreement(search(arithmetic, operations, budget, {}), operations, expected);
    if (has_unique_values(operations))
      expect_agreement(follow_chains(operations, budget), operations, expected);
  });
  EXPECT_GT(std::min(verdicts[0], verdicts[1]), cases / 10);
}

TEST(Decide, AgreesWithEveryOrderOfManyClients) { try_against_every_order(1500, 7, 11); }
// Long enough for checkpoints, and for a refutation that starts in the middle.
TEST(Decide, AgreesWithEveryOrderOfManyCalls) { try_against_every_order(400, 3, 28); }

Operation certain(Action action, Tick start, Tick end) { return {action, start, end, true}; }

// Writes and reads of 1 and 2, one after another.
void add_filler(Operations& operations, int pairs) {
  for (int pair = 0; pair < pairs; ++pair) {
    const Tick now = 4 * std::ssize(operations);
    operations.push_back(certain(Action::write(1 + pair % 2), now, now + 1));
    operations.push_back(certain(Action::read(1 + pair % 2), now + 2, now + 3));
  }
}

void add(Operations& operations, Action action) {
  operations.push_back(certain(action, 4 * std::ssize(operations), 4 * std::ssize(operations) + 1));
}

Decision decided(const Operations& operations, Limits limits = no_limits) {
  Budget budget(limits);
  return decide({}, operations, budget);
}

TEST(Decide, AnUnknownWriteExplainsOneReadHoweverLate) {
  Operations operations = {{Action::write(7), 0}};
  add_filler(operations, 2000);
  add(operations, Action::read(7));
  add_filler(operations, 2000);
  EXPECT_EQ(decided(operations).answer, Answer::linearizable);
  add(operations, Action::read(7));
  const Decision decision = decided(operations);
  EXPECT_EQ(decision.answer, Answer::violated);
  EXPECT_EQ(decision.stuck, operations.size() - 1);
  EXPECT_EQ(decision.possible, std::vector<State>{2});
}

TEST(Decide, TakesBackASpareThatItSpentLongAgo) {
  // The cheapest way to the first 7 is the write, but only that can lead from 1 to the second.
  Operations operations = {{Action::write(7), 0}, {Action::change(2, 8), 1}, {Action::change(8, 7), 2}};
  add_filler(operations, 2);
  add(operations, Action::read(7));
  add_filler(operations, 1001);
  add(operations, Action::read(7));
  EXPECT_EQ(decided(operations).answer, Answer::linearizable);
  add_filler(operations, 1000);
  add(operations, Action::read(8));
  EXPECT_EQ(decided(operations).answer, Answer::violated);
}

Operations all_at_once(Tick calls) {
  Operations operations;
  for (Tick call = 0; call < calls; ++call) {
    const auto value = static_cast<State>(call / 2 % 3);
    operations.push_back(
        certain(call % 2 == 0 ? Action::read(value) : Action::write(value), call, calls + call));
  }
  return operations;
}

TEST(Decide, HasRoomForItsStatedNumberOfCallsInFlight) {
  Operations operations = all_at_once(most_in_flight);
  EXPECT_EQ(decided(operations).answer, Answer::linearizable);
  operations[700].action = Action::read(9);
  EXPECT_EQ(decided(operations).stuck, 700U);
  EXPECT_EQ(decided(all_at_once(most_in_flight + 1)).reason,
            "1025 calls are in flight at once, and the limit is 1024");
}

TEST(Decide, SaysHowFarItGotWhenTimeRunsOut) {
  Operations operations;
  add_filler(operations, 5000);
  const Decision decision = decided(operations, {.time = Duration(1)});
  EXPECT_EQ(decision.answer, Answer::unknown);
  EXPECT_TRUE(decision.reason.starts_with("the time limit"));
  EXPECT_GT(decision.stuck, 100U);
}

}  // namespace
}  // namespace lockstep::linear
