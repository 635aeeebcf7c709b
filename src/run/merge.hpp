#pragma once

#include "report/json.hpp"
#include "run/output.hpp"
#include "verdict/verdict.hpp"

namespace lockstep::run {

// All the shards of one run. Throws InputError if one is missing, repeated, foreign or damaged.
class Shards {
 public:
  explicit Shards(const std::vector<std::string>& folders);

  [[nodiscard]] bool includes(const std::filesystem::path& folder) const;
  // The report that the unsharded run would have made. Its replay files and histories are copied to `output`.
  [[nodiscard]] report::Report merge(const Baseline* baseline, const Output& output) const;

 private:
  struct Part {
    std::filesystem::path folder;
    report::Report report;
    report::Shard shard;
  };

  void refuse_foreign(const Part& part) const;
  void refuse_missing() const;
  [[nodiscard]] RunReport merge_run(std::size_t run, const Baseline* baseline, const Output& output) const;

  std::vector<Part> parts_;  // by index
};

}  // namespace lockstep::run
