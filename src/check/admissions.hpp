#pragma once

#include <span>

#include "check/limiter_terms.hpp"
#include "history/event.hpp"

namespace lockstep {

// The recently admitted calls of one key, in the order of their starts. All of them have ended, so those
// that started at or after some instant were surely admitted between that instant and now.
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

  // Takes time in proportion to the admitted calls that overtook this one. A call from before what has been
  // forgotten is left out, which can only hide an excess.
  void add(const Entry& entry) {
    if (entry.started < forgotten_.started) return;
    auto place = entries_.end();
    while (place != entries_.begin() && std::prev(place)->started > entry.started) --place;
    place = entries_.insert(place, entry);
    Run run = place == entries_.begin() ? forgotten_.run : std::prev(place)->run;
    for (; place != entries_.end(); ++place) place->run = run = extended(run, *place);
  }

  // Forgets by halves, so that each entry is moved about once.
  void forget_before(Time time) {
    const std::size_t half = entries_.size() / 2;
    if (half == 0 || entries_[half - 1].started >= time) return;
    forgotten_ = entries_[half - 1];
    entries_.erase(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(half));
  }

  void clear() {
    entries_.clear();
    forgotten_ = {};
  }

  [[nodiscard]] Run last_run() const { return entries_.empty() ? forgotten_.run : entries_.back().run; }

  // The latest instant since which calls that cost more than `cost` in all have started. Not for buckets.
  [[nodiscard]] std::optional<Time> exceeding(std::int64_t cost) const {
    const std::int64_t older = last_run().cost - cost;
    if (older <= forgotten_.run.cost) return std::nullopt;
    return std::ranges::partition_point(entries_, [&](const Entry& entry) { return entry.run.cost < older; })
        ->started;
  }

  [[nodiscard]] std::span<const Entry> since(Time time) const {
    return {std::ranges::lower_bound(entries_, time, {}, &Entry::started), entries_.end()};
  }

 private:
  [[nodiscard]] Run extended(Run run, const Entry& entry) const {
    const bool caught_up =
        run.cost == 0 || (rules_->contract == Contract::bucket &&
                          bucket_refill(*rules_, entry.started - run.since) > static_cast<double>(run.cost));
    return caught_up ? Run{entry.started, entry.cost} : Run{run.since, run.cost + entry.cost};
  }

  const Rules* rules_;
  std::vector<Entry> entries_;
  Entry forgotten_;  // the last one
};

// The calls that started at or after `from` and end before `until` may cost `allowed` in all, and cost more.
struct Excess {
  Time from{};
  Time until{};
  std::int64_t allowed = 0;
};

// The longest stretch, in windows, over which the window contracts add calls up.
inline constexpr std::int64_t windows_in_view = 8;

}  // namespace lockstep
