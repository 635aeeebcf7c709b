#include "base/errors.hpp"
#include "cli/publish.hpp"

namespace lockstep {
namespace {

constexpr std::string_view help = R"(Usage: lockstep report DIR

Prints the report in DIR again, and draws report.html, junit.xml and summary.md from its report.json.
The exit status is 0 whatever the report's verdict.

  lockstep report lockstep-out)";

}  // namespace

Exit report_verb(const Arguments& arguments) {
  const Flags flags(arguments, {});
  if (flags.print_help(help)) return Exit::pass;
  if (flags.operands().size() != 1) throw InputError("name one folder, as in `lockstep report lockstep-out`");
  const std::filesystem::path file = report_file(flags.operands().front());
  const Report report = read_report(file);
  draw_forms(report, read_report_text(file), Output(file.has_parent_path() ? file.parent_path() : "."));
  return Exit::pass;
}

}  // namespace lockstep
