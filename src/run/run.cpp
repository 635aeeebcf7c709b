#include "run/run.hpp"

#include <fmt/format.h>

#include "os/interrupt.hpp"
#include "base/text.hpp"
#include "report/timeline.hpp"
#include "verdict/verdict.hpp"
#include "search/difference.hpp"
#include "trial/dry_run.hpp"
#include "search/determinism_check.hpp"
#include "search/exhaustive.hpp"
#include "run/history_keeper.hpp"
#include "load/live_trial.hpp"
#include "search/search_chooser.hpp"
#include "search/setting_hints.hpp"
#include "run/witnesses.hpp"
#include "search/workers.hpp"
#include "runtime/scheduler/scheduled_process.hpp"

namespace lockstep {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t first_trials_kept = 5;
// A trial with a call that never ends takes long, and a few of them say all that there is to say.
constexpr int most_stuck_trials = 10;
constexpr int most_stuck_trials_of_adapter = 3;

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
    try {
      return play_and_judge();
    } catch (const scheduler::Unschedulable&) {
      history_.reset();
      output_.discard(name_);
      throw;
    }
  }

  [[nodiscard]] const Evidence& evidence() const { return totals_.evidence; }

 private:
  RunReport play_and_judge() {
    promise_orderly_end();
    const bool live = plan_.settings.mode == Mode::live;
    if (options_.history != Keeping::none) {
      report_.history =
          fmt::format("histories/{}.jsonl{}", name_, live || options_.history == Keeping::all ? ".zst" : "");
      history_.emplace(output_.place(report_.history), assignment_);
    }
    try {
      play();
    } catch (const Interrupted&) {
      // A live run had not begun. In `sim` the trial at hand is dropped, and those before it count.
      if (live && !totals_.failed()) throw;
      note_interruption();
    } catch (const scheduler::Unschedulable& why) {
      // `live` might not find the violation again.
      if (!totals_.failed()) throw;
      report_.notes.push_back(
          fmt::format("the search stopped early: in the next trial the adapter {}", why.what()));
    }
    report_.elapsed = Clock::now() - start_;
    const RunReport unjudged = report_;
    for (std::vector<Played> worse = judge(); !worse.empty(); worse = judge()) {
      for (Played& played : worse) {
        played.uncounted = true;
        keep(played);
        totals_.add(std::make_shared<const Played>(std::move(played)));
      }
      report_ = unjudged;
    }
    add_setting_hints();
    if (history_) history_->close(evidence(), unjudged, shard_);
    return std::move(report_);
  }

  // A search that was cut short may have missed an expected violation, as a shard may.
  [[nodiscard]] bool partial() const { return shard_.count > 1 || !evidence().gaps.empty(); }

  // It is a whole, plain search, which further trials may follow.
  [[nodiscard]] bool searched() const {
    return plan_.settings.mode == Mode::sim && !plan_.exhaustive && !options_.shard && !options_.fail_fast;
  }

  std::vector<Played> judge() {
    decide(evidence(), terms_of(plan_), {options_.baseline ? &*options_.baseline : nullptr, partial()},
           report_);
    return add_witnesses(report_, totals_, assignment_, options_.jobs, output_, name_,
                         plan_.adapter && searched());
  }

  void add_setting_hints() {
    const auto failed = std::ranges::find_if(
        report_.checks, [](const CheckReport& check) { return check.decisive() && check.fails(); });
    if (failed == report_.checks.end() || !searched() || plan_.expected || interrupt_signal() != 0) return;
    const Played& failure = totals_.example_of(failed->name);
    if (failure.uncounted) return;
    try {
      std::ranges::move(setting_hints(assignment_, failure, options_.jobs),
                        std::back_inserter(report_.notes));
    } catch (const Interrupted&) {
      report_.notes.emplace_back("the search under other settings was interrupted");
    } catch (const scheduler::Unschedulable&) {
      return;
    }
  }

  void play_regression(const Regression& regression) {
    stop_if_interrupted();
    const Assignment recorded{regression.plan, assignment_.files, assignment_.server_program};
    Scripted chooser(regression.decisions);
    const auto played = std::make_shared<Played>(Player(recorded).play(regression.trial, chooser));
    played->uncounted = true;
    if (totals_.add(played)) keep(*played);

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
    if (shard_.index == 1) {
      for (const Regression& regression : assignment_.regressions) play_regression(regression);
    }
    start_ = Clock::now();
    if (ends_on_failure()) return;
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
      if (time == Time()) start_ = Clock::now();
      options_.on_progress(std::chrono::duration<double>(time) / plan_.settings.duration);
    };
    const auto played = std::make_shared<Played>(lockstep::play_live(
        assignment_, {options_.loops, history_ ? &history_->writer() : nullptr, on_time}));
    totals_.add(played);
    std::ranges::copy(played->notes, std::back_inserter(report_.notes));
    report_.not_tested = played->not_tested;
    report_.load = played->load;
    report_.timeline_json = played->timeline_json;
  }

  void play_exhaustively() {
    const Coverage coverage = search_exhaustively(assignment_, options_.jobs,
                                                  [&](Played played) { return take(std::move(played)); });
    (coverage.covered < coverage.asked ? totals_.evidence.gaps : report_.notes)
        .push_back(describe(coverage, evidence().trials));
    report_.coverage = coverage;
  }

  void search() {
    Workers workers(assignment_, options_.jobs, own_trials_, [&](Player& player, std::int64_t own) {
      const std::int64_t trial = own * shard_.count + shard_.index - 1;
      SearchChooser chooser(plan_, trial);
      return player.play(trial, chooser);
    });
    while (auto played = workers.next()) {
      if (!take(std::move(*played))) break;
    }
  }

  // Under a baseline the violation may be a known one, with a new one still to come.
  [[nodiscard]] bool ends_on_failure() const {
    return options_.fail_fast && !options_.baseline && totals_.failed();
  }

  // False if the run should stop here.
  bool take(Played trial) {
    std::optional<Played> punctual = plan_.adapter ? examiner_.replacement_for(trial) : std::nullopt;
    const bool replaced = punctual.has_value();
    const auto played = std::make_shared<const Played>(std::move(punctual).value_or(std::move(trial)));
    const bool example = totals_.add(played);
    // Every shard keeps a trial, for its summary to follow.
    const bool early = played->header.trial < first_trials_kept || evidence().trials == 1;
    if (example || options_.history == Keeping::all || early) {
      keep(*played);
    } else if (history_) {
      history_->leave_out(played);
    }
    if (!played->notes.empty() && !std::exchange(noted_, true))
      report_.notes.push_back(fmt::format("in trial {}, {}", played->header.trial, played->notes.front()));
    if (evidence().trials == 1) report_.timeline_json = timeline_json(played->events);
    if (interrupt_signal() == 0 && !replaced) examiner_.consider(*played, report_);

    const double time_used =
        plan_.time_budget ? std::chrono::duration<double>(Clock::now() - start_) / *plan_.time_budget : 0;
    options_.on_progress(
        std::max(time_used, static_cast<double>(evidence().trials) / static_cast<double>(own_trials_)));
    if (played->tally.unknown.contains(Cause::stuck) &&
        ++stuck_trials_ == (plan_.adapter ? most_stuck_trials_of_adapter : most_stuck_trials)) {
      // Unless that fails the run, the trials that were asked for are still owed.
      totals_.evidence.gaps.push_back(
          fmt::format("stopped early, after {} trials with calls that never ended", stuck_trials_));
      return false;
    }
    if (has_sent_enough()) {
      report_.not_tested.push_back(fmt::format(
          "trials after the first {}: the adapter sends many commands, so only --trials runs more",
          evidence().trials));
      return false;
    }
    if (interrupt_signal() != 0) note_interruption();
    return time_used < 1 && !report_.interrupted && !ends_on_failure();
  }

  // By commands, not by time, so that the digest repeats.
  [[nodiscard]] bool has_sent_enough() const {
    constexpr std::int64_t fewest_trials = 50;
    constexpr std::int64_t most_commands = 300'000;
    return plan_.adapter && plan_.default_trials && !plan_.exhaustive && !options_.shard &&
           evidence().trials >= fewest_trials && evidence().trials < own_trials_ &&
           evidence().tally.commands > most_commands;
  }

  void note_interruption() { report_.interrupted = totals_.evidence.tally.interrupted = true; }

  void keep(const Played& played) {
    if (history_) history_->keep(played);
  }

  const Assignment& assignment_;
  const Plan& plan_;
  const RunOptions& options_;
  Output& output_;
  const Shard shard_ = options_.shard.value_or(Shard());
  const std::int64_t own_trials_ = (plan_.trials + shard_.count - shard_.index) / shard_.count;
  std::string name_;
  Totals totals_;
  Examiner examiner_;
  RunReport report_;
  std::optional<HistoryKeeper> history_;
  Clock::time_point start_ = Clock::now();
  int stuck_trials_ = 0;
  bool noted_ = false;
};

