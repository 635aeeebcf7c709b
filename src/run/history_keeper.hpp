#pragma once

#include "history/file.hpp"
#include "report/json.hpp"
#include "trial/run_spec.hpp"
#include "trial/totals.hpp"

namespace lockstep::run {

// Writes a run's history: the trials that are kept, and a summary that accounts for the others.
class HistoryKeeper {
 public:
  HistoryKeeper(const std::filesystem::path& path, const RunSpec& run_spec);

  // For a trial that is written as it is played.
  HistoryWriter& writer() { return writer_; }
  void keep(const TrialResult& trial_result);
  void leave_out(const std::shared_ptr<const TrialResult>& trial_result) { left_out_.add(trial_result); }
  // `evidence` is the whole run's, and `unjudged` its report before the verdict.
  void close(const Evidence& evidence, const RunReport& unjudged, report::Shard shard);

 private:
  HistoryWriter writer_;
  std::string facts_;
  Totals left_out_;
};

}  // namespace lockstep::run
