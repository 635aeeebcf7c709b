#include <fmt/format.h>

#include "store_history.hpp"

namespace lockstep::testing::orders {
namespace {

// Now and then it forgets a request, or takes it as done.
struct FlawedHandler {
  Dice& dice;
  std::map<std::int64_t, int> receipts;
  int effects = 0;

  Call next() {
    const std::int64_t request = 1 + dice.below(4);
    return {.op = *find_workload("idempotency")->schema->find_op("handle"),
            .items = {Item{}},
            .subject = request,
            .arguments = {fmt::format(R"({{"id":"request{}"}})", request)}};
  }
  std::optional<StoreAccess> access(const Call& call) {
    if (receipts.contains(call.subject) != dice.one_in(10)) return std::nullopt;
    receipts[call.subject] = ++effects;
    return StoreAccess{.kind = StoreAccess::Kind::effect, .key = fmt::format("request{}", call.subject)};
  }
  Complete answer(const Call& call) {
    if (dice.one_in(8)) return {.outcome = Outcome::fail};
    const auto receipt = receipts.find(call.subject);
    return {.answer = {receipt == receipts.end() ? "" : std::to_string(receipt->second)}};
  }
};

using Copies = std::vector<StoreCall>;

// The check is violated if, and only if, the copies of some request break its rule.
void expect_agreement(std::string_view check, bool (*breaks)(const Copies&)) {
  Verdicts verdicts;
  check_property(500, [&] {
    Dice dice(drawn_seed());
    WrittenHistory history({.schema = find_workload("idempotency")->schema, .keys = {"a"}, .ttl = 20ms});
    FlawedHandler service{dice};
    std::map<std::int64_t, Copies> requests;
    for (const StoreCall& call : play_with_store(history, dice, service, 3 + dice.below(10)))
      requests[call.done.call.subject].push_back(call);
    const bool broken =
        std::ranges::any_of(requests, [&](const auto& request) { return breaks(request.second); });
    RC_ASSERT(verdicts.count(history.judge(check)) == broken);
  });
  verdicts.expect_plenty_of_both();
}

TEST(Idempotency, AtMostOnceAgreesWithCountingEffects) {
  expect_agreement("at-most-once", [](const Copies& copies) {
    return std::ranges::count_if(copies, [](const StoreCall& copy) { return !copy.accesses.empty(); }) > 1;
  });
}

TEST(Idempotency, SameAnswerAgreesWithComparingAllAnswers) {
  expect_agreement("same-answer", [](const Copies& copies) {
    std::set<std::string> answers;
    for (const StoreCall& copy : copies) {
      if (copy.done.outcome == Outcome::ok) answers.insert(copy.done.answer.text);
    }
    return answers.size() > 1;
  });
}

// At some moment all copies so far are over, one was answered, and none had the effect or ended unknown.
TEST(Idempotency, NoLostRequestAgreesWithLookingAtEveryMoment) {
  expect_agreement("no-lost-request", [](const Copies& copies) {
    return std::ranges::any_of(copies, [&](const StoreCall& last) {
      Copies begun = copies;
      std::erase_if(begun, [&](const StoreCall& copy) { return copy.start > last.quiet; });
      const auto explains = [&](const StoreCall& copy) {
        return copy.quiet > last.quiet || !copy.accesses.empty() || copy.done.outcome == Outcome::info;
      };
      return std::ranges::none_of(begun, explains) && std::ranges::any_of(begun, [](const StoreCall& copy) {
               return copy.done.outcome == Outcome::ok;
             });
    });
  });
}

}  // namespace
}  // namespace lockstep::testing::orders
