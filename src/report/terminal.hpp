#pragma once

#include <filesystem>

#include "base/text.hpp"
#include "report/columns.hpp"
#include "verdict/result.hpp"

namespace lockstep::report {

// The word that sums a report up.
Cell headline(Verdict verdict);

// The violations, then a table for each scenario, then the verdict. `folder` is the report's.
std::string terminal_report(const std::vector<RunReport>& runs, const std::filesystem::path& folder,
                            const Painter& painter);

// One violation, in sentences and commands.
std::string witness_text(const std::string& recipe, const CheckReport& check, const Painter& painter);
// With its replay command. Empty if the check has none.
std::string other_witness_text(const std::string& recipe, CheckReport check,
                               const std::filesystem::path& folder, const Painter& painter);

// What to type in order to replay a witness. `folder` is the report's, and `replay` is relative to it.
inline std::string replay_command(const std::filesystem::path& folder, const std::string& replay) {
  const std::string file = (folder / replay).string();
  // It must not pass for a flag.
  return "lockstep replay " + printable(shell_word(file.starts_with('-') ? "./" + file : file));
}

}  // namespace lockstep::report
