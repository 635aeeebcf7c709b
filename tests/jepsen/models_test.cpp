#include <set>

#include "jepsen/checked.hpp"
#include "support/jepsen_histories.hpp"

namespace lockstep::jepsen {
namespace {

using linear::Answer;
using ::testing::ElementsAre;
using testing::Generator;
using ::testing::HasSubstr;
using testing::Traffic;

TEST(JepsenModels, AViolationNamesTheCallWhatWasPossibleAndWhatWasInFlight) {
  EXPECT_EQ(
      checked(call(0, "write", "1") + call(0, "write", "2") + entry(1, "invoke", "read", "nil") +
              entry(2, "invoke", "write", "3") + entry(1, "ok", "read", "1") + call(3, "read", "nil", "9"))
          .summary,
      "Process 1's read of 1 (line 5 to 7) fits no order of the calls.\n"
      "Possible while it ran: 2, 3.\n"
      "In flight: process 2's write 3 (line 6, outcome unknown).");
}

TEST(JepsenModels, AFailedCallHasNoEffectAndAnUnknownOneMay) {
  const auto after = [](const std::string& type) {
    return checked(entry(0, "invoke", "write", "1") + entry(0, type, "write", ":timed-out") +
                   call(1, "read", "nil", "nil") + call(1, "read", "nil", "1"))
        .answer;
  };
  EXPECT_EQ(after("info"), Answer::linearizable);
  EXPECT_EQ(after("fail"), Answer::violated);
  EXPECT_EQ(after("ok"), Answer::violated);
}

TEST(JepsenModels, IndependentKeysAreJudgedApart) {
  const std::string start =
      call(0, "write", "[:a 1]") + call(0, "write", "[:b 2]") + call(0, "cas", "[:a [1 3]]");
  EXPECT_EQ(checked(start + call(0, "read", "[:b nil]", "[:b 2]")).answer, Answer::linearizable);
  EXPECT_THAT(checked(start + call(0, "read", "[:b nil]", "[:b 3]")).summary, HasSubstr("calls on key :b."));
  // One register that holds pairs.
  EXPECT_EQ(
      checked(call(0, "write", "[1 1]") + call(0, "write", "[2 2]") + call(0, "read", "nil", "[1 1]")).answer,
      Answer::violated);
}

TEST(JepsenModels, AStaleGetIsToldTheStringThatNobodyRead) {
  const std::string key = " :key 1";
  EXPECT_THAT(checked(call(0, "put", "\"a\"" + key) + call(0, "append", "\"b\"" + key) +
                          call(0, "get", "nil" + key, "\"a\""),
                      ModelName::kv)
                  .possible,
              ElementsAre("\"ab\""));
  EXPECT_EQ(complaint(call(0, "put", "\"a\""), ModelName::kv), R"(h:1: the model kv needs a "key")");
}

TEST(JepsenModels, ATransactionIsAtomic) {
  const auto reading = [](const std::string& result) {
    return checked(entry(0, "invoke", "txn", "[[:write :x 1] [:write :y 1]]") +
                       call(1, "txn", "[[:read :x nil] [:read :y nil]]", result),
                   ModelName::multi_register);
  };
  EXPECT_EQ(reading("[[:read :x 0] [:read :y 0]]").answer, Answer::linearizable);
  EXPECT_EQ(reading("[[:read :x 1] [:read :y nil]]").answer, Answer::linearizable);
  EXPECT_THAT(reading("[[:read :x 1] [:read :y 0]]").possible, ElementsAre("all 0", "{:x 1, :y 1}"));
}

TEST(JepsenModels, ABanksReadsKeepTheFirstOnesTotal) {
  const auto second = [](const std::string& balances) {
    return checked(call(0, "read", "nil", "{0 7, 1 3}") + call(1, "transfer", "{:from 1, :to 5, :amount 3}") +
                       call(0, "read", "nil", balances),
                   ModelName::bank);
  };
  EXPECT_EQ(second("{1 10, 0 0}").answer, Answer::linearizable);
  EXPECT_THAT(second("{0 7, 1 4}").summary,
              HasSubstr("has a total of 11, but the first read (line 2) has 10."));
  EXPECT_THAT(second("{0 11, 1 -1}").summary, HasSubstr("has a negative balance, -1, in the account 1."));
  EXPECT_THAT(second("{0 7, 2 3}").summary, HasSubstr("has money in the account 2, which neither"));
  for (const char* without_empty_accounts : {"{0 10}", "{0 7, 5 3}", "{0 7, 1 3, 2 0}"})
    EXPECT_EQ(second(without_empty_accounts).answer, Answer::linearizable);
  EXPECT_THAT(second("{0 7}").summary, HasSubstr("has a total of 7"));
  EXPECT_THAT(second("{0 10, 1 nil}").summary, HasSubstr("has no balance for the account 1."));
  EXPECT_EQ(checked(call(1, "transfer", "{}"), ModelName::bank).answer, Answer::unknown);
  EXPECT_EQ(checked(call(0, "read", "nil", "{0 7}"), ModelName::bank).answer, Answer::unknown);
}

TEST(JepsenModels, ABankInJsonHasItsAccountsAsTextAndAsNumbers) {
  const std::string start = json_call("read", "null", R"({"0": 10.0})") +
                            json_call("transfer", R"({"from": 0, "to": 1.0, "amount": 3.0})");
  EXPECT_EQ(checked(start + json_call("read", "null", R"({"0": 7, "1": 3.0})"), ModelName::bank).answer,
            Answer::linearizable);
  EXPECT_EQ(checked(start + json_call("read", "null", R"({"0": 7, "2": 3.0})"), ModelName::bank).answer,
            Answer::violated);
}

TEST(JepsenModels, AGivenTotalHoldsForTheFirstReadToo) {
  const std::string read = call(0, "read", "nil", "{0 7, 1 3}");
  EXPECT_EQ(checked(read, ModelName::bank, {.total = 10}).answer, Answer::linearizable);
  EXPECT_THAT(checked(read + read, ModelName::bank, {.total = 11}).summary,
              HasSubstr("(line 1 to 2) has a total of 10, but the bank has 11."));
}

Judgement checked_from(const char* initial, std::string text, ModelName model = ModelName::cas_register) {
  Loaded loaded(std::move(text));
  return judge(loaded.history, model, loaded.budget, {.value = read_value(initial, loaded.history)});
}

TEST(JepsenModels, ARegisterStartsWithTheGivenValue) {
  const auto read = [](const char* value) { return call(0, "read", "nil", value); };
  EXPECT_EQ(checked_from("0", read("0") + call(0, "cas", "[0 1]") + read("1")).answer, Answer::linearizable);
  EXPECT_EQ(checked_from("0", call(0, "write", "1") + call(0, "write", "0") + read("0")).answer,
            Answer::linearizable);
  EXPECT_EQ(checked_from("0", call(0, "write", "nil") + read("nil")).answer, Answer::linearizable);
  EXPECT_EQ(
      checked_from("0", call(0, "read", "[1 nil]", "[1 0]") + call(0, "read", "[2 nil]", "[2 0]")).answer,
      Answer::linearizable);
  EXPECT_THAT(checked_from("0", read("nil")).summary, HasSubstr("Possible while it ran: 0."));
  EXPECT_THAT(checked_from("0", call(0, "write", "nil") + read("0")).summary,
              HasSubstr("Possible while it ran: nil."));
  EXPECT_EQ(checked_from("0", call(0, "write", "1") + read("0")).answer, Answer::violated);
}

TEST(JepsenModels, EachKeyOfAMultiRegisterStartsWithTheGivenValue) {
  const auto answer = [](const char* initial, const char* transaction) {
    return checked_from(initial, call(0, "txn", transaction), ModelName::multi_register).answer;
  };
  EXPECT_EQ(answer("5", "[[:r :x 5] [:w :x 0] [:r :x 0] [:r :y 5]]"), Answer::linearizable);
  EXPECT_EQ(answer("5", "[[:r :x 0]]"), Answer::violated);
  EXPECT_EQ(answer("nil", "[[:r :x nil]]"), Answer::linearizable);
  EXPECT_EQ(answer("nil", "[[:w :x 1] [:r :x nil]]"), Answer::violated);
}

TEST(JepsenModels, HonestHistoriesPassAndAPlantedFaultIsFound) {
  const std::vector<Traffic> all = {{.values = 0},
                                    {.clients = 200, .values = 0},
                                    {.clients = 20, .values = 100'000},
                                    {.clients = 10, .values = 1000, .keys = 3},
                                    {.model = "mutex"},
                                    {.model = "kv", .clients = 50, .keys = 10},
                                    {.model = "multi-register", .clients = 10, .values = 1000, .keys = 4}};
  for (Traffic traffic : all) {
    SCOPED_TRACE(traffic.model + " with " + std::to_string(traffic.clients));
    const ModelName model = named<ModelName>(traffic.model).value();
    traffic.calls = 10'000;
    EXPECT_EQ(checked(Generator(traffic).edn, model).answer, Answer::linearizable);
    traffic.plant_at = 9000;
    const Generator planted(traffic);
    Loaded loaded(planted.edn);
    const Judgement judgement = judge(loaded.history, model, loaded.budget);
    ASSERT_EQ(judgement.answer, Answer::violated);
    // A double grant shows only once the releases in flight are used up, and a stale read may accuse its
    // peer.
    EXPECT_NEAR(loaded.history.calls[judgement.culprit].completed.line, planted.planted_line, 100);
  }
}

// Tries every order of the calls on real strings.
bool strings_fit(const History& history) {
  std::vector<std::pair<std::uint32_t, std::string>> open = {{0, ""}};
  std::set<std::pair<std::uint32_t, std::string>> seen;
  while (!open.empty()) {
    const auto [placed, state] = open.back();
    open.pop_back();
    std::int64_t due = linear::no_end;
    for (std::size_t at = 0; at < history.calls.size(); ++at) {
      const Call& call = history.calls[at];
      if ((placed >> at & 1U) == 0 && call.outcome == Outcome::ok) due = std::min(due, call.completed.entry);
    }
    if (due == linear::no_end) return true;
    for (std::size_t at = 0; at < history.calls.size(); ++at) {
      const Call& call = history.calls[at];
      const std::string_view f = history.values.name(call.f);
      if ((placed >> at & 1U) != 0 || call.invoked.entry > due) continue;
      if (f == "get" && history.values.text(call.result) != state) continue;
      const std::string next = (f == "put" ? "" : state) + std::string(history.values.text(call.argument));
      if (seen.emplace(placed | 1U << at, next).second) open.emplace_back(placed | 1U << at, next);
    }
  }
  return false;
}

TEST(JepsenModels, UnseenStringsLoseNoOrder) {
  std::mt19937_64 bits(1);
  const std::vector<std::string> strings = {"\"\"",   "\"a\"",  "\"b\"",  "\"ab\"",
                                            "\"ba\"", "\"aa\"", "\"aab\""};
  std::array<int, 2> verdicts{};
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    std::array<std::string, 4> running;
    for (int step = 0; step < 14; ++step) {
      const auto process = static_cast<int>(bits() % running.size());
      std::string& f = running.at(static_cast<std::size_t>(process));
      if (f.empty()) {
        f = std::array{"get", "append", "append", "put"}.at(bits() % 4);
        text += entry(process, "invoke", f, (f == "get" ? "nil" : strings[bits() % 4]) + " :key 1");
      } else {
        text += entry(process, bits() % 6 == 0 ? "info" : "ok", std::exchange(f, ""),
                      strings[bits() % strings.size()]);
      }
    }
    const bool fits = strings_fit(Loaded(text).history);
    ++verdicts.at(fits ? 1 : 0);
    ASSERT_EQ(checked(text, ModelName::kv).answer, fits ? Answer::linearizable : Answer::violated) << text;
  }
  EXPECT_GT(std::min(verdicts[0], verdicts[1]), 500);
}

}  // namespace
}  // namespace lockstep::jepsen
