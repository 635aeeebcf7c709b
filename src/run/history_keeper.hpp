#pragma once

#include "history/file.hpp"
#include "report/json.hpp"
#include "trial/totals.hpp"

namespace lockstep {

// Writes a run's history: the trials that are kept, and a summary that accounts for the others.
class HistoryKeeper {
 public:
  HistoryKeeper(const std::filesystem::path& path, const Assignment& assignment);

  // For a trial that is written as it is played.
  HistoryWriter& writer() { return writer_; }
  void keep(const Played& played);
  void leave_out(const std::shared_ptr<const Played>& played) { left_out_.add(played); }
  // `evidence` is the whole run's, and `unjudged` its report before the verdict.
  void close(const Evidence& evidence, const RunReport& unjudged, Shard shard);

 private:
  HistoryWriter writer_;
  std::string facts_;
  Totals left_out_;
};

}  // namespace lockstep
