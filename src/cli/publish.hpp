#pragma once

#include "cli/out_folder.hpp"
#include "cli/subcommands.hpp"
#include "report/forms.hpp"
#include "report/json.hpp"
#include "verdict/baseline.hpp"

// What the subcommands that end in a report share.
namespace lockstep::cli {

Flag baseline_flag();
Flag margin_flag();
Flag verbose_flag();
std::optional<Baseline> baseline_of(const Flags& flags);

Exit exit_for(Verdict verdict);

// Prints the report, and writes report.json and every other form. Returns the exit status of its verdict.
Exit publish(const report::Report& report, OutFolder& out, report::TerminalOptions terminal = {});
// The same from a report.json that is there already.
void draw_forms(const report::Report& report, const std::string& json, OutFolder& out,
                report::TerminalOptions terminal);

}  // namespace lockstep::cli
