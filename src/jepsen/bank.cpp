#include <fmt/format.h>

#include "jepsen/judgement.hpp"

namespace lockstep::jepsen {
namespace {

// What is wrong with a read's balances, if anything. Adds them to the total.
std::string flaw_of(const History& history, const Call& read, std::int64_t& total) {
  const Values& values = history.values;
  if (values.kind(read.result) != Values::Kind::map)
    history.refuse(read.completed,
                   "a bank's read returns a map of balances, not " + values.show(read.result));
  for (std::size_t at = 0; at < values.size(read.result); at += 2) {
    const Value account = values.part(read.result, at);
    const Value written = values.part(read.result, at + 1);
    if (written == Value::nil) return fmt::format("has no balance for the account {}", values.show(account));
    const std::optional<std::int64_t> balance = values.integer(written);
    if (!balance || __builtin_add_overflow(total, *balance, &total))
      history.refuse(read.completed,
                     "balances and their total must be integers of 64 bits: " + values.show(written));
    if (*balance < 0)
      return fmt::format("has a negative balance, {}, in the account {}", *balance, values.show(account));
  }
  return "";
}

// Maps are sorted alike.
bool same_accounts(const Values& values, Value one, Value other) {
  if (values.size(one) != values.size(other)) return false;
  for (std::size_t at = 0; at < values.size(one); at += 2) {
    if (values.part(one, at) != values.part(other, at)) return false;
  }
  return true;
}

}  // namespace

Judgement audit_bank(const History& history, linear::Budget& budget) {
  CallList calls;
  CallList reads;
  for (std::uint32_t index = 0; index < history.calls.size(); ++index) {
    const Call& call = history.calls[index];
    const bool is_read = function_of(history, call, ModelName::bank, {"read", "transfer"}) == 0;
    if (call.outcome != Outcome::fail) calls.push_back(index);
    if (is_read && call.outcome == Outcome::ok) reads.push_back(index);
  }
  if (reads.empty()) return {linear::Answer::unknown, "no read succeeded, so no balance was seen"};
  std::ranges::sort(reads, {}, [&](std::uint32_t index) { return history.calls[index].completed.entry; });

  const Call& first = history.calls[reads.front()];
  std::int64_t first_total = 0;
  for (const std::uint32_t index : reads) {
    budget.spend();
    const Call& read = history.calls[index];
    std::int64_t total = 0;
    std::string flaw = flaw_of(history, read, total);
    if (&read == &first) first_total = total;
    if (flaw.empty() && !same_accounts(history.values, read.result, first.result))
      flaw = "has other accounts than the first read, " + call_text(history, first);
    if (flaw.empty() && total != first_total) {
      flaw = fmt::format("has a total of {}, but the first read ({}) has {}", total,
                         history.show(first.completed), first_total);
    }
    if (flaw.empty()) continue;
    Judgement judgement{linear::Answer::violated, fmt::format("{} {}.", call_text(history, read, true), flaw),
                        index};
    add_context(history, calls, judgement);
    return judgement;
  }
  if (reads.size() == 1)
    return {linear::Answer::unknown, "only one read succeeded, so no total was compared"};
  return {};
}

}  // namespace lockstep::jepsen
