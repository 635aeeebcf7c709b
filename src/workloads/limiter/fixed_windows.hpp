#pragma once

#include "check/check.hpp"
#include "workloads/limiter/admissions.hpp"

namespace lockstep::inline workloads::limiter {

// Where the windows of one key may lie under the `fixed` contract.
//
// An instant is a possible opening if some call could run then, and earlier windows, all closed by then, can
// hold every admitted call that has ended. Of two chains of windows that are closed by the same instant, the
// one with the later openings holds whatever the other does. So one set of instants stands for every chain.
//
// A coarse clock is allowed for by letting each call last one tick longer.
class FixedWindows {
 public:
  explicit FixedWindows(const Rules& rules) : rules_(&rules) {}

  // These bracket the time in which a call's commands can run, whatever its outcome.
  void call_began(Time now) {
    if (running_++ > 0) return;
    if (now - recorded_ > longest()) phase_since_ = never;
    recorded_ = std::max(recorded_, now);
  }
  void call_ended(Time now) {
    if (--running_ == 0) record_openings(now);
  }

  // To be called for each admitted call, once it is in `admitted` and before its call_ended.
  std::optional<Excess> fit(Admissions& admitted, Time started, Time now) {
    record_openings(now);
    phase_since_ = std::min(phase_since_, started);

    // Lays the windows oldest first, each as early as it can be. When `later` more are to follow, this one
    // must reach the last call that they have no room for.
    Time earliest = -never;
    Excess excess;
    for (std::int64_t later = windows_in_view; later >= 0; --later) {
      const std::optional<Time> to_reach = admitted.exceeding(later);
      if (!to_reach) continue;
      if (*to_reach - longest() > earliest) {
        earliest = *to_reach - longest();
        excess = {.from = *to_reach};
      }
      const auto span = std::ranges::lower_bound(openings_, earliest, {}, &Span::last);
      if (span == openings_.end()) {
        excess.until = earliest - (*rules_)[resolution];
        return excess;
      }
      earliest = std::max(earliest, span->first) + shortest();
      excess.allowed += (*rules_)[limit];
    }
    all_closed_ = earliest;
    return std::nullopt;
  }

  // The start of the first call from which the windows' places were inferred. A key that vanished at any time
  // since then has moved them all.
  [[nodiscard]] Time phase_since() const { return phase_since_; }

  // After a violation the current window may have opened at any time.
  void forget() {
    openings_.assign(1, {-never, recorded_});
    all_closed_ = -never;
    phase_since_ = never;
  }

 private:
  struct Span {
    Time first{};
    Time last{};
  };

  [[nodiscard]] Duration shortest() const { return (*rules_)[window] - clock_slack; }
  [[nodiscard]] Duration longest() const { return (*rules_)[window] + clock_slack; }

  // Memory is bounded by filling in tiny gaps and old ones. More openings can only hide an excess.
  void record_openings(Time now) {
    constexpr std::int64_t gaps_per_window = 1024;
    constexpr std::ptrdiff_t most_spans = 4 * gaps_per_window;
    constexpr std::size_t few_spans = 16;

    const Span span{std::max(recorded_, all_closed_), now + (*rules_)[resolution]};
    recorded_ = span.last;
    if (span.first > span.last) return;
    if (!openings_.empty() && span.first - openings_.back().last <= (*rules_)[window] / gaps_per_window) {
      openings_.back().last = span.last;
      return;
    }
    if (std::ssize(openings_) == most_spans) {
      fill_in_before(openings_.begin() + most_spans / 2);
    } else if (openings_.size() >= few_spans && openings_.size() == openings_.capacity()) {
      const Time out_of_view = now - ((windows_in_view + 2) * longest()) - (*rules_)[resolution];
      const auto quarter = openings_.begin() + (std::ssize(openings_) / 4);
      if (quarter->last < out_of_view) fill_in_before(quarter);
    }
    openings_.push_back(span);
  }

  void fill_in_before(std::vector<Span>::iterator kept) {
    kept->first = openings_.front().first;
    openings_.erase(openings_.begin(), kept);
  }

  const Rules* rules_;
  std::vector<Span> openings_;  // in order, and complete up to recorded_
  Time recorded_ = -never;
  Time all_closed_ = -never;  // the earliest that windows which hold all the admitted calls can be over
  Time phase_since_ = never;
  std::int64_t running_ = 0;
};

}  // namespace lockstep::inline workloads::limiter
