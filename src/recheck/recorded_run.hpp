#pragma once

#include <optional>

#include "check/suite.hpp"
#include "history/file.hpp"
#include "history/rules.hpp"
#include "recheck/recheck.hpp"
#include "report/history_summary.hpp"
#include "trial/recorder.hpp"
#include "trial/totals.hpp"
#include "workload/workload.hpp"

namespace lockstep::recheck {

// What judging needs of a header's scenario. Another program may leave out any of it.
struct RecordedScenario {
  std::string name = "history";
  std::string recipe = "recorded";
  std::string mode = "live";
  std::uint64_t seed = 0;
  Policy policy;
  std::vector<std::string> faults;
  std::vector<std::string> named_faults;  // these must be injected
};

// A name that is none of lockstep's faults stays as it is.
std::string fault_meant(const std::string& typed);

// The trials of one run, as they come from a history. `place` is a header's file and line.
class RecordedRun {
 public:
  RecordedRun(const Header& first, const RunContext& context, const std::string& place,
              const Rechecking& options);

  [[nodiscard]] bool includes(const Header& header, const RunContext& context) const;
  void begin_trial(const Header& header, const RunContext& context, const std::string& place);
  void feed(Event&& event);
  [[nodiscard]] const Workload& workload() const { return workload_; }
  // `broken_off` says why the history was not read to its end, if it was not.
  RunReport finish(const std::optional<report::RunSummary>& summary, std::string broken_off);

 private:
  struct Trial {
    std::int64_t index = 0;
    bool regression = false;
    bool recovery = false;
    std::int64_t open_calls = 0;
    Time end{};
    std::map<FaultId, std::string> faults;  // that have not ended
  };

  void end_trial();
  [[nodiscard]] Evidence evidence_with(const std::optional<report::RunSummary>& summary) const;

  const Rechecking& options_;
  const Workload& workload_;
  std::string facts_json_;
  std::string scenario_json_;
  RecordedScenario scenario_;  // of the trial at hand
  Terms terms_;
  RunReport report_;
  const Plan plan_{};  // only the evidence of `totals_` is used
  Totals totals_{plan_};
  std::map<std::string, std::int64_t> injected_;
  std::string unfinished_;  // about the first trial that did not reach its end
  Trial trial_;
  std::optional<Recorder> recorder_;
};

}  // namespace lockstep::recheck
