// Which of a trial's calls and faults bear on a violation.
#pragma once

#include <map>
#include <set>

#include "report/witness.hpp"

namespace lockstep::report {

struct CallSpan {
  const Call* call = nullptr;
  Process process{};
  Time started{};
  Time ended = never;
  bool refused = false;
  bool unknown = false;
  bool plain_success = false;  // its result says all
  const Event* last_command = nullptr;
};

// "t1" is in "t1:node", and neither in "t12" nor in "slot1"; "9" is not in "309".
bool has_word(std::string_view text, const std::string& subject);

// A Lua invariant that names one call has judged it by earlier ones. For its story, this adds the calls that
// its sentence quotes, each operation's success with the most equal arguments, and all that followed the one
// of the named call's own operation.
Violation with_earlier_calls(std::span<const Event> events, Violation violation);

class StoryScope {
 public:
  // `whole`: all that the contenders did up to the violation bears on it, as in a trial that is shrunk.
  StoryScope(std::span<const Event> events, const Violation& violation, bool whole);

  [[nodiscard]] const CallSpan* span_of(CallId id) const;
  // The violation names it, or it hid a lost connection, which no check can see.
  [[nodiscard]] bool named(CallId id) const;
  // It is named, or it worked on the violation's keys meanwhile.
  [[nodiscard]] bool matters(CallId id) const;
  [[nodiscard]] bool involves(Process process) const { return involved_.contains(process); }
  // It hit somebody or something that the violation concerns, and was not over before that began.
  [[nodiscard]] bool matters(const Event& event, const FaultStart& fault) const;
  // Time::min() if it missed.
  [[nodiscard]] Time end_of(const FaultStart& fault) const;

  // The tokens, orders or tasks that the violation is about.
  [[nodiscard]] const std::set<std::string>& subjects() const { return subjects_; }
  [[nodiscard]] bool mentions_subject(const Exchange& exchange) const;
  // A worker's commands belong to its client's latest call, whatever they are about. So where there are
  // workers, the story follows the violation's subject instead.
  [[nodiscard]] bool follows_subjects() const { return has_workers_ && !subjects_.empty(); }
  // A finding of `verify` that names calls says which of a whole round's matter.
  [[nodiscard]] bool focused() const { return !focus_.empty(); }
  // The time of the violation, or the end of a named call if that is later.
  [[nodiscard]] Time last_named() const { return last_named_; }
  // The check could not tell which few calls are to blame.
  [[nodiscard]] bool names_many() const { return violation_.calls.size() > 5; }
  [[nodiscard]] bool any_resent() const { return any_resent_ && !focused(); }
  [[nodiscard]] bool any_guessed() const { return any_guessed_ && !focused(); }

 private:
  void survey(const Event& event);
  void note_if_cut(const Event& event, const Complete& done, const Event& cut);
  void find_focus();
  [[nodiscard]] bool overlaps_focus(Time from, Time to) const;
  [[nodiscard]] bool touches_its_keys(const Call& call) const;

  const Violation& violation_;
  bool whole_;
  std::map<CallId, CallSpan> calls_;
  std::map<FaultId, Time> fault_ends_;
  std::map<Process, const Event*> cuts_;
  std::vector<CallId> cut_calls_;
  bool any_resent_ = false;
  bool any_guessed_ = false;
  std::map<Process, Time> on_subject_since_;  // each client's first call about a subject
  std::set<Process> involved_;
  std::map<Process, std::pair<Time, Time>> focus_;  // from each client's first named call to its last
  std::set<std::string> subjects_;                  // of the report that proves it, or of its calls
  Time last_named_ = violation_.at;
  bool has_workers_ = false;
  bool only_probes_ = false;  // worked on the violation's keys, so the cause lies in them
};

}  // namespace lockstep::report
