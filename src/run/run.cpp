#include "run/run.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "run/difference.hpp"
#include "run/examiner.hpp"
#include "run/exhaustive.hpp"
#include "run/search_chooser.hpp"
#include "run/witnesses.hpp"
#include "run/workers.hpp"

namespace lockstep {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t first_trials_kept = 5;
// A trial with a call that never ends takes long, and a few of them say all that there is to say.
constexpr int most_stuck_trials = 10;

class Run {
 public:
  Run(const Assignment& assignment, const RunOptions& options, Output& output, RunReport report)
      : assignment_(assignment),
        plan_(assignment.plan),
        options_(options),
        output_(output),
        name_(output.reserve_name(plan_.scenario, plan_.recipe)),
        totals_(plan_),
        examiner_(assignment),
        report_(std::move(report)) {}

  RunReport perform() {
    const bool live = plan_.settings.mode == Mode::live;
    if (options_.history != Keeping::none) {
      report_.history =
          fmt::format("histories/{}.jsonl{}", name_, live || options_.history == Keeping::all ? ".zst" : "");
      history_.emplace(output_.place(report_.history));
    }
    for (const Regression& regression : assignment_.regressions) play_regression(regression);

    start_ = Clock::now();
    if (!(options_.fail_fast && totals_.failed())) play();
    report_.elapsed = Clock::now() - start_;
    if (history_) history_->close();
    totals_.report(report_, gaps_);
    add_witnesses(report_, totals_, assignment_, options_.jobs, output_, name_);
    return std::move(report_);
  }

 private:
  void play_regression(const Regression& regression) {
    const Assignment recorded{regression.plan, assignment_.files, assignment_.server_program};
    Scripted chooser(regression.decisions);
    const auto played = std::make_shared<Played>(Player(recorded).play(regression.trial, chooser));
    played->regression = true;
    if (totals_.add_findings(played)) keep(*played);

    const Findings* findings = played->findings_of(regression.check);
    const auto unused = unused_decisions(regression.decisions, *played);
    std::string note =
        fmt::format("regression {}: {} is {}", regression.file, regression.check,
                    findings != nullptr && findings->violations > 0 ? "violated again" : "not violated");
    if (!contains(plan_.policy.required, regression.check)) note += "; this scenario does not require it";
    if (!unused.empty()) note += "; no longer applies: " + listed(unused);
    report_.notes.push_back(std::move(note));
  }

  void play() {
    if (plan_.settings.mode == Mode::live) {
      play_live();
    } else if (plan_.exhaustive) {
      play_exhaustively();
    } else {
      search();
    }
  }

  void play_live() {
    const auto on_time = [&](Time time) {
      options_.on_progress(std::chrono::duration<double>(time) / plan_.settings.duration);
    };
    Player player(assignment_);
    start_ = Clock::now();
    totals_.add(std::make_shared<Played>(player.play_live(history_ ? &*history_ : nullptr, on_time)));
  }

  void play_exhaustively() {
    const Coverage coverage = search_exhaustively(assignment_, options_.jobs,
                                                  [&](Played played) { return take(std::move(played)); });
    (coverage.covered < coverage.asked ? gaps_ : report_.notes)
        .push_back(describe(coverage, totals_.trials()));
    report_.coverage = coverage;
  }

  void search() {
    Workers workers(assignment_, options_.jobs, plan_.trials, [&](Player& player, std::int64_t trial) {
      SearchChooser chooser(plan_, trial);
      return player.play(trial, chooser);
    });
    while (auto played = workers.next()) {
      if (!take(std::move(*played))) break;
    }
  }

  // False if the run should stop here.
  bool take(Played trial) {
    const auto played = std::make_shared<const Played>(std::move(trial));
    const bool example = totals_.add(played);
    if (example || options_.history == Keeping::all || played->header.trial < first_trials_kept)
      keep(*played);
    examiner_.consider(*played, report_);

    const double time_used =
        plan_.time_budget ? std::chrono::duration<double>(Clock::now() - start_) / *plan_.time_budget : 0;
    options_.on_progress(
        std::max(time_used, static_cast<double>(totals_.trials()) / static_cast<double>(plan_.trials)));
    if (played->tally.unknown.contains(Cause::stuck) && ++stuck_trials_ == most_stuck_trials) {
      // Unless that fails the run, the trials that were asked for are still owed.
      gaps_.push_back(
          fmt::format("stopped early, after {} trials with calls that never ended", stuck_trials_));
      return false;
    }
    return time_used < 1 && !(options_.fail_fast && totals_.failed());
  }

  void keep(const Played& played) {
    if (!history_) return;
    history_->begin_trial(played.header);
    for (const Event& event : played.events) history_->write(event);
  }

  const Assignment& assignment_;
  const Plan& plan_;
  const RunOptions& options_;
  Output& output_;
  std::string name_;
  Totals totals_;
  Examiner examiner_;
  RunReport report_;
  std::optional<HistoryWriter> history_;
  std::vector<std::string> gaps_;
  Clock::time_point start_;
  int stuck_trials_ = 0;
};

}  // namespace

RunReport run(const Assignment& assignment, const RunOptions& options, Output& output) {
  const Plan& plan = assignment.plan;
  RunReport report{.scenario = plan.scenario,
                   .recipe = plan.recipe,
                   .mode = std::string(name_of(plan.settings.mode)),
                   .server = assignment.server.text(),
                   .seed = plan.seed};
  if (assignment.missing_commands.empty())
    return Run(assignment, options, output, std::move(report)).perform();
  report.verdict = Verdict::skipped;
  report.reasons = {fmt::format("{} has no {}", report.server, listed(assignment.missing_commands))};
  return report;
}

}  // namespace lockstep
