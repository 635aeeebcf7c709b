#include "run/run.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "load/live_trial.hpp"
#include "os/interrupt.hpp"
#include "report/timeline.hpp"
#include "run/prepare.hpp"
#include "run/witnesses.hpp"
#include "runtime/scheduler/scheduled_process.hpp"
#include "search/confirmation.hpp"
#include "search/determinism_check.hpp"
#include "search/search.hpp"
#include "search/search_chooser.hpp"
#include "search/workers.hpp"
#include "trial/run_trial.hpp"
#include "verdict/verdict.hpp"

namespace lockstep::run {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t first_trials_kept = 5;
constexpr std::int64_t trials_after_warning_sign = 2'000;
// A trial with a call that never ends takes long, and a few of them say all that there is to say.
constexpr int most_stuck_trials = 10;
constexpr int most_stuck_trials_of_adapter = 3;

class Run {
 public:
  Run(const RunSpec& spec, const RunOptions& options, Output& output, RunReport report)
      : spec_(spec),
        plan_(spec.plan),
        options_(options),
        output_(output),
        name_(output.reserve_name(plan_.scenario, plan_.recipe)),
        totals_(plan_),
        determinism_(spec),
        report_(std::move(report)) {}

  [[nodiscard]] const Evidence& evidence() const { return totals_.evidence; }

