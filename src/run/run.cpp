#include "run/run.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "run/search_chooser.hpp"
#include "run/totals.hpp"
#include "run/workers.hpp"

namespace lockstep {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t first_trials_kept = 5;
// A trial with a call that never ends takes long, and a few of them say all that there is to say.
constexpr int most_stuck_trials = 10;

class Run {
 public:
  Run(const Assignment& assignment, const RunOptions& options, Output& output)
      : assignment_(assignment),
        plan_(assignment.plan),
        options_(options),
        output_(output),
        name_(output.reserve_name(plan_.scenario, plan_.recipe)),
        totals_(plan_) {}

  RunReport perform(RunReport report) {
    report_ = std::move(report);
    const bool live = plan_.settings.mode == Mode::live;
    if (options_.history != Keeping::none) {
      report_.history =
          fmt::format("histories/{}.jsonl{}", name_, live || options_.history == Keeping::all ? ".zst" : "");
      history_.emplace(output_.place(report_.history));
    }
    if (live) {
      play_live();
    } else {
      search();
    }
    if (history_) history_->close();
    totals_.report(report_, {});
    for (CheckReport& check : report_.checks) {
      if (check.result == Result::violated) check.witness = witness_of(check);
    }
    return std::move(report_);
  }

 private:
  void play_live() {
    Player player(assignment_);
    const auto on_time = [&](Time time) {
      options_.on_progress(std::chrono::duration<double>(time) / plan_.settings.duration);
    };
    const auto start = Clock::now();
    totals_.add(std::make_shared<Played>(player.play_live(history_ ? &*history_ : nullptr, on_time)));
    report_.elapsed = Clock::now() - start;
  }

  void search() {
    const auto start = Clock::now();
    Workers workers(assignment_, options_.jobs, plan_.trials, [&](Player& player, std::int64_t trial) {
      SearchChooser chooser(plan_, trial);
      return player.play(trial, chooser);
    });
    int stuck_trials = 0;
    while (auto next = workers.next()) {
      const auto played = std::make_shared<const Played>(std::move(*next));
      const bool example = totals_.add(played);
      if (example || options_.history == Keeping::all || played->header.trial < first_trials_kept)
        keep(*played);
      options_.on_progress(static_cast<double>(totals_.trials()) / static_cast<double>(plan_.trials));
      if (played->tally.unknown.contains(Cause::stuck) && ++stuck_trials == most_stuck_trials) {
        report_.notes.push_back(
            fmt::format("stopped early, after {} trials with calls that never ended", stuck_trials));
        break;
      }
    }
    report_.elapsed = Clock::now() - start;
  }

  void keep(const Played& played) {
    if (!history_) return;
    history_->begin_trial(played.header);
    for (const Event& event : played.events) history_->write(event);
  }

  Witness witness_of(const CheckReport& check) {
    const Played& played = totals_.example_of(check.name);
    const Violation& violation = played.findings_of(check.name)->example.value();
    const bool live = plan_.settings.mode == Mode::live;
    return {violation.summary, played.header.trial,
            live ? played.stories.at(check.name) : tell(played.events, violation, Telling::around)};
  }

  const Assignment& assignment_;
  const Plan& plan_;
  const RunOptions& options_;
  Output& output_;
  std::string name_;
  Totals totals_;
  RunReport report_;
  std::optional<HistoryWriter> history_;
};

}  // namespace

RunReport run(const Assignment& assignment, const RunOptions& options, Output& output) {
  const Plan& plan = assignment.plan;
  RunReport report{.scenario = plan.scenario,
                   .recipe = plan.recipe,
                   .mode = std::string(name_of(plan.settings.mode)),
                   .server = assignment.server.text(),
                   .seed = plan.seed};
  if (assignment.missing_commands.empty()) return Run(assignment, options, output).perform(std::move(report));
  report.verdict = Verdict::skipped;
  report.reasons = {fmt::format("{} has no {}", report.server, listed(assignment.missing_commands))};
  return report;
}

}  // namespace lockstep
