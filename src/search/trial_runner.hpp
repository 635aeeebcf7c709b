// Trials in `sim`: random and exhaustive search, shrinking and replay. Each is a chooser given to a
// TrialRunner. The same decisions give the same trial, however many workers there are.
#pragma once

#include "history/file.hpp"
#include "targets/lua/lua_recipe.hpp"
#include "trial/run_spec.hpp"
#include "trial/trial_result.hpp"

namespace lockstep::search {

// A server on the virtual clock and an instance of the target, which run trials one after another, on the
// thread that made them.
class TrialRunner {
 public:
  explicit TrialRunner(const RunSpec& spec);

  // `watches_ttls` fills TrialResult::ttl_remarks, at the cost of a PTTL for each command and key.
  TrialResult run(std::int64_t trial, Chooser& chooser, bool watches_ttls = false);
  TrialResult run_listening(std::int64_t trial, Chooser& chooser);
  // Runs it again to get them. One that does not repeat gets none.
  void add_ttl_remarks(TrialResult& result);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const World& world() const { return *world_; }

 private:
  const Plan& plan_;
  std::string scenario_json_;
  std::unique_ptr<World> world_;
  std::shared_ptr<lua::LuaRecipe> recipe_;  // or, for an adapter:
  std::shared_ptr<adapter::Snapshots> snapshots_;
};

}  // namespace lockstep::search
