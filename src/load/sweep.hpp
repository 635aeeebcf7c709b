#pragma once

#include "runtime/core/trial_context.hpp"
#include "scenario/scenario.hpp"

namespace lockstep::load {

// Decides a run in real time by method: it learns the points of calls that meet no fault, injects each
// fault at each in order, and then ends the load. Rivals are held back until the injection, so that it hits a
// call that wins.
class Sweep final : public Chooser {
 public:
  // `others` decides all but the faults that are left to chance.
  Sweep(const Plan& plan, Chooser& others) : plan_(plan), others_(others) {}

  // Is to be shown each point before the faults are, and each event.
  void reach(TrialContext& context, const Point& point);
  void observe(const Event& event);
  int choose(const Question& question) override;

  // From 0 to 1.
  [[nodiscard]] double share_done() const;
  [[nodiscard]] std::string summary() const;

 private:
  struct Place {
    Site site{};
    Op op{};
    int ordinal = 0;  // of the command in its call, from 1; 0: none, or in the background
    std::string command;
    bool operator==(const Place&) const = default;
  };
  struct Target {
    Place place;
    std::string fault;
    bool needs_rivals = false;
  };
  enum class Phase : std::uint8_t { idle, learning, armed };

  Task<> drive(TrialContext* context);
  Task<> learn(TrialContext* context);
  Task<bool> inject_next(TrialContext* context);
  Task<> hold_all(TrialContext* context);
  // Until the condition holds, the time is up or the recovery phase begins.
  static Task<> await(TrialContext* context, Duration longest, std::function<bool()> condition);
  void let_one_go();
  void let_all_go();
  [[nodiscard]] static std::string describe(const Target& target);

  const Plan& plan_;
  Chooser& others_;
  bool begun_ = false;
  Phase phase_ = Phase::idle;
  Place place_;  // the latest
  std::optional<CallId> call_;
  std::vector<Target> targets_;
  std::size_t next_ = 0;
  std::vector<std::string> missed_;

  bool holding_ = false;
  std::vector<std::pair<int, std::shared_ptr<Gate>>> held_;  // by slot
  int solo_slot_ = 0;
  int solo_iterations_ = 0;
  std::optional<CallId> faulted_call_;
  bool faulted_call_refused_ = false;
  std::set<FaultId> open_faults_;
};

}  // namespace lockstep::load
