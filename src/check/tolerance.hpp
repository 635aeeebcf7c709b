#pragma once

#include <map>

#include "check/check.hpp"
#include "check/id_map.hpp"

namespace lockstep::inline check {

// At either limit the older half is forgotten.
inline constexpr std::size_t most_faults_kept = 100'000;
inline constexpr std::size_t most_stalls_kept = 100'000;

// Remembers a trial's faults and stalls, and tells whether a violation is tolerated because of them.
class Tolerance {
 public:
  enum class Answer : std::uint8_t {
    no,
    yes,
    too_brief,       // a tolerated fault met it, but cost too little time to be the cause by itself
    stall_or_fault,  // either may be the cause
    forgotten,       // it reaches back beyond what is remembered
  };

  explicit Tolerance(Duration time_scale) : time_scale_(time_scale) {}

  void feed(const Event& event);

  Answer by_fault(const Violation& violation, const std::vector<std::string>& tolerated);
  // The name of the fault behind the last answer of `by_fault`, unless that was `no`.
  [[nodiscard]] const std::string& last_met() const { return last_met_; }
  Answer by_stall(const Violation& violation, Timing timing);

 private:
  struct Fault {
    std::string name;  // empty if it missed
    FaultEffects effects;
    Process process{};
    std::vector<Key> keys;
    Time start{};
    Time end = never;
    Time client_died = never;
    FaultId id{};

    void annul() {
      name.clear();
      effects = {};
    }
    // No violation whose calls all began later can have met it.
    [[nodiscard]] Time over() const { return std::min(end, client_died); }
  };
  // The faults on one client, one key or everything, as indices into faults_.
  struct Target {
    boost::container::small_vector<std::uint32_t, 2> lasting;
    boost::container::small_vector<std::uint32_t, 2> ended;  // by their ends
  };

  void started(Fault fault);
  void ended(FaultId id, Time now);
  void void_cancels(Process process, Time since);
  void forget_faults();
  void stalled(Time since, Time now);
  bool explains_overrun(const Violation& violation, const Overrun& overrun,
                        const std::vector<std::string>& tolerated);
  template <typename Visit>
  void for_targets(const Fault& fault, Visit visit);
  template <typename Test>
  bool any_since(const Target* target, Time since, Test test) const;

  Duration time_scale_;
  std::string last_met_;
  std::vector<Fault> faults_;
  IdMap<FaultId, std::uint32_t> lasting_;
  IdMap<Process, Target> clients_;  // the harness stands for everything
  IdMap<Key, Target> keys_;
  std::map<std::string, Time, std::less<>> faults_forgotten_until_;  // by name
  std::vector<std::pair<Time, Time>> stalls_;
  Time stalls_forgotten_until_ = -never;
};

}  // namespace lockstep::inline check
