#include <fmt/format.h>

#include "base/text.hpp"
#include "check/check.hpp"
#include "check/words.hpp"
#include "workloads/stock/blame.hpp"
#include "workloads/stock/level.hpp"

namespace lockstep::inline workloads::stock {
namespace {

// "orders of 80 and 50", or "12 orders".
std::string orders_text(const std::vector<std::int64_t>& quantities) {
  constexpr std::size_t most_listed = 6;
  if (quantities.size() > most_listed) return counted(std::ssize(quantities), "order");
  const auto numbers = texts_of(quantities, [](std::int64_t each) { return std::to_string(each); });
  return (numbers.size() == 1 ? "an order of " : "orders of ") + listed(numbers);
}

Violation oversold(const Round& round, const Rules& rules, const Account& account, std::int64_t initial,
                   Moment moment) {
  Violation violation = blame(round, {.keys = {account.key}, .until = moment}, interest_in_grants);
  std::vector<Process> buyers;
  std::vector<std::int64_t> quantities;
  const Order* last = nullptr;
  std::int64_t debits = 0;
  std::int64_t credits = 0;
  for (const std::size_t index : account.trail.orders) {
    const Order& order = round.orders[index];
    const Level::Step step = generous_step(order, order.change(account.key));
    if (step.moment > moment) continue;
    if (step.change >= 0) {
      credits += step.change;
      continue;
    }
    const Attempt& granted = round.attempts[order.confirmed_by];
    violation.at = std::max(violation.at, granted.completed);
    buyers.push_back(granted.process);
    quantities.push_back(-step.change);
    debits -= step.change;
    if (step.moment == moment) last = &order;
  }
  violation.summary = fmt::format(
      "{} took {} from {} in {}, but it held only {}{}.", clients_text(buyers, true), debits,
      keys_text(rules, {account.key}), orders_text(quantities), initial,
      credits == 0 ? "" : fmt::format(", plus at most {} refunded or transferred to it", credits));
  if (account.final_read) violation.summary += fmt::format(" It ended at {}.", account.final_read->stock);
  if (last != nullptr)
    violation.summary += fmt::format(" The one too many was {}.", subject_text(last->op, last->subject));
  return violation;
}

// Returns whether the key's history could have shown an overdraft.
bool judge_account(const Round& round, const CheckContext& context, const Account& account) {
  if (!account.fill) return false;
  const Rules& rules = context.header.rules;
  const std::int64_t initial = account.fill->stock;
  const std::optional<Count>& read = account.final_read;

  // Once a key is overdrawn, each later overdraft has the same suspects and more: one report says it all.
  const auto change_of = [&](const Order& order) { return order.change(account.key); };
  if (const Moment moment = first_deficit(round, account.trail, initial, change_of);
      moment != Moment::never) {
    Violation violation = oversold(round, rules, account, initial, moment);
    if (read) violation.calls.push_back(read->call);
    context.report(std::move(violation));
  } else if (read && read->stock < 0) {
    Violation violation = blame(round, {.keys = {account.key}}, [](const Attempt& attempt) {
      return attempt.outcome == Outcome::info ? Interest::much : Interest::some;
    });
    violation.summary = fmt::format("{} began at {} and ended at {}, although the confirmed orders fit.",
                                    keys_text(rules, {account.key}), initial, read->stock);
    violation.at = read->completed;
    violation.calls.push_back(read->call);
    context.report(std::move(violation));
  }
  return std::ranges::any_of(account.trail.orders, [&](std::size_t index) {
    const Order& order = round.orders[index];
    return order.change(account.key) < 0 && (order.confirmed() || (order.unknown() && read));
  });
}

bool judge_overdraft(const Round& round, const CheckContext& context) {
  bool judged = false;
  for (const Account& account : round.accounts) judged = judge_account(round, context, account) || judged;
  return judged;
}

}  // namespace

CheckKind no_overdraft() {
  return {.name = "no-overdraft",
          .summary = "No more is sold than there was, and the final stock is not negative",
          .required_by_default = true,
          .make =
              [](CheckContext context) {
                return std::make_unique<Ledger>(context, judge_overdraft, "no order was confirmed");
              },
          .draw = draw_oversold};
}

}  // namespace lockstep::inline workloads::stock
