#include <cmath>
#include <map>

#include "check/check.hpp"
#include "check/lingering.hpp"
#include "check/party.hpp"
#include "check/per_key.hpp"
#include "check/picture.hpp"
#include "check/words.hpp"
#include "workloads/limiter/fixed_windows.hpp"

namespace lockstep::inline workloads::limiter {
namespace {

// Of all keys together. Past this, fewer windows are kept in view.
constexpr std::size_t most_admissions = 2'000'000;

// Only the calls that lie wholly inside a stretch count, as if a cost could be split. That is exact for
// `aligned` with unit costs, and for `sliding` and `bucket` when calls take no time. Otherwise it can only
// hide an excess.
//
// Finds the shortest stretch up to now that holds more than its windows can. `end_of(from, windows)` is the
// earliest that a stretch which begins at `from` can reach beyond so many windows.
template <typename EndOf>
std::optional<Excess> window_excess(const Rules& rules, Admissions& admitted, Time now, EndOf end_of) {
  for (std::int64_t windows = 1; windows <= windows_in_view; ++windows) {
    const std::optional<Time> from = admitted.exceeding(windows);
    if (!from) break;
    if (*from + (windows * rules[window]) <= now) continue;  // under no contract do they last longer
    if (const Time until = end_of(*from, windows); now < until)
      return Excess{*from, until, windows * rules[limit]};
  }
  return std::nullopt;
}

std::optional<Excess> sliding_excess(const Rules& rules, Admissions& admitted, Time now) {
  return window_excess(rules, admitted, now, [&](Time from, std::int64_t windows) {
    return from + windows * (rules[window] - clock_slack) - rules[resolution];
  });
}

std::optional<Excess> aligned_excess(const Header& header, Admissions& admitted, Time now) {
  const Duration blur = clock_error(header.rules);
  return window_excess(header.rules, admitted, now, [&](Time from, std::int64_t windows) {
    return aligned_window_start(header, from - blur) + windows * header.rules[window] - blur;
  });
}

std::optional<Excess> bucket_excess(const Rules& rules, Admissions& admitted, Time now) {
  const Duration blur = clock_error(rules);
  // Half a token is far more than rounding can make of it.
  if (admitted.most_spent(now) + 0.5 <
      static_cast<double>(limiter_capacity(rules)) + bucket_refill(rules, blur))
    return std::nullopt;
  const Admissions::Run run = admitted.last_run();
  const double refill = bucket_refill(rules, now - run.since + blur);
  if (static_cast<double>(run.cost - limiter_capacity(rules)) <= refill) return std::nullopt;
  const double whole = std::floor(refill);
  return Excess{
      .from = run.since,
      .until = now + scaled(rules[window], (whole + 1 - refill) / static_cast<double>(rules[limit])),
      .allowed = limiter_capacity(rules) + static_cast<std::int64_t>(whole)};
}

// A proven excess. It is reported when its stretch is over, so that the report has the whole damage.
struct Damage {
  Excess excess;
  std::int64_t cost = 0;
  Violation violation;

  void add(const Admissions::Entry& entry) {
    constexpr std::size_t most_calls_shown = 64;
    cost += entry.cost;
    if (violation.calls.size() < most_calls_shown) violation.calls.push_back(entry.call);
    add_process(violation, entry.process);
  }
};

class RateBound final : public CheckBase {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    if (too_coarse()) return;
    report_due(event.time);
    if (const auto* complete = event.as<Complete>()) {
      if (complete->call.op == ops::allow) completed(event, *complete);
    } else if (const auto* invoke = event.as<Invoke>()) {
      if (fixed() && invoke->call.op == ops::allow) {
        limiter(key_of(invoke->call)).windows.call_began(event.time);
      }
    } else if (const auto* quiet = event.as<Quiet>()) {
      if (const auto call = lingering_.take(quiet->call)) {
        limiter(*call).windows.call_ended(event.time);
      }
    }
  }

  Conclusion finish() override {
    report_due(never);
    if (too_coarse()) return clock_too_coarse(rules_);
    if (lingering_.overflowed()) return too_many_lingered();
    if (lost_sight_) {
      return Conclusion::gave_up(fmt::format(
          "a window's admitted calls did not fit among the {} that are remembered; use a shorter window or a "
          "lower limit",
          most_admissions));
    }
    return any_admitted_ ? Conclusion::held() : Conclusion::no_evidence("no call was admitted");
  }

 private:
  struct Limiter {
    explicit Limiter(const Rules& rules) : admitted(rules), windows(rules) {}
    Admissions admitted;
    FixedWindows windows;
    std::unique_ptr<Damage> damage;
  };

  [[nodiscard]] bool fixed() const { return rules_[contract] == Contract::fixed; }

  // Then no stretch in view could ever be too full, and `held` would mean nothing.
  [[nodiscard]] bool too_coarse() const {
    return rules_[contract] != Contract::bucket &&
           2 * rules_[resolution] >= windows_in_view * (rules_[window] - clock_slack);
  }

  Limiter& limiter(Key key) { return limiters_.emplace(key, rules_); }

