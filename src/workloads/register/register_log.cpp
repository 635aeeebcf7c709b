#include "workloads/register/register_log.hpp"

#include <ranges>

#include <fmt/format.h>

#include "base/names.hpp"
#include "check/linear/decide.hpp"

namespace lockstep::inline workloads::cas_register {
namespace {

using linear::Action;
using linear::State;

constexpr std::size_t most_around = 16;

}  // namespace

void RegisterLog::begin(Key key, const linear::RegisterCall& call) {
  if (dropped_) return;
  dropped_ = entries_.size() >= (repeats_ ? most_calls : calls_to_repeat);
  if (dropped_) {
    entries_ = std::vector<Entry>();
    return;
  }
  if (entries_.empty()) entries_.reserve(64);
  entries_.push_back({.call = call, .key = key});
}

void RegisterLog::closed(CallId id, linear::Tick end, Time at, Outcome outcome, std::int64_t seen) {
  const auto entry =
      std::ranges::lower_bound(entries_, id, {}, [](const Entry& each) { return each.call.id; });
  if (entry == entries_.end()) return;
  entry->call.end = end;
  if (entry->call.op == linear::Access::read) entry->call.value = seen;
  entry->ended = at;
  entry->outcome = outcome;
}

void RegisterLog::reported(Key key) {
  if (!dropped_) add_once(reported_, key);
}

RegisterLog::Verdict RegisterLog::search() const {
  if (dropped_) {
    return {.gap = fmt::format(
                "two calls wrote the same value; that is judged only if it first happens within {} "
                "calls, in a trial of at most {}",
                calls_to_repeat, most_calls)};
  }
  std::map<Key, std::vector<const Entry*>> by_key;
  for (const Entry& entry : entries_) {
    if (entry.outcome != Outcome::fail && !contains(reported_, entry.key))
      by_key[entry.key].push_back(&entry);
  }
  Verdict verdict;
  linear::Budget budget({});
  for (const auto& [key, entries] : by_key) search_key(entries, budget, verdict);
  if (!reported_.empty() || !verdict.findings.empty())
    verdict.gap = "values repeat, so the calls after a key's first violation are not judged";
  std::ranges::sort(verdict.findings, {}, &Finding::at);
  return verdict;
}

void RegisterLog::search_key(const std::vector<const Entry*>& entries, linear::Budget& budget,
                             Verdict& verdict) {
  std::vector<std::int64_t> values = {linear::nil_value};
  std::unordered_map<std::int64_t, State> states = {{linear::nil_value, linear::initial_state}};
  const auto state_of = [&](std::int64_t value) {
    const auto [found, fresh] = states.try_emplace(value, static_cast<State>(values.size()));
    if (fresh) values.push_back(value);
    return found->second;
  };
  std::vector<linear::Operation> operations;
  for (const Entry* entry : entries) {
    const linear::RegisterCall& call = entry->call;
    const State value = state_of(call.value);
    const Action action =
        call.op == linear::Access::write
            ? Action::write(value)
            : Action::change(call.op == linear::Access::cas ? state_of(call.expected) : value, value);
    operations.push_back({action, call.start, call.end, entry->outcome == Outcome::ok});
  }
  const linear::Decision decision = linear::decide({}, operations, budget);
  if (decision.answer == linear::Answer::unknown)
    verdict.gap = "values repeat, and the search for an order gave up: " + decision.reason;
  if (decision.answer != linear::Answer::violated) return;

  const Entry& culprit = *entries[decision.stuck];
  Finding& finding = verdict.findings.emplace_back(Finding{culprit.key, culprit.call, culprit.ended});
  for (const State state : decision.possible)
    finding.possible.push_back(values[static_cast<std::size_t>(state)]);
  for (const Entry* other : entries | std::views::reverse) {
    if (other == &culprit || other->call.op == linear::Access::read || other->call.start > culprit.call.end)
      continue;
    finding.around.push_back(other->call);
    if (other->call.end < culprit.call.start || finding.around.size() == most_around) break;
  }
}

}  // namespace lockstep::inline workloads::cas_register
