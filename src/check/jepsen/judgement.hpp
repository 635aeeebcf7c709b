#pragma once

#include "check/jepsen/models.hpp"
#include "check/linear/decide.hpp"

namespace lockstep::inline check::jepsen {

struct Judgement {
  linear::Answer answer = linear::Answer::linearizable;
  std::string summary;  // of a violation, in sentences; or why it is unknown, and how far it got

  // Of a violation. They index History::calls.
  std::uint32_t culprit = 0;
  CallList in_flight;  // with it, on its object
  CallList before;     // the last few that had ended
  std::vector<std::string> possible;
};

// Throws InputError for a call that the model lacks, and OutOfBudget before the search has begun.
Judgement judge(const History& history, ModelName model, linear::Budget& budget, const Start& start = {},
                bool explain = true);
// Every read has the total, by default the first read's; no negative balance; and no money in an unknown
// account.
Judgement audit_bank(const History& history, std::optional<std::int64_t> total, linear::Budget& budget);

// The calls around the culprit, among these.
void add_context(const History& history, const CallList& calls, Judgement& judgement);
// "write 3", "cas [1 2]", "read"; and what a read returned, or else nothing.
std::string request_text(const History& history, const Call& call);
std::string reply_text(const History& history, const Call& call);
// "Process 3's read of 4 (line 10 to 12)".
std::string call_text(const History& history, const Call& call, bool capital = false);

}  // namespace lockstep::inline check::jepsen
