// A story is made in three steps. Each event that could be a line becomes a draft with a weight
// (story_draft.cpp). The drafts that hold the cause get more (story_race.cpp, story_cause.cpp). Then the
// lightest give way to notes that say what is left out (story_length.cpp).
#pragma once

#include "check/symptoms.hpp"
#include "redis/protocol/command_effects.hpp"
#include "report/story_scope.hpp"

namespace lockstep::report {

enum class Weight : std::uint8_t {
  aside,     // it has no part in the violation
  repeated,  // its client did the same before and after
  context,   // others did it to the violation's keys meanwhile
  named,     // of the violation's own calls, or about its subject
  telling,   // of a call that raced or met a fault; or a rare write
  cause,
};

struct Draft {
  StoryLine line;  // that of a command has no text yet: most are never shown
  Weight weight{};
  const CallSpan* span = nullptr;
  const Exchange* command = nullptr;
  const FaultStart* fault = nullptr;

  // Of a command:
  std::string title;
  const std::string* key = nullptr;  // its first; for a request to a declared server, the server's name
  redis::Effect effect{};
  bool changed = false;  // the data, as far as its reply and its call's outcome tell
  bool to_declared_server = false;
  bool about_subject = false;
  bool merged = false;  // a NOSCRIPT, which the line of the script's second try tells

  // Of a fault:
  std::vector<Process> sharers;  // the involved clients that it hit as well, in the same process
};
using Drafts = std::vector<Draft>;

inline void raise(Draft& draft, Weight weight) { draft.weight = std::max(draft.weight, weight); }
// Makes `telling` those of the calls' lines that were to be shown anyway.
void raise_calls(Drafts& drafts, const std::set<const CallSpan*>& calls);

// StoryLine::op of a command.
inline std::string op_of(const CallSpan& span, bool background) {
  return std::string(background ? "task" : name_of(span.call->op));
}

// The field or member that a command reads, if it reads only one.
const std::string* member_read_by(const Draft& draft);
std::set<std::string_view> members_read_by_named(const Drafts& drafts);
bool changes_only_what_it_names(const Draft& draft);

// In the order of the events, which they point into.
Drafts drafts_of(const Scene& scene, const StoryScope& scope);

// Indices of the drafts of a Symptoms::Race.
struct RaceDrafts {
  std::size_t read = 0;
  std::size_t rival = 0;
  std::size_t write = 0;
  bool maybe_other_member = false;  // the rival is a script that does not name the field that was read
};
std::optional<RaceDrafts> weigh_race(Drafts& drafts, const Scene& scene);
void weigh_counted_keys(Drafts& drafts, const Violation& violation);
void clear_suspects(Drafts& drafts);
void weigh_rare_writes(Drafts& drafts, const StoryScope& scope);
void weigh_faults(Drafts& drafts, const StoryScope& scope);
void clear_other_keys(Drafts& drafts);
void weigh_context(Drafts& drafts, const StoryScope& scope);
void weigh_transactions(Drafts& drafts);
void weigh_repeats(Drafts& drafts);

struct LineChoice {
  std::vector<bool> shown;  // by draft
  bool complete = true;     // nothing but what is aside or repeated had to go
};
// Of a `whole` scene all is shown that fits. Otherwise, a race that `explains` it leaves little to add.
LineChoice choose_lines(const Drafts& drafts, bool whole, bool explains);
Story story_of(const Drafts& drafts, const LineChoice& choice);

}  // namespace lockstep::report
