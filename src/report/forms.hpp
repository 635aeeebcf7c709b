#pragma once

#include <filesystem>
#include <string>

#include "base/text.hpp"
#include "report/cases.hpp"
#include "report/columns.hpp"
#include "verdict/result.hpp"

namespace lockstep::report {

// The word that sums a report up.
Cell headline(Verdict verdict);

struct TerminalOptions {
  bool verbose = false;  // every witness, table and count
  int other_lines = 0;   // that the caller prints, and for which a pass leaves room
};

// The witnesses that fail a run, a table for each scenario, and the verdict; a pass within 15 lines, and load
// tables beyond those. `folder` is the report's.
std::string terminal_report(const std::vector<RunReport>& runs, const std::filesystem::path& folder,
                            const Painter& painter, const TerminalOptions& options);

// One violation, in sentences and commands.
std::string witness_text(const std::string& recipe, const CheckReport& check, const Painter& painter);
// Those of all the check's causes, each with its replay command. Like stories are told once, unless
// `every_story`.
std::string witnesses_text(const std::string& recipe, CheckReport check, const std::filesystem::path& folder,
                           const Painter& painter, bool every_story = false);
// Why a violation does not fail the run, and how it compares with the baseline, in brackets. May be empty.
std::string standing_text(const CheckReport& check);
// "2,000 trials".
std::string counted_with_commas(std::int64_t count, std::string_view noun);

// What to type in order to replay a witness. `folder` is the report's, and `replay` is relative to it.
inline std::string replay_command(const std::filesystem::path& folder, const std::string& replay) {
  return "lockstep replay " + printable(path_as_word(folder / replay));
}

// junit.xml: a suite for each run, with a case for the run itself, each check and each gate. `folder` is the
// report's.
std::string junit_xml(const std::vector<RunReport>& runs, const std::filesystem::path& folder);
// The same for one suite that is no run's.
std::string junit_xml(const Suite& suite, Duration elapsed);

// summary.md, in GitHub's Markdown. `folder` is the report's. To stay within `most_bytes` it leaves out whole
// parts, the failures last, and says so; it is empty if not even the verdict fits.
std::string summary_markdown(const std::vector<RunReport>& runs, const std::filesystem::path& folder,
                             std::size_t most_bytes);

inline constexpr std::size_t largest_page = 4'900'000;

// The text of report.html, from that of report.json.
// Throws InputError if the text is no report, and EnvironmentError if the page's sources are not installed.
std::string report_html(const std::string& report_json);

// What the page draws (PageData in reports/js/types.d.ts), as JSON of at most `room` bytes that is safe
// inside a script element. What does not fit is left out, the least telling first, and counted. Throws
// InputError.
std::string page_data(const std::string& report_json, std::size_t room);

}  // namespace lockstep::report
