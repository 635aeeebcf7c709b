#pragma once

#include "report/json.hpp"

// What a run writes into its history beside the events, so that `lockstep check` comes to the same verdict.
// The readers throw std::exception.
namespace lockstep::report {

// "run" of each header.
struct RunFacts {
  std::string server;
  Terms terms;
};

// The last line of a run.
struct RunSummary {
  Evidence
      left_out;  // of the trials that the history does not hold, with the whole run's gaps and complaints
  std::vector<std::string> notes;
  bool interrupted = false;
  int shard_count = 1;
  std::vector<int> shards = {1};  // that it sums up
  std::vector<std::string> not_tested;
  LoadDetail load_detail = LoadDetail::full;
  decltype(Policy::sources) sources;  // not among the facts, in which all shards must agree

  // Adds another shard's.
  void absorb(const RunSummary& other);
  [[nodiscard]] bool has_all_shards() const { return std::ssize(shards) >= shard_count; }
};

std::string run_facts_json(const RunFacts& facts);
RunFacts read_run_facts(const std::string& json);

std::string run_summary_json(const RunSummary& summary);
RunSummary read_run_summary(const std::string& json, const Workload& workload);

}  // namespace lockstep::report
