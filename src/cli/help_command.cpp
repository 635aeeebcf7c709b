#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "cli/subcommands.hpp"
#include "os/files.hpp"
#include "report/columns.hpp"

namespace lockstep::cli {
namespace {

Exit perform_help(const Flags& flags) {
  const Arguments& subcommands = flags.operands();
  if (flags.has("man") && !subcommands.empty())
    throw InputError("--man takes no subcommand: the one page has them all");
  if (subcommands.size() > 1) throw InputError("name one subcommand, as in `lockstep help run`");
  if (!subcommands.empty()) {
    print(help_of(subcommand_named(subcommands.front())));
  } else {
    print(flags.has("man") ? read_text_file(built_in_root() / "lockstep.1") : overview());
  }
  return Exit::pass;
}

}  // namespace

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

Subcommand help_command() {
  return {.name = "help",
          .summary = "Show a subcommand's flags and examples",
          .operands = "[SUBCOMMAND]",
          .description =
              "Shows what `lockstep SUBCOMMAND --help` shows. Without a subcommand, it lists them all.",
          .examples = {{"The subcommands", "help"}, {"The flags and examples of one", "help run"}},
          .flags = {{"man", "", "print the man page, in roff"}},
          .perform = perform_help};
}

}  // namespace lockstep::cli
