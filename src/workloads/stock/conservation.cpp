#include <numeric>
#include <ranges>

#include <boost/pending/disjoint_sets.hpp>
#include <fmt/format.h>

#include "base/text.hpp"
#include "check/check.hpp"
#include "check/words.hpp"
#include "workloads/stock/blame.hpp"
#include "workloads/stock/subset_sum.hpp"

namespace lockstep::inline workloads::stock {
namespace {

// One key that was filled and read.
struct Balance {
  Key key{};
  Count fill;
  Count read;
  std::int64_t expected = 0;  // by the confirmed orders and refunds alone
};

// Keys, and the changes to them that may or may not have happened, each as a whole. An axis is an index into
// `balances`.
struct Books {
  std::vector<Balance> balances;
  std::vector<SparseVector> doubtful;
};

Books open_books(const Round& round) {
  Books books;
  std::vector<std::optional<std::size_t>> axes(round.accounts.size());
  Moment first_read = Moment::never;
  for (const Account& account : round.accounts) {
    if (!account.fill || !account.final_read) continue;
    axes[static_cast<std::size_t>(account.key)] = books.balances.size();
    books.balances.push_back({account.key, *account.fill, *account.final_read, account.fill->stock});
    first_read = std::min(first_read, account.final_read->began);
  }
  for (const Order& order : round.orders) {
    if (order.attempts == 0) continue;
    if (order.sure < first_read) {
      for (const Item& item : order.changes) {
        if (const auto axis = axes.at(static_cast<std::size_t>(item.key)))
          books.balances[*axis].expected += item.quantity;
      }
      continue;
    }
    SparseVector changes;
    for (const Item& item : order.changes) {
      const std::optional<std::size_t> axis = axes.at(static_cast<std::size_t>(item.key));
      if (axis && !contains(changes, Coordinate{*axis, order.change(item.key)})) {
        changes.push_back({*axis, order.change(item.key)});
      }
    }
    if (order.quiet >= first_read) {
      // It may have run between two of the reads, so that one saw it and the other did not.
      for (const Coordinate change : changes) books.doubtful.push_back({change});
    } else if (!changes.empty()) {
      books.doubtful.push_back(std::move(changes));
    }
  }
  return books;
}

// The groups of keys that doubtful changes tie together. Each can be judged without the others.
std::vector<Books> independent_parts(const Books& books) {
  boost::disjoint_sets_with_storage<> tied(books.balances.size());
  for (const SparseVector& changes : books.doubtful) {
    for (const Coordinate change : changes) tied.union_set(changes.front().axis, change.axis);
  }
  std::vector<Books> parts(books.balances.size());
  std::vector<std::size_t> axis_in_part(books.balances.size());
  for (std::size_t axis = 0; axis < books.balances.size(); ++axis) {
    Books& part = parts[tied.find_set(axis)];
    axis_in_part[axis] = part.balances.size();
    part.balances.push_back(books.balances[axis]);
  }
  for (SparseVector changes : books.doubtful) {
    Books& part = parts[tied.find_set(changes.front().axis)];
    for (Coordinate& change : changes) change.axis = axis_in_part[change.axis];
    part.doubtful.push_back(std::move(changes));
  }
  std::erase_if(parts, [](const Books& part) { return part.balances.empty(); });
  return parts;
}

std::vector<Books> single_keys(const Books& books) {
  std::vector<Books> singles;
  singles.reserve(books.balances.size());
  for (const Balance& balance : books.balances) singles.push_back({.balances = {balance}});
  for (const SparseVector& changes : books.doubtful) {
    for (const auto [axis, value] : changes) singles[axis].doubtful.push_back({Coordinate{0, value}});
  }
  return singles;
}

// By how much each read differs from what was expected.
std::vector<std::int64_t> gaps_of(const Books& books) {
  // A read can return anything. Beyond this no orders explain it, and the difference might overflow.
  constexpr std::int64_t absurd = most_units_in_a_round + 1;
  std::vector<std::int64_t> gaps;
  gaps.reserve(books.balances.size());
  for (const Balance& balance : books.balances) {
    gaps.push_back(std::clamp(balance.read.stock, -absurd, absurd) - balance.expected);
  }
  return gaps;
}

bool unexplained(const Books& books) { return no_subset_sums_to(gaps_of(books), books.doubtful); }

// Transfers drop out of the total, so this needs no search however many of them are unknown.
bool total_unexplained(const Books& books) {
  std::vector<SparseVector> totals;
  for (const SparseVector& changes : books.doubtful) {
    std::int64_t total = 0;
    for (const Coordinate change : changes) total += change.value;
    if (total != 0) totals.push_back({Coordinate{0, total}});
  }
  const std::vector<std::int64_t> gaps = gaps_of(books);
  return no_subset_sums_to({std::accumulate(gaps.begin(), gaps.end(), std::int64_t{0})}, std::move(totals));
}

std::string amounts_text(const Books& books, std::int64_t (*amount)(const Balance&)) {
  constexpr std::size_t most_listed = 6;
  std::vector<std::string> numbers;
  std::int64_t total = 0;
  for (const Balance& balance : books.balances) {
    numbers.push_back(std::to_string(amount(balance)));
    total += amount(balance);
  }
  return numbers.size() > most_listed ? fmt::format("{} in all", total) : listed(numbers);
}

std::string summary_of(const Books& books, const std::string& keys) {
  std::string summary =
      fmt::format("{} began at {} and ended at {}, but the confirmed orders and refunds leave {}.", keys,
                  amounts_text(books, [](const Balance& balance) { return balance.fill.stock; }),
                  amounts_text(books, [](const Balance& balance) { return balance.read.stock; }),
                  amounts_text(books, [](const Balance& balance) { return balance.expected; }));
  if (books.doubtful.empty()) return summary;
  return summary + fmt::format(" The {} of unknown outcome cannot make up the difference{}.",
                               books.doubtful.size() == 1 ? "one" : std::to_string(books.doubtful.size()),
                               books.balances.size() == 1
                                   ? ""
                                   : ": a cart is all or nothing, and a transfer keeps the total");
}

Interest interest_of(const Attempt& attempt, const Order& order) {
  if (attempt.outcome == Outcome::fail) return order.changes.size() > 1 ? Interest::much : Interest::some;
  return attempt.outcome == Outcome::info || order.attempts > 1 ? Interest::most : Interest::much;
}

// No count tells which order went wrong, but one that came twice or ended unknown is the likeliest.
std::string suspects_text(const Round& round, const Suspects& suspects) {
  constexpr std::size_t most_named = 4;
  std::vector<std::string> repeated;
  std::vector<std::string> unknown;
  std::vector<std::string> all;
  for (const Key key : suspects.keys) {
    for (const std::size_t index : round.account(key).trail.orders | std::views::reverse) {
      const Order& order = round.orders[index];
      const auto name = [&](std::vector<std::string>& names) {
        if (names.size() <= most_named) add_once(names, subject_text(order.op, order.subject));
      };
      name(all);
      if (order.attempts > 1) name(repeated);
      if (order.unknown()) name(unknown);
    }
  }
  const auto sentence = [&](std::string_view opening, std::vector<std::string> names) {
    const bool more = names.size() > most_named;
    names.resize(std::min(names.size(), most_named));
    std::ranges::reverse(names);
    if (more) names.emplace_back("earlier ones");
    return names.empty() ? "" : fmt::format(" {}: {}.", opening, listed(names));
  };
  const std::string text = sentence("Sent more than once", repeated) + sentence("Outcome unknown", unknown);
  return text.empty() && all.size() <= most_named ? sentence("Orders", all) : text;
}

void report(const Round& round, const CheckContext& context, const Books& books) {
  Suspects suspects;
  for (const Balance& balance : books.balances) suspects.keys.push_back(balance.key);
  Violation violation = blame(round, suspects, [&](const Attempt& attempt) {
    return interest_of(attempt, round.orders[attempt.order]);
  });
  for (std::size_t axis = 0; axis < books.balances.size(); ++axis) {
    const Count& read = books.balances[axis].read;
    violation.at = std::max(violation.at, read.completed);
    if (axis < most_keys_shown) violation.calls.push_back(read.call);
  }
  violation.summary =
      summary_of(books, keys_text(context.header.rules, suspects.keys)) + suspects_text(round, suspects);
  context.report(std::move(violation));
}

// The simpler tests come first: they name fewer keys, and still work where the joint search runs out.
void judge_part(const Round& round, const CheckContext& context, const Books& part) {
  if (std::ranges::all_of(part.balances,
                          [](const Balance& each) { return each.read.stock == each.expected; }))
    return;
  bool reported = false;
  for (const Books& single : single_keys(part)) {
    if (!unexplained(single)) continue;
    report(round, context, single);
    reported = true;
  }
  if (reported || part.balances.size() == 1) return;
  if (total_unexplained(part) || unexplained(part)) report(round, context, part);
}

bool judge_conservation(const Round& round, const CheckContext& context) {
  const Books books = open_books(round);
  for (const Books& part : independent_parts(books)) judge_part(round, context, part);
  return std::ranges::any_of(books.balances, [&](const Balance& balance) {
    return !round.account(balance.key).trail.orders.empty();
  });
}

}  // namespace

CheckKind conservation() {
  return {.name = "conservation",
          .summary = "The final stock is explained by the confirmed orders and some of the unknown ones",
          .required_by_default = true,
          .make =
              [](CheckContext context) {
                return std::make_unique<Ledger>(context, judge_conservation,
                                                "no key that was ordered from had its final read");
              },
          .draw = draw_unexplained};
}

}  // namespace lockstep::inline workloads::stock
