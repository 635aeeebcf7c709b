#include "cli/help.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/flags.hpp"
#include "os/files.hpp"
#include "report/columns.hpp"

namespace lockstep::cli {

std::string overview() {
  report::Rows rows;
  for (const Subcommand& subcommand : all_subcommands())
    rows.push_back({{std::string(subcommand.name)}, {std::string(subcommand.summary)}});
  return fmt::format(R"(lockstep tests code that coordinates through Redis.

Usage: lockstep SUBCOMMAND [ARGUMENT...]
       lockstep --version

{}
`lockstep help SUBCOMMAND` shows a subcommand's flags and examples. To see it at work: lockstep run demo
Exit status: 0 pass, 1 violation, 2 bad usage or input, 3 inconclusive, 4 environment or internal error.
The manual is in {}
)",
                     report::in_columns(rows, 2, report::Painter(false)),
                     printable((installation_root() / "share/lockstep/docs").string()));
}

std::string help_of(const Subcommand& subcommand) {
  std::string examples;
  for (const Example& example : subcommand.examples)
    examples += fmt::format("  # {}\n  lockstep {}\n", example.purpose, example.arguments);
  return fmt::format("Usage: lockstep {} {}{}\n\n{}\n\nExamples:\n{}\n{}", subcommand.name,
                     subcommand.operands, subcommand.flags.empty() ? "" : " [FLAG...]",
                     subcommand.description, examples, flags_help(subcommand.flags));
}

}  // namespace lockstep::cli
