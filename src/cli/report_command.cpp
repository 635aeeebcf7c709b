#include "base/errors.hpp"
#include "cli/publish.hpp"

namespace lockstep::cli {
namespace {

Exit perform_report(const Flags& flags) {
  if (flags.operands().size() != 1) throw InputError("name one folder, as in `lockstep report lockstep-out`");
  const std::filesystem::path file = report::report_file(flags.operands().front());
  // A mistyped name must not become a folder.
  std::error_code ignored;
  if (!std::filesystem::exists(flags.operands().front(), ignored)) report::read_report(file);
  OutFolder out(file.parent_path());
  draw_forms(report::read_report(file), report::read_report_text(file), out,
             {.verbose = flags.has("verbose")});
  return Exit::pass;
}

}  // namespace

Subcommand report_command() {
  return {
      .name = "report",
      .summary = "Draw a report's other forms again from its report.json",
      .operands = "DIR",
      .description =
          R"(Prints the report in DIR again, and draws report.html, junit.xml and summary.md from its report.json.
The exit status is 0 whatever the report's verdict.)",
      .examples = {{"The last run's", "report lockstep-out"},
                   {"With every witness and table", "report lockstep-out --verbose"}},
      .flags = {verbose_flag()},
      .perform = perform_report};
}

}  // namespace lockstep::cli
