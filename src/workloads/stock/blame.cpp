#include "workloads/stock/blame.hpp"

#include "check/party.hpp"

namespace lockstep::inline workloads::stock {
namespace {

std::vector<std::size_t> attempts_of(const Round& round, const Suspects& suspects) {
  std::vector<std::size_t> attempts;
  const auto follow = [&](const Trail& trail) {
    for (const std::size_t index : trail.attempts) {
      if (round.attempts[index].began >= suspects.until) break;
      attempts.push_back(index);
    }
  };
  for (const Key key : suspects.keys) follow(round.account(key).trail);
  if (suspects.user != nullptr) follow(*suspects.user);
  sort_distinct(attempts);
  return attempts;
}

}  // namespace

Violation blame(const Round& round, const Suspects& suspects,
                const std::function<Interest(const Attempt&)>& interest) {
  Violation violation{.since = never, .keys = suspects.keys};
  for (const Key key : suspects.keys) {
    const std::optional<Count>& fill = round.account(key).fill;
    if (!fill) continue;
    violation.since = std::min(violation.since, fill->started);
    if (violation.calls.size() < most_keys_shown) violation.calls.push_back(fill->call);
  }

  std::vector<std::pair<Interest, CallId>> ranked;
  for (const std::size_t index : attempts_of(round, suspects)) {
    const Attempt& attempt = round.attempts[index];
    violation.since = std::min(violation.since, attempt.started);
    violation.processes.push_back(attempt.process);
    if (const Interest found = interest(attempt); found != Interest::none) {
      ranked.emplace_back(found, attempt.id);
    }
    if (suspects.keys.empty()) {
      for (const Item& item : round.orders[attempt.order].changes) violation.keys.push_back(item.key);
    }
  }
  std::sort(ranked.begin(), ranked.end(), std::greater{});
  ranked.resize(std::min(ranked.size(), most_attempts_shown));
  for (const auto& [found, call] : ranked) violation.calls.push_back(call);
  return without_repeats(std::move(violation));
}

Interest interest_in_grants(const Attempt& attempt) {
  return attempt.outcome == Outcome::fail ? Interest::none : Interest::some;
}

}  // namespace lockstep::inline workloads::stock
