#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "history/file.hpp"
#include "report/json.hpp"
#include "trial/run_spec.hpp"
#include "trial/totals.hpp"

namespace lockstep::run {

// The folder that receives a run's files.
class Output {
 public:
  // Makes the folder, and proves that it can be written. Throws InputError.
  explicit Output(std::filesystem::path folder);

  // A name for one run's files, made of safe characters and not given out before.
  std::string reserve_name(const std::string& scenario, const std::string& recipe);
  // Removes what the run of that name has written, and frees the name.
  void discard(const std::string& name);
  // Where a file with this relative path goes. Its folder is made.
  [[nodiscard]] std::filesystem::path place(const std::string& relative) const;
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path folder_;
  std::set<std::string> names_;
};

// Writes a run's history: the trials that are kept, and a summary that accounts for the others.
class HistoryKeeper {
 public:
  HistoryKeeper(const std::filesystem::path& path, const RunSpec& spec);

  // For a trial that is written as it is run.
  HistoryWriter& writer() { return writer_; }
  void keep(const TrialResult& result);
  void leave_out(const std::shared_ptr<const TrialResult>& result) { left_out_.add(result); }
  // `evidence` is the whole run's, and `unjudged` its report before the verdict.
  void close(const Evidence& evidence, const RunReport& unjudged, report::Shard shard);

 private:
  HistoryWriter writer_;
  std::string facts_;
  decltype(Policy::sources) sources_;
  Totals left_out_;
};

}  // namespace lockstep::run