// Shards of one run agree in this, whatever their machines and folders.
std::uint64_t identity_of(const Assignment& assignment) {
  const Plan& plan = assignment.plan;
  std::vector<std::string> parts = {LOCKSTEP_VERSION, assignment.server.text(), resolved_json(plan),
                                    assignment.files.text,
                                    plan.expected ? "expects " + joined(*plan.expected, ",") : ""};
  for (const auto& [name, text] : assignment.files.scripts) parts.push_back(text);
  for (const auto& [figure, bound, op, percentile] : plan.thresholds) {
    parts.push_back(fmt::format("{} {} {} {}", name_of(figure), bound, op, name_of(percentile)));
  }
  std::uint64_t identity = 0;
  for (const std::string& part : parts) identity = mix(identity, hash_text(part));
  return identity;
}

void run_as_assigned(const Assignment& assignment, const RunOptions& options, Output& output,
                     Report& report) {
  stop_if_interrupted();
  const Plan& plan = assignment.plan;
  RunReport own{.scenario = plan.scenario,
                .recipe = plan.recipe,
                .mode = std::string(name_of(plan.settings.mode)),
                .server = assignment.server.text(),
                .seed = plan.seed};
  Evidence evidence;
  if (assignment.missing_commands.empty()) {
    const Assignment fitted = plan.settings.mode == Mode::sim ? fitted_for_sim(assignment) : assignment;
    own.not_tested = fitted.plan.not_tested;
    Run played(fitted, options, output, std::move(own));
    report.runs.push_back(played.perform());
    evidence = played.evidence();
  } else {
    own.verdict = Verdict::skipped;
    own.reasons = {fmt::format("{} has no {}", own.server, listed(assignment.missing_commands))};
    report.runs.push_back(std::move(own));
  }
  report.shard = options.shard;
  if (options.shard)
    report.shard_runs.push_back({identity_of(assignment), terms_of(plan), std::move(evidence)});
}

}  // namespace

void run(const Assignment& assignment, const RunOptions& options, Output& output, Report& report) {
  std::string why;
  try {
    run_as_assigned(assignment, options, output, report);
    return;
  } catch (const scheduler::Unschedulable& error) {
    why = error.what();
  }
  if (!assignment.fall_back) throw refusal_of_sim(assignment.plan.recipe, why);
  Assignment live = assignment.fall_back(why);
  for (const std::string& notice : live.notices) options.on_notice(live.plan.scenario + ": " + notice);
  // A comparison has set these.
  live.plan.policy.required = assignment.plan.policy.required;
  live.plan.expected = assignment.plan.expected;
  live.plan.thresholds = assignment.plan.thresholds;
  run_as_assigned(live, options, output, report);
}

}  // namespace lockstep