  RunReport perform() try {
    promise_orderly_end();
    const bool live = plan_.settings.mode == Mode::live;
    if (options_.history != Keeping::none) {
      report_.history =
          fmt::format("histories/{}.jsonl{}", name_, live || options_.history == Keeping::all ? ".zst" : "");
      history_.emplace(output_.place(report_.history), spec_);
    }
    try {
      run_trials();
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
    for (std::vector<TrialResult> worse = judge(); !worse.empty(); worse = judge()) {
      for (TrialResult& result : worse) {
        result.uncounted = true;
        keep(result);
        totals_.add(std::make_shared<const TrialResult>(std::move(result)));
      }
      report_ = unjudged;
    }
    add_setting_hints();
    if (history_) history_->close(evidence(), unjudged, shard_);
    return std::move(report_);
  } catch (const scheduler::Unschedulable&) {
    history_.reset();
    output_.discard(name_);
    throw;
  }

 private:
  // A search that was cut short may have missed an expected violation, as a shard may.
  [[nodiscard]] bool partial() const { return shard_.count > 1 || !evidence().gaps.empty(); }

  // It is a whole, plain search, which further trials may follow.
  [[nodiscard]] bool searched() const {
    return plan_.settings.mode == Mode::sim && !plan_.exhaustive && !options_.shard && !options_.fail_fast;
  }

  std::vector<TrialResult> judge() {
    decide(evidence(), terms_of(plan_), {options_.baseline ? &*options_.baseline : nullptr, partial()},
           report_);
    return add_witnesses(report_, totals_, spec_, options_.jobs, output_, name_,
                         !plan_.exhaustive && !options_.fail_fast);
  }

  void add_setting_hints() {
    const auto failed = std::ranges::find_if(
        report_.checks, [](const CheckReport& check) { return check.decisive() && check.fails(); });
    if (failed == report_.checks.end() || !searched() || plan_.expected || interrupt_signal() != 0) return;
    const TrialResult& failure = totals_.example_of(failed->name);
    if (failure.uncounted) return;
    try {
      std::ranges::move(search::setting_hints(spec_, failure, options_.jobs),
                        std::back_inserter(report_.notes));
    } catch (const Interrupted&) {
      report_.notes.emplace_back("the search under other settings was interrupted");
    } catch (const scheduler::Unschedulable&) {
      return;
    }
  }

  void run_regression(const Regression& regression) {
    stop_if_interrupted();
    const RunSpec recorded{regression.plan, spec_.files, spec_.server_program};
    Scripted chooser(regression.decisions);
    const auto result =
        std::make_shared<TrialResult>(search::TrialRunner(recorded).run(regression.trial, chooser));
    result->uncounted = true;
    if (totals_.add(result)) keep(*result);

    const Findings* findings = result->findings_of(regression.check);
    const auto unused = search::unused_decisions(regression.decisions, *result);
    std::string note =
        fmt::format("regression {}: {} {}", regression.file, regression.check,
                    findings != nullptr && findings->violations > 0 ? "breaks again" : "does not break");
    if (!plan_.requires_check(regression.check)) note += "; this scenario does not require it";
    if (!unused.empty()) note += "; no longer applies: " + listed(unused);
    report_.notes.push_back(std::move(note));
  }

  void run_trials() {
    if (shard_.index == 1) {
      for (const Regression& regression : spec_.regressions) run_regression(regression);
    }
    start_ = Clock::now();
    if (ends_on_failure()) return;
    if (plan_.settings.mode == Mode::live) {
      run_live();
    } else if (plan_.exhaustive) {
      search_exhaustively();
    } else {
      search();
    }
  }

  void run_live() {
    const auto on_time = [&](Time time) {
      if (time == Time()) start_ = Clock::now();
      options_.on_progress(std::chrono::duration<double>(time) / plan_.settings.duration);
    };
    const auto result = std::make_shared<TrialResult>(load::run_live(
        spec_, {options_.loops, history_ ? &history_->writer() : nullptr, on_time, stops_once_failed()}));
    totals_.add(result);
    std::ranges::copy(result->notes, std::back_inserter(report_.notes));
    report_.not_tested = result->not_tested;
    report_.load = result->load;
    report_.timeline_json = result->timeline_json;
  }

  void search_exhaustively() {
    const Coverage coverage = search::search_exhaustively(
        spec_, options_.jobs, [&](TrialResult result) { return take(std::move(result)); });
    (coverage.covered < coverage.asked ? totals_.evidence.gaps : report_.notes)
        .push_back(search::describe(coverage, evidence().trials));
    report_.coverage = coverage;
  }

  void search() {
    // Adapters and services get few trials by default, because theirs are costly.
    if (!search_from(0) || !suspects_more() || plan_.trials >= trials_after_warning_sign) return;
    report_.notes.push_back(
        fmt::format("the search went on after {} trials: {}", plan_.trials, warning_sign_->reason));
    extended_ = true;
    search_from(std::exchange(own_trials_, share_of(trials_after_warning_sign)));
  }

  // It ignores a baseline, so that the run which recorded one has searched just as far.
  [[nodiscard]] bool suspects_more() const {
    const auto proves_it = [&](const Findings& findings) {
      return findings.kind->name == warning_sign_->check && findings.untolerated();
    };
    const auto injected = [](const Evidence::Injections& injections) { return injections.count > 0; };
    return warning_sign_ && std::ranges::none_of(evidence().findings, proves_it) &&
           std::ranges::any_of(evidence().injections, injected);
  }

  [[nodiscard]] std::int64_t share_of(std::int64_t trials) const {
    return (trials + shard_.count - shard_.index) / shard_.count;
  }

  // False if it was stopped.
  bool search_from(std::int64_t first) {
    search::Workers workers(spec_, options_.jobs, own_trials_ - first,
                            [&](search::TrialRunner& runner, std::int64_t own) {
                              const std::int64_t trial = (first + own) * shard_.count + shard_.index - 1;
                              search::SearchChooser chooser(plan_, trial);
                              return search::sample_full_speed(runner, runner.run(trial, chooser));
                            });
    while (auto result = workers.next()) {
      if (!take(std::move(*result)) || (extended_ && !suspects_more())) return false;
    }
    return true;
  }

  // Under a baseline the violation may be a known one, with a new one still to come.
  [[nodiscard]] bool ends_on_failure() const {
    return options_.fail_fast && !options_.baseline && totals_.failed();
  }

  // False if the run should stop here.
  bool take(TrialResult trial) {
    std::optional<TrialResult> punctual = confirmation_.replacement_for(trial);
    if (punctual && !std::exchange(noted_rerun_, true)) {
      report_.notes.push_back(fmt::format(
          "trial {} is the first that ran again, because slowed polls or late timers broke a check",
          trial.header.trial));
    }
    const auto result = std::make_shared<const TrialResult>(std::move(punctual).value_or(std::move(trial)));
    const bool example = totals_.add(result);
    // Every shard keeps a trial, for its summary to follow.
    const bool early = result->header.trial < first_trials_kept || evidence().trials == 1;
    if (example || options_.history == Keeping::all || early) {
      keep(*result);
    } else if (history_) {
      history_->leave_out(result);
    }
    if (!result->notes.empty() && !std::exchange(noted_, true))
      report_.notes.push_back(fmt::format("in trial {}, {}", result->header.trial, result->notes.front()));
    if (evidence().trials == 1) report_.timeline_json = report::timeline_json(result->events);
    if (!warning_sign_ && plan_.adapter && plan_.default_trials)
      warning_sign_ = plan_.workload().warning_sign(result->events);
    if (interrupt_signal() == 0) determinism_.consider(*result, report_);

    const double time_used =
        plan_.time_budget ? std::chrono::duration<double>(Clock::now() - start_) / *plan_.time_budget : 0;
    options_.on_progress(
        std::max(time_used, static_cast<double>(evidence().trials) / static_cast<double>(own_trials_)));
    if (result->tally.unknown.contains(Cause::stuck) &&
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
    if (has_failed_enough()) {
      report_.not_tested.push_back(
          fmt::format("trials after the first {}: the service has failed, so only --trials runs more",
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

  // A service's trials and faults are costly, and in `sim` its failure has yet to be shrunk.
  [[nodiscard]] bool stops_once_failed() const {
    return plan_.traits.is_service && !options_.baseline && !plan_.expected;
  }

  [[nodiscard]] bool has_failed_enough() const {
    constexpr std::int64_t fewest_trials = 30;
    return stops_once_failed() && plan_.default_trials && !plan_.exhaustive && !options_.shard &&
           evidence().trials >= fewest_trials && evidence().trials < own_trials_ && totals_.failed();
  }

  void note_interruption() { report_.interrupted = totals_.evidence.tally.interrupted = true; }

  void keep(const TrialResult& result) {
    if (history_) history_->keep(result);
  }

  const RunSpec& spec_;
  const Plan& plan_;
  const RunOptions& options_;
  Output& output_;
  const report::Shard shard_ = options_.shard.value_or(report::Shard());
  std::int64_t own_trials_ = share_of(plan_.trials);
  std::string name_;
  Totals totals_;
  search::DeterminismCheck determinism_;
  search::Confirmation confirmation_{spec_};
  RunReport report_;
  std::optional<HistoryKeeper> history_;
  Clock::time_point start_ = Clock::now();
  std::optional<WarningSign> warning_sign_;
  bool extended_ = false;
  int stuck_trials_ = 0;
  bool noted_ = false;
  bool noted_rerun_ = false;
};

// Shards of one run agree in this, whatever their machines and folders.
std::uint64_t identity_of(const RunSpec& spec) {
  const Plan& plan = spec.plan;
  std::vector<std::string> parts = {LOCKSTEP_VERSION, spec.server.text(), scenario::resolved_json(plan),
                                    spec.files.text,
                                    plan.expected ? "expects " + joined(*plan.expected, ",") : ""};
  for (const auto& [name, text] : spec.files.scripts) parts.push_back(text);
  for (const auto& [figure, bound, op, percentile] : plan.thresholds) {
    parts.push_back(fmt::format("{} {} {} {}", name_of(figure), bound, op, name_of(percentile)));
  }
  std::uint64_t identity = 0;
  for (const std::string& part : parts) identity = mix(identity, hash_text(part));
  return identity;
}

// A run that lasts until it has tried its faults is no load test, nor is one that is in live by necessity.
LoadDetail load_detail_of(const Plan& plan) {
  if (plan.settings.mode == Mode::sim || plan.is_open("mode")) return LoadDetail::none;
  const bool tries_faults = plan.sweep || (plan.settings.open_ended && !plan.faults.empty());
  return tries_faults ? LoadDetail::brief : LoadDetail::full;
}

void run_in_its_mode(const RunSpec& spec, const RunOptions& options, Output& output, report::Report& report) {
  stop_if_interrupted();
  const Plan& plan = spec.plan;
  RunReport own{.scenario = plan.scenario,
                .recipe = plan.recipe,
                .mode = std::string(name_of(plan.settings.mode)),
                .server = spec.server.text(),
                .seed = plan.seed,
                .load_detail = load_detail_of(plan)};
  Evidence evidence;
  if (spec.missing_commands.empty()) {
    const RunSpec fitted = plan.settings.mode == Mode::sim ? fitted_for_sim(spec) : spec;
    own.not_tested = fitted.plan.not_tested;
    Run work(fitted, options, output, std::move(own));
    report.runs.push_back(work.perform());
    evidence = work.evidence();
  } else {
    own.verdict = Verdict::skipped;
    own.reasons = {fmt::format("{} has no {}", own.server, listed(spec.missing_commands))};
    report.runs.push_back(std::move(own));
  }
  report.shard = options.shard;
  if (options.shard) report.shard_runs.push_back({identity_of(spec), terms_of(plan), std::move(evidence)});
}

}  // namespace

void run(const RunSpec& spec, const RunOptions& options, Output& output, report::Report& report) {
  std::string why;
  try {
    run_in_its_mode(spec, options, output, report);
    return;
  } catch (const scheduler::Unschedulable& error) {
    why = error.what();
  }
  if (!spec.fall_back)
    throw refusal_of_sim(spec.plan.adapter.value(), why, spec.plan.exhaustive || options.shard);
  RunSpec live = spec.fall_back(why);
  for (const std::string& notice : live.notices) options.on_notice(live.plan.scenario + ": " + notice);
  // A comparison has set these.
  live.plan.policy.required = spec.plan.policy.required;
  live.plan.expected = spec.plan.expected;
  live.plan.thresholds = spec.plan.thresholds;
  run_in_its_mode(live, options, output, report);
}

}  // namespace lockstep::run
