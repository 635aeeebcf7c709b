#pragma once

#include "check/judge.hpp"
#include "client/lua_recipe.hpp"
#include "history/file.hpp"
#include "report/load.hpp"
#include "report/story.hpp"
#include "report/tally.hpp"
#include "run/assignment.hpp"
#include "run/decisions.hpp"

namespace lockstep {

// All that came of one trial.
struct Played {
  Header header;
  std::uint64_t hash = 0;
  std::vector<Findings> findings;
  Tally tally;
  bool demand_exceeded = false;
  std::vector<std::int64_t> landed;  // strikes, by the plan's faults

  // In `sim`:
  Decisions decisions;
  std::vector<Event> events;
  std::map<std::string, std::string> scripts;  // of a trial with a violation: what the recipe had loaded
  bool regression = false;
  std::vector<Asked> asked;  // only from play_listening
  // In `live`, where events are not kept: each example's story and picture, by check.
  std::map<std::string_view, Story> stories;
  Load load;
  std::map<std::string_view, std::string> pictures;
  std::string timeline_json;

  [[nodiscard]] const Findings* findings_of(std::string_view check) const;
};

// A server and an instance of the recipe, which play trials one after another, on the thread that made them.
class Player {
 public:
  explicit Player(const Assignment& assignment);

  Played play(std::int64_t trial, Chooser& chooser);
  Played play_listening(std::int64_t trial, Chooser& chooser);
  // Streams the history to `history`, if there is one. `on_time` is told the trial's time now and then.
  Played play_live(HistoryWriter* history, const std::function<void(Time)>& on_time);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const World& world() const { return *world_; }
  [[nodiscard]] const RecipeFiles& files() const { return recipe_.files(); }

 private:
  // `keep` sees each event before the judge does, and returns where it has put it.
  void perform(Played& played, Chooser& chooser, const std::function<const Event&(Event)>& keep,
               Judge::OnExample on_example);
  [[nodiscard]] Header header_of(std::int64_t trial) const;

  const Plan& plan_;
  std::string scenario_json_;
  std::unique_ptr<World> world_;
  LuaRecipe recipe_;
};

}  // namespace lockstep
