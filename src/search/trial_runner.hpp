#pragma once

#include "history/file.hpp"
#include "run/prepare.hpp"
#include "trial/trial_result.hpp"
#include "trial/target.hpp"

namespace lockstep {

class Stretches;

// A server on the virtual clock and an instance of the target, which play trials one after another, on the
// thread that made them.
class Player {
 public:
  explicit Player(const Assignment& assignment);

  Played play(std::int64_t trial, Chooser& chooser);
  Played play_listening(std::int64_t trial, Chooser& chooser);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const World& world() const { return *world_; }

 private:
  const Plan& plan_;
  std::string scenario_json_;
  std::unique_ptr<World> world_;
  std::unique_ptr<Target> target_;
};

// Plays one trial of the plan in a world that has begun it. Returns the strikes, by the plan's faults.
// `foresee` is shown each point before the faults are.
std::vector<std::int64_t> stage_trial(World& world, Chooser& chooser, const Plan& plan, Subject& subject,
                                      std::function<void(Event&&)> record,
                                      const std::function<void(Stage&, const Point&)>& foresee = {},
                                      Stretches* stretches = nullptr);

// Plays, and puts the recipe's name before an InputError that lacks it.
void blaming_recipe(const Subject& subject, const std::function<void()>& play);

}  // namespace lockstep
