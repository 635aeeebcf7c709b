#include <set>

#include <fmt/format.h>

#include "check/jepsen/judgement.hpp"
#include "check/jepsen/parser.hpp"

namespace lockstep::inline check::jepsen {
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

// The accounts that can hold money: those of the first read, and those that transfers name. A read may leave
// out the empty ones, so the first alone does not tell.
class Accounts {
 public:
  Accounts(const History& history, Value first_read)
      : values_(history.values), json_(history.format == Format::json) {
    for (std::size_t at = 0; at < values_.size(first_read); at += 2) add(values_.part(first_read, at));
    for (const Call& call : history.calls) {
      if (values_.name(call.f) == "transfer" && !add_ends_of(call.argument)) all_known_ = false;
    }
  }

  [[nodiscard]] std::string flaw_of(Value read) const {
    for (std::size_t at = 0; all_known_ && at < values_.size(read); at += 2) {
      const Value account = values_.part(read, at);
      if (values_.integer(values_.part(read, at + 1)) == 0 || names_.contains(name_of(account))) continue;
      return fmt::format("has money in the account {}, which neither the first read nor a transfer names",
                         values_.show(account));
    }
    return "";
  }

 private:
  // In JSON a read has the account 1 as the key "1", and a transfer has it as a number.
  [[nodiscard]] std::string name_of(Value account) const {
    const std::string text(values_.text(account));
    return json_ ? plain_number(text).value_or(text) : text;
  }

  void add(Value account) { names_.insert(name_of(account)); }

  // False unless it is a map with `from` and `to`.
  bool add_ends_of(Value transfer) {
    if (values_.kind(transfer) != Values::Kind::map) return false;
    int ends = 0;
    for (std::size_t at = 0; at < values_.size(transfer); at += 2) {
      if (!contains(name_list("from", "to"), values_.name(values_.part(transfer, at)))) continue;
      add(values_.part(transfer, at + 1));
      ++ends;
    }
    return ends == 2;
  }

  const Values& values_;
  bool json_;
  std::set<std::string> names_;
  bool all_known_ = true;
};

}  // namespace

Judgement audit_bank(const History& history, std::optional<std::int64_t> total, linear::Budget& budget) {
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
  const Accounts accounts(history, first.result);
  const std::string whose =
      total ? "the bank" : fmt::format("the first read ({})", history.show(first.completed));
  std::optional<std::int64_t> expected = total;
  for (const std::uint32_t index : reads) {
    budget.spend();
    const Call& read = history.calls[index];
    std::int64_t sum = 0;
    std::string flaw = flaw_of(history, read, sum);
    if (!expected) expected = sum;
    if (flaw.empty() && sum != *expected)
      flaw = fmt::format("has a total of {}, but {} has {}", sum, whose, *expected);
    if (flaw.empty()) flaw = accounts.flaw_of(read.result);
    if (flaw.empty()) continue;
    Judgement judgement{linear::Answer::violated, fmt::format("{} {}.", call_text(history, read, true), flaw),
                        index};
    add_context(history, calls, judgement);
    return judgement;
  }
  if (reads.size() == 1 && !total)
    return {linear::Answer::unknown,
            "only one read succeeded, so no total was compared; pass --total-amount"};
  return {};
}

}  // namespace lockstep::inline check::jepsen
