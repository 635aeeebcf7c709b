#include "base/errors.hpp"
#include "cli/flags.hpp"
#include "cli/help.hpp"
#include "os/files.hpp"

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
