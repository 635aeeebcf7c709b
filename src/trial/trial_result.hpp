#pragma once

#include "check/judge.hpp"
#include "trial/decisions.hpp"
#include "verdict/evidence.hpp"
#include "verdict/load.hpp"
#include "verdict/result.hpp"

namespace lockstep::inline trial {

// All that came of one trial.
struct TrialResult {
  Header header;
  const CheckSuite* checks = nullptr;
  std::uint64_t hash = 0;
  std::vector<Findings> findings;
  Tally tally;
  bool demand_exceeded = false;
  std::vector<std::int64_t> injected;  // injections, by the plan's faults

  // In `sim`:
  int clients = 0;
  std::int64_t skipped_steps = 0;           // by slowing its polls
  std::vector<std::string> varied;          // the settings that it drew: their names,
  std::vector<std::string> drawn_settings;  // and their keys and values
  Decisions decisions;
  std::vector<Event> events;
  std::map<std::string, std::string> scripts;  // of a trial with a violation: what the recipe had loaded
  // A regression, or a witness that is no longer tolerated once shrunk: judged with the others, but no part
  // of the digest or the counts.
  bool uncounted = false;
  // The hash of the run with slowed polls or late timers that this one counts in place of. The digest takes
  // that, so as not to depend on which trials came before, as in a shard.
  std::optional<std::uint64_t> replaced_hash;
  std::optional<std::string> difference;  // of a witness: how it went otherwise when it was run again
  std::map<std::size_t, std::string> ttl_remarks;  // of a witness, by the index of a script's event
  std::vector<Asked> asked;                        // only from run_listening
  // In `live`, where events are not kept: each example's witness, by check.
  std::map<std::string_view, Witness> witnesses;
  Load load;
  std::string timeline_json;
  std::vector<std::string> notes;
  std::vector<std::string> not_tested;

  [[nodiscard]] const Findings* findings_of(std::string_view check) const {
    const auto found =
        std::ranges::find(findings, check, [](const Findings& each) { return each.kind->name; });
    return found == findings.end() ? nullptr : &*found;
  }
};

}  // namespace lockstep::inline trial
