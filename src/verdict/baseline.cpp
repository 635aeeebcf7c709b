#include "verdict/baseline.hpp"

#include <set>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace lockstep::inline verdict {
namespace {

// Below this a difference in latency is the scheduler's doing.
constexpr Duration least_slowdown = std::chrono::milliseconds(1);

std::optional<Change> change_of(const CheckReport& now, const CheckReport* before) {
  const bool was_violated = before != nullptr && before->violations > 0;
  if (now.violations == 0)
    return was_violated && now.result == Result::held ? std::optional(Change::fixed) : std::nullopt;
  // A violation that only a fault used to bring about is new when it is not tolerated.
  const bool worse =
      !was_violated || (now.violations > now.tolerated && before->violations == before->tolerated);
  return worse ? Change::fresh : Change::unchanged;
}

}  // namespace

Baseline::Baseline(std::vector<RunReport> runs, const std::string& file, double margin)
    : runs_(std::move(runs)), margin_(margin) {
  std::set<std::array<std::string, 4>> names;
  for (const RunReport& run : runs_) {
    if (names.insert({run.scenario, run.recipe, run.mode, run.server}).second) continue;
    throw InputError(
        fmt::format("{}: it has two runs of {} in a scenario called {}, which a baseline cannot tell apart; "
                    "give the scenario files different names",
                    file, run.recipe, run.scenario));
  }
}

// On the same server if there is such a run; a server's upgrade must not make every violation new.
const RunReport* Baseline::counterpart(const RunReport& run) const {
  const RunReport* found = nullptr;
  for (const RunReport& before : runs_) {
    const bool same = before.scenario == printable(run.scenario, true) &&
                      before.recipe == printable(run.recipe, true) && before.mode == run.mode;
    if (same && before.verdict != Verdict::skipped && (found == nullptr || before.server == run.server))
      found = &before;
  }
  return found;
}

void Baseline::compare(RunReport& run) const {
  const RunReport* before = counterpart(run);
  if (before == nullptr)
    run.notes.emplace_back(
        "the baseline has no run of this scenario, recipe and mode, so any violation is new");
  for (CheckReport& check : run.checks) {
    check.change = change_of(check, before == nullptr ? nullptr : before->find_check(check.name));
    if (check.decisive() && !check.expected && !check.fails()) check.allowed_by = "--baseline";
  }
  if (before == nullptr) return;
  const auto is_new = [](const CheckReport& check) { return check.change == Change::fresh && check.fails(); };
  if (before->trials < run.trials && std::ranges::any_of(run.checks, is_new)) {
    run.notes.push_back(
        fmt::format("the baseline ran only {}, so it may have missed what is new here; to tell, run the old "
                    "code with --trials {}",
                    counted(before->trials, "trial"), run.trials));
  }
  compare_speed(*before, run);
}

void Baseline::compare_speed(const RunReport& before, RunReport& run) const {
  const auto add_gate = [&](std::string name, bool slower, const std::string& now, const std::string& then) {
    run.gates.push_back(
        {std::move(name), slower ? Result::violated : Result::held,
         fmt::format("{}, against the baseline's {}, with a margin of {:g}%", now, then, 100 * margin_)});
  };
  // The median alone, because the tail is the faults' doing. Where some calls wait and others do not, it
  // leaps between the two from seed to seed, so it must also have left nine in ten of the earlier calls
  // behind.
  for (const auto& [op, percentiles] : run.latency) {
    const auto earlier = before.latency.find(op);
    if (earlier == before.latency.end()) continue;
    const Duration now = percentiles.at(number(Percentile::p50));
    const Duration then = earlier->second.at(number(Percentile::p50));
    add_gate(fmt::format("baseline.latency.{}.p50", op),
             now > scaled(then, 1 + margin_) && now - then > least_slowdown &&
                 now > earlier->second.at(number(Percentile::p90)),
             show_duration(now), show_duration(then));
  }
  if (!before.load.calls_per_s) return;
  const double now = run.load.calls_per_s.value_or(0);
  add_gate("baseline.throughput", now * (1 + margin_) < *before.load.calls_per_s,
           fmt::format("{:.1f} calls a second", now), fmt::format("{:.1f}", *before.load.calls_per_s));
}

}  // namespace lockstep::inline verdict
