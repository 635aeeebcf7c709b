#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/core/trial_context.hpp"
#include "workload/rare_points.hpp"
#include "workload/settings.hpp"

namespace lockstep::inline workload {

// The course of a live run's faults: none, each alone, those that rare points still lack, then all mixed. One
// fault may repair what another broke, so the trial probes between the stretches. It counts how often each
// fault has met each point of each call.
class Stretches {
 public:
  // A fault whose times the scenario leaves to lockstep.
  struct Fault {
    std::string topic;
    bool at_birth = false;
    bool on_servers = false;
    bool last_variant_is_long = false;
    int injections = 0;        // at each point, each time that the faults have their turns
    bool opens_races = false;  // it does harm only if another client happens to act meanwhile
  };
  enum class Kind : std::uint8_t { no_fault, one_fault, rare_points, mixed };

  Stretches(const Settings& settings, std::vector<Fault> faults);

  void begin_next(const TrialContext& context);
  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool covered() const { return covered_; }
  // Whether its fault hits only new clients.
  [[nodiscard]] bool needs_new_clients() const {
    return kind_ == Kind::one_fault && faults_[current_].at_birth;
  }
  // Its time counts from now.
  void restart_clock() { began_ = last_progress_ = context_->now(); }
  // To be asked several times in each TTL or window.
  bool over();
  void count_iteration();
  // A fault was held back for a reason that will pass, so the stretch is not at a standstill.
  void postpone();

  // The answer to a question about a fault; nothing if it is left to the chooser's own pace.
  std::optional<int> answer(const Question& question, std::uint64_t seed);
  // The chooser has injected one.
  void note_injection() { last_injection_ = context_->now(); }
  // A new client's `setup` may repair damage that the last probes should find.
  [[nodiscard]] bool nearly_over() const;

  // The run has failed, so the rest is left out once it has lasted for its least duration.
  void cut_short() { failed_ = true; }
  // A run without a duration has had all that it needs.
  [[nodiscard]] bool finished() const { return finished_; }
  // From 0 to 1.
  [[nodiscard]] double share_done() const;
  // Why the run was too short to prove anything, if it was.
  [[nodiscard]] std::optional<std::string> shortfall(Duration elapsed) const;
  // The points that a fault met too seldom, because no call came by in time.
  [[nodiscard]] std::optional<std::string> points_missed() const;

 private:
  struct Count {
    int visits_without_faults = 0;
    int injections = 0;
  };
  using Counts = std::map<Spot, Count>;

  [[nodiscard]] static bool counts(const Spot& spot, const Count& count);
  // Of `each` injections at a point, those that this fault has to make.
  [[nodiscard]] int share_of(std::size_t fault, int each) const {
    return each / settings_.min_injections * faults_[fault].injections;
  }
  // How many more injections it takes for each of its points to have had that many.
  [[nodiscard]] int owed(std::size_t fault, int each) const;
  [[nodiscard]] int owed(int each) const;
  [[nodiscard]] bool has_time_for_rare_points() const;
  [[nodiscard]] bool has_room_for(const Fault& fault) const;
  int answer_for_rare_points(std::size_t fault, const Question& question, Count& count);
  [[nodiscard]] int nth_variant(std::size_t fault, const Question& question, int nth) const;
  int inject(std::size_t fault, const Question& question, Count& count, int variant);
  [[nodiscard]] bool at_standstill() const;
  [[nodiscard]] bool learns_points() const;
  [[nodiscard]] bool has_learnt_points() const;
  [[nodiscard]] Duration elapsed() const { return context_->now() - began_; }
  [[nodiscard]] bool past_share(double share) const;

  const Settings& settings_;
  Duration time_scale_;
  std::vector<Fault> faults_;   // in the order of their stretches
  std::vector<Counts> counts_;  // by fault
  RarePoints rare_;
  // By slot: the iteration that last had a fault at a rare point, and when.
  std::map<int, std::pair<int, Time>> last_hit_;
  const TrialContext* context_ = nullptr;
  Kind kind_ = Kind::no_fault;
  std::size_t current_ = 0;
  int target_;  // injections at each point; a long run goes through the faults again and again
  Time start_{};
  Time began_{};
  Time last_progress_{};
  Time last_injection_ = -never;
  Time last_busy_ = -never;  // a fault was still running
  std::int64_t iterations_ = 0;
  std::int64_t idle_iterations_ = 0;
  std::int64_t iterations_without_faults_ = 0;
  int skews_ = 0;
  bool skewing_ = false;
  bool sought_rare_points_ = false;
  bool covered_ = false;
  bool finished_ = false;
  bool failed_ = false;
};

}  // namespace lockstep::inline workload
