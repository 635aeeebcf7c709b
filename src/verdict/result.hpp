#pragma once

#include "check/check.hpp"
#include "verdict/evidence.hpp"
#include "verdict/load.hpp"

namespace lockstep::inline verdict {

enum class Verdict : std::uint8_t { pass, fail, inconclusive, skipped };
constexpr auto names_of(Verdict) { return name_list("pass", "fail", "inconclusive", "skipped"); }

struct StoryLine {
  enum class Kind : std::uint8_t { command, fault, note };
  Kind kind{};
  Time time{};
  Process process{};
  std::string op;  // the function that sent a command
  std::string text;
  std::string reply;
  int repeats = 1;
  int omitted = 0;  // of a note that stands in for lines that are left out here: how many
};

constexpr auto names_of(StoryLine::Kind) { return name_list("command", "fault", "note"); }

// The commands and faults that led to a violation.
struct Story {
  std::vector<StoryLine> lines;
  int omitted = 0;  // lines left out
  // In a history of Jepsen's, "line" or "entry": its times count these, and its processes are the file's own.
  std::string unit;

  [[nodiscard]] std::int64_t count(StoryLine::Kind kind) const {
    return std::ranges::count(lines, kind, &StoryLine::kind);
  }
};

struct Witness {
  std::string summary;
  std::int64_t trial = 0;
  Story story;
  std::string picture_json;  // its damage and swim lanes, for the page to draw; may be empty
  std::string replay;        // relative to the report's folder; empty in `live`
  // The names of the faults that it took. Known only once it is shrunk.
  std::optional<std::vector<std::string>> causes;
  std::string tolerated_by;  // the name of a fault, or `stall_cause`; empty if it is not tolerated
  std::string fix;           // a sentence on what usually fixes it, where that is known
};

enum class Change : std::uint8_t { fresh, fixed, unchanged };
constexpr auto names_of(Change) { return name_list("new", "mended", "unchanged"); }

struct CheckReport {
  std::string name;
  Result result{};
  std::string reason;  // for `unknown` or `skipped`
  std::string rule;    // what it demands, if it is of a user's own workload
  bool required = false;
  bool expected = false;        // [expect] wants it violated
  std::int64_t violations = 0;  // the tolerated ones among them
  std::int64_t tolerated = 0;
  NamedCounts tolerated_by;  // the same, by the name of a fault, or `stall_cause`
  std::string allowed_by;    // what keeps its violations from failing: a file and line, a flag, or "default"
  std::optional<Witness> witness;
  std::vector<Witness> other_witnesses;  // in `sim`: one for each further cause
  std::optional<Change> change;          // against the baseline; absent if it is violated in neither

  [[nodiscard]] bool decisive() const { return required && violations > tolerated; }
  // It fails the run: by a violation that was neither expected nor known, or by the want of an expected one.
  [[nodiscard]] bool fails() const {
    return expected ? !decisive() : decisive() && change != Change::unchanged;
  }
};

// A threshold on a figure, from the scenario or from the baseline.
struct GateReport {
  std::string name;     // "latency.acquire.p99", "baseline.throughput"
  Result result{};      // `unknown` without samples
  std::string summary;  // the figure and its bound, as a sentence
};

// What an exhaustive search tried.
struct Coverage {
  int asked = 0;     // the most unusual decisions in a trial
  int covered = -1;  // every trial with at most this many was tried
  int clients = 0;
  int calls = 0;
  std::vector<std::string> varied;  // kinds of decision
  std::vector<std::string> not_varied;
};

// How much of its load figures a run is to show unasked.
enum class LoadDetail : std::uint8_t {
  none,   // nobody asked for real time
  brief,  // it is in live to try its faults there
  full,   // a load test
};
constexpr auto names_of(LoadDetail) { return name_list("none", "brief", "full"); }

// One recipe under one scenario on one server.
struct RunReport {
  std::string scenario;
  std::string recipe;
  std::string mode;
  std::string server;
  std::uint64_t seed = 0;

  Verdict verdict{};
  std::vector<std::string> reasons;     // for the verdict, where the checks do not speak for themselves
  std::vector<std::string> notes;       // what else the reader should know
  std::vector<std::string> not_tested;  // what was left out, and why

  bool interrupted = false;
  std::int64_t trials = 0;
  std::int64_t reruns = 0;  // trials that ran again on another server
  std::string difference;   // the first that one showed, if any did
  std::optional<Coverage> coverage;
  std::uint64_t digest = 0;
  std::string history;  // relative to the report's folder, if kept
  Duration elapsed{};   // real time, of the trials alone
  Tally tally;
  std::map<std::string, Percentiles> latency;  // by operation
  Load load;
  LoadDetail load_detail{};
  std::map<std::string, std::int64_t> faults;
  std::string timeline_json;  // throughput, latency and faults over time, for the page to draw; may be empty
  std::vector<CheckReport> checks;
  std::vector<GateReport> gates;

  [[nodiscard]] std::int64_t faults_injected() const {
    std::int64_t total = 0;
    for (const auto& [name, count] : faults) total += count;
    return total;
  }
  [[nodiscard]] const CheckReport* find_check(std::string_view name) const {
    const auto found = std::ranges::find(checks, name, &CheckReport::name);
    return found == checks.end() ? nullptr : &*found;
  }
};

Verdict overall_verdict(const std::vector<RunReport>& runs);
// "3 runs (2 pass, 1 fail)".
std::string verdicts_text(const std::vector<RunReport>& runs);

}  // namespace lockstep::inline verdict
