#pragma once

#include <span>

#include "history/event.hpp"
#include "workloads/limiter/contract.hpp"

namespace lockstep::inline workloads::limiter {

// The longest stretch, in windows, over which the window contracts add calls up.
inline constexpr std::int64_t windows_in_view = 8;

// The recently admitted calls of one key, in the order of their starts. All of them have ended, so those
// that started at or after some instant were surely admitted between that instant and now.
//
// Calls end in another order than they start, and putting each in its place at once would take time in
// proportion to the clients. So newcomers wait unsorted until an answer depends on their places.
class Admissions {
 public:
  // The total cost of a run of calls. For a bucket a new run begins whenever the refill has caught up, which
  // makes the last run the one that presses hardest on the bound. Otherwise there is only one run.
  struct Run {
    Time since = never;
    std::int64_t cost = 0;
  };
  struct Entry {
    Time started{};
    CallId call{};
    Process process{};
    std::int64_t cost = 0;
    Run run;  // up to and including this call
  };

  explicit Admissions(const Rules& rules) : rules_(&rules) {}

  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  // A call from before what has been forgotten is left out, which can only hide an excess.
  void add(const Entry& entry, Time now);
  // Also gives memory back, if little is left.
  void forget_before(Time time);
  void clear() { *this = Admissions(*rules_); }

  // Whether calls that cost more than `cost` in all may have started after `time`, though too few of them
  // are remembered to tell. Not for buckets.
  [[nodiscard]] bool may_have_forgotten(std::int64_t cost, Time time) const {
    return forgotten_.started > time && total() > cost && total() - cost <= forgotten_.run.cost;
  }

  // The latest instant since which calls that cost more than so many windows' limits have started. Not for
  // buckets.
  std::optional<Time> exceeding(std::int64_t windows) {
    const std::int64_t older = total() - (windows * (*rules_)[limit]);
    if (older <= forgotten_.run.cost) return std::nullopt;
    if (windows == 0) return latest_start_;
    if (older <= sorted_run_.cost) {
      if (const Time started = started_with(older, windows); started <= newcomers_.earliest) return started;
    }
    sort();
    return started_with(older, windows);
  }

  // At least what the last run costs, less a bucket's refill since it began.
  [[nodiscard]] double most_spent(Time now) const {
    const Run run = sorted_run_;
    const double spent =
        run.cost == 0 ? 0 : static_cast<double>(run.cost) - bucket_refill(*rules_, now - run.since);
    return std::max(spent, 0.0) + static_cast<double>(newcomers_.cost);
  }

  Run last_run();
  std::span<const Entry> since(Time time);

 private:
  struct Newcomers {
    std::int64_t cost = 0;
    Time earliest = never;
  };

  [[nodiscard]] std::int64_t total() const { return sorted_run_.cost + newcomers_.cost; }

  // The start of the sorted call with which the total reached `cost`. It is seldom far from the last answer.
  Time started_with(std::int64_t cost, std::int64_t windows) {
    std::uint32_t& place = places_[static_cast<std::size_t>(windows - 1)];
    const auto is_at = [&](std::size_t index) {
      return index < sorted_ && entries_[index].run.cost >= cost &&
             entries_[index].run.cost - entries_[index].cost < cost;
    };
    if (!is_at(place) && !is_at(++place)) place = search(cost, place);
    return entries_[place].started;
  }
  [[nodiscard]] std::uint32_t search(std::int64_t cost, std::size_t near) const;

  void sort();
  void forget(std::size_t count);
  [[nodiscard]] Run extended(Run run, const Entry& entry) const;

  const Rules* rules_;
  std::vector<Entry> entries_;  // the sorted ones, then the newcomers
  std::size_t sorted_ = 0;
  Run sorted_run_;
  Newcomers newcomers_;
  Time latest_start_ = -never;
  struct {
    Time started = -never;
    Run run;
  } forgotten_;  // the last one
  std::array<std::uint32_t, windows_in_view> places_{};
};

// The calls that started at or after `from` and end before `until` may cost `allowed` in all, and cost more.
struct Excess {
  Time from{};
  Time until{};
  std::int64_t allowed = 0;
};

}  // namespace lockstep::inline workloads::limiter
