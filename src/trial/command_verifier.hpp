#pragma once

#include <unordered_set>

#include "os/scratch_folder.hpp"
#include "trial/redis_access.hpp"
#include "workload/client.hpp"
#include "workload/plan.hpp"
#include "workload/verifier.hpp"
#include "workload/verify_spec.hpp"

namespace lockstep::inline trial {

// Ends a trial, whose later calls would meet what earlier ones have left behind.
class ResetFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Runs the commands of [verify] for one trial of any target, in either world.
class CommandVerifier final : public Verifier {
 public:
  CommandVerifier(TrialContext& context, const Plan& plan, const Target& target);

  // Is shown each event of the trial.
  void observe(const Event& event);

  // Throws ResetFailed.
  Task<> begin_round() override;
  [[nodiscard]] bool due() const override { return !keeps_calls_ || context_.now() >= next_due_; }
  Task<> verify(CallId id) override;

 private:
  struct Ran {
    std::string failure;  // completes "the command"; empty if its output can be trusted
    std::string output;
  };

  Task<Ran> run(const Template* command, VerifySpec::Hangs* hangs, int input);
  Placeholders values_for(const Template& command);
  void write_calls();
  std::string new_findings(std::string_view output);

  TrialContext& context_;
  const Plan& plan_;
  const VerifySpec& spec_ = *plan_.verify;
  const Target& target_;
  // What the command looks at outlasts a restock, so it is shown the calls of all rounds.
  bool keeps_calls_;
  std::unique_ptr<RedisAccess> redis_ = make_redis_access(context_);
  std::optional<ScratchFolder> scratch_;  // if the target has none

  Descriptor calls_;  // a file without a name
  std::string unwritten_;
  std::uint64_t digest_ = 0;  // of the calls so far
  std::int64_t round_ = 0;
  std::unordered_set<std::uint64_t> told_;  // hashes of the findings on those calls
  Time next_due_{};
};

}  // namespace lockstep::inline trial