  void completed(const Event& event, const Complete& complete) {
    const Item item = complete.call.items.front();
    if (complete.outcome == Outcome::ok) {
      any_admitted_ = true;
      if (is_oversized(rules_, complete.call)) {
        context_.report(oversized_admission(rules_, event, complete));
      } else {
        admit(item.key, {complete.started, complete.call.id, event.process, item.quantity}, event.time);
      }
    }
    if (!fixed()) return;
    if (complete.lingers) {
      lingering_.add(complete.call.id, item.key);
    } else {
      limiter(item.key).windows.call_ended(event.time);
    }
  }

  void admit(Key key, const Admissions::Entry& entry, Time now) {
    Limiter& state = limiter(key);
    if (state.damage) {
      if (entry.started < state.damage->excess.from) return;
      state.damage->add(entry);
      state.damage->violation.at = now;
      return;
    }
    if (admissions_ >= most_admissions) make_room(now);
    admissions_ -= state.admitted.size();
    state.admitted.add(entry, now);
    admissions_ += state.admitted.size();
    if (const std::optional<Excess> excess = find_excess(state, entry.started, now)) {
      open_damage(key, state, *excess, now);
    } else if (rules_[contract] != Contract::bucket) {
      lost_sight_ = lost_sight_ || state.admitted.may_have_forgotten(rules_[limit], now - rules_[window]);
    }
  }

  // Narrows the view until half the room is free.
  void make_room(Time now) {
    for (Duration view = (windows_in_view + 1) * rules_[window]; admissions_ > most_admissions / 2;
         view = view * 3 / 4) {
      admissions_ = 0;
      limiters_.for_each([&](Limiter& state) {
        state.admitted.forget_before(now - view + Duration(1));
        admissions_ += state.admitted.size();
      });
    }
  }

  std::optional<Excess> find_excess(Limiter& state, Time started, Time now) const {
    switch (rules_[contract]) {
      case Contract::sliding:
        return sliding_excess(rules_, state.admitted, now);
      case Contract::fixed:
        return state.windows.fit(state.admitted, started, now);
      case Contract::aligned:
        return aligned_excess(context_.header, state.admitted, now);
      case Contract::bucket:
      case Contract::weighted:
        break;
    }
    return bucket_excess(rules_, state.admitted, now);
  }

  // The key starts afresh, so that no later violation rests on the calls of this one.
  void open_damage(Key key, Limiter& state, const Excess& excess, Time now) {
    Damage damage{
        .excess = excess,
        .violation = {.since = std::min(excess.from, state.windows.phase_since()), .at = now, .keys = {key}}};
    for (const Admissions::Entry& entry : state.admitted.since(excess.from)) damage.add(entry);
    // A bucket's run can be older than the calls that are remembered.
    if (rules_[contract] == Contract::bucket) damage.cost = state.admitted.last_run().cost;
    state.damage = std::make_unique<Damage>(std::move(damage));
    due_.emplace(excess.until, key);
    admissions_ -= state.admitted.size();
    state.admitted.clear();
    state.windows.forget();
  }

  void report_due(Time now) {
    while (!due_.empty() && due_.begin()->first <= now) {
      std::unique_ptr<Damage>& damage = limiter(due_.begin()->second).damage;
      due_.erase(due_.begin());
      if (damage) report(std::move(*damage));
      damage.reset();
    }
  }

  void report(Damage damage) const {
    sort_distinct(damage.violation.processes);
    Violation& violation = damage.violation;
    violation.summary = fmt::format(
        "{} admitted {} within {}, from {} to {}, to {}. In that stretch {} allows at most {}{}.",
        keys_text(rules_, violation.keys), damage.cost, show_duration(violation.at - damage.excess.from),
        show_time(damage.excess.from), show_time(violation.at), clients_text(violation.processes),
        contract_text(rules_), damage.excess.allowed, fixed() ? ", whichever calls opened the windows" : "");
    violation.excess = damage.cost - damage.excess.allowed;
    context_.report(std::move(violation));
  }

  PerKey<Limiter> limiters_{rules_};
  Lingering<Key> lingering_;      // they may yet open a fixed window
  std::multimap<Time, Key> due_;  // when each open damage's stretch is over
  std::size_t admissions_ = 0;    // that the limiters remember
  bool lost_sight_ = false;
  bool any_admitted_ = false;
};

void draw_excess(const Scene& scene, Picture& picture) {
  const bool weighted = std::ranges::any_of(scene.events, [](const Event& event) {
    const auto* done = event.as<Complete>();
    return done != nullptr && done->call.op == ops::allow && done->call.items.front().quantity != 1;
  });
  picture.add_damage(scene.violation.excess, weighted ? "unit" : "call", "over the limit");
}

}  // namespace

CheckKind rate_bound() {
  return {.name = "rate-bound",
          .summary = "Admitted calls fit the limiter's contract: sliding, fixed, aligned, bucket or weighted",
          .required_by_default = true,
          .make =
              [](CheckContext context) {
                if (context.header.rules[contract] == Contract::weighted) return weighted_bound(context);
                return make_check<RateBound>(context);
              },
          .draw = draw_excess};
}

}  // namespace lockstep::inline workloads::limiter
