#include "cli/publish.hpp"

#include <cstdlib>
#include <fstream>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "compare/forms.hpp"
#include "os/interrupt.hpp"
#include "os/sudden_exit.hpp"

namespace lockstep::cli {
namespace fs = std::filesystem;
namespace {

// GitHub drops a step's summary that is any larger.
constexpr std::size_t largest_summary = std::size_t{1} << 20U;

double margin_of(const Flags& flags) {
  constexpr int widest = 100'000;
  const std::string text = flags.value("margin").value_or("100%");
  const auto percent = text.ends_with('%') ? parse_integer(text.substr(0, text.size() - 1)) : std::nullopt;
  if (!percent || *percent < 0 || *percent > widest)
    throw InputError(fmt::format("--margin {}: write a whole percentage, such as 25%", text));
  return static_cast<double>(*percent) / 100;
}

// A comparison has forms of its own.
struct Shown {
  Shown(const report::Report& whole, report::TerminalOptions options)
      : runs(whole.runs), shard(whole.shard), comparison(compare::comparison_of(whole)), terminal(options) {
    // The lines on the report's file and on the shard.
    terminal.other_lines += shard ? 2 : 1;
  }

  const std::vector<RunReport>& runs;
  std::optional<report::Shard> shard;
  std::optional<compare::Comparison> comparison;
  report::TerminalOptions terminal;
};

std::string summary_of(const Shown& report, const fs::path& folder, std::size_t most_bytes) {
  return report.comparison ? compare::comparison_markdown(*report.comparison, report.runs, folder, most_bytes)
                           : report::summary_markdown(report.runs, folder, most_bytes);
}

std::string junit_of(const Shown& report, const fs::path& folder) {
  if (!report.comparison) return report::junit_xml(report.runs, folder);
  Duration elapsed{};
  for (const RunReport& run : report.runs) elapsed += run.elapsed;
  return report::junit_xml(compare::comparison_suite(*report.comparison, report.runs, folder), elapsed);
}

// The verdict must not depend on it, so a failure is only told.
void append_step_summary(const Shown& report, const fs::path& folder) {
  const char* path = std::getenv("GITHUB_STEP_SUMMARY");
  if (path == nullptr || *path == 0) return;
  std::error_code missing;
  const std::uintmax_t size = fs::file_size(path, missing);
  const std::size_t used = (missing ? 0 : size) + 1;
  const std::string summary =
      used < largest_summary ? summary_of(report, folder, largest_summary - used) : "";
  std::ofstream file(path, std::ios::binary | std::ios::app);
  if (!summary.empty()) file << (used > 1 ? "\n" : "") << summary << std::flush;
  if (file && !summary.empty()) return;
  std::fputs(fmt::format("lockstep: GITHUB_STEP_SUMMARY ({}) {}; the summary is in summary.md\n",
                         printable(path), file ? "has no room left under its 1 MiB" : "cannot be written")
                 .c_str(),
             stderr);
}

void show(const Shown& report, const fs::path& folder) {
  const auto painter = report::Painter::for_stdout();
  if (report.comparison || report.terminal.verbose) print("\n");
  print(report.comparison ? compare::comparison_terminal(*report.comparison, report.runs, folder, painter)
                          : report::terminal_report(report.runs, folder, painter, report.terminal));
  if (!report.shard) return;
  print_line(fmt::format("This is shard {}/{}; `lockstep merge` gives the whole run's verdict.",
                         report.shard->index, report.shard->count));
}

// Adds the other forms to those given. The files come first, since the terminal's reader may keep us waiting.
void deliver(const Shown& report, const std::string& json, OutFolder::Forms forms, OutFolder& out) {
  forms["junit.xml"] = junit_of(report, out.path());
  forms["summary.md"] = summary_of(report, out.path(), largest_summary);
  forms["report.html"] = report::report_html(json);
  promise_orderly_end();

  try {
    out.commit(forms);
  } catch (const EnvironmentError&) {
    // A full disk need not cost the findings of a long run.
    show(report, out.files_path());
    throw;
  }
  // They told of the earlier report.
  set_last_words({});
  show(report, out.path());
  const std::string more =
      report.comparison || report.terminal.verbose
          ? ""
          : fmt::format("  More: lockstep report {} --verbose", path_as_word(out.path()));
  print_line("Report: " + (out.path() / "report.html").string() + more, report::Color::dim);
}

}  // namespace

Flag baseline_flag() {
  return {"baseline", "REPORT", "an earlier report.json: only a new violation or a slowdown fails"};
}

Flag margin_flag() {
  return {"margin", "N%", "how much slower than the baseline a run may be (default: 100%)"};
}

Flag verbose_flag() {
  return {"verbose", "", "show every witness, also those that fail nothing, and all counts and load tables"};
}

std::optional<Baseline> baseline_of(const Flags& flags) {
  if (const auto report = flags.value("baseline"))
    return Baseline(report::read_report(*report).runs, report::report_file(*report), margin_of(flags));
  if (flags.has("margin")) throw InputError("--margin needs --baseline");
  return std::nullopt;
}

void draw_forms(const report::Report& report, const std::string& json, OutFolder& out,
                report::TerminalOptions terminal) {
  deliver(Shown(report, terminal), json, {}, out);
}

Exit publish(const report::Report& report, OutFolder& out, report::TerminalOptions terminal) {
  const std::string json = report::report_json(report);
  const Shown shown(report, terminal);
  deliver(shown, json, {{"report.json", json}}, out);
  append_step_summary(shown, out.path());
  const bool cut_short = shown.comparison ? shown.comparison->interrupted
                                          : std::ranges::any_of(report.runs, &RunReport::interrupted);
  if (interrupt_signal() != 0 && !cut_short)
    std::fputs("lockstep: interrupted when only the report was left to write; it is whole\n", stderr);
  return exit_for(report.verdict());
}

Exit exit_for(Verdict verdict) {
  if (verdict == Verdict::pass) return Exit::pass;
  return verdict == Verdict::fail ? Exit::violation : Exit::inconclusive;
}

}  // namespace lockstep::cli
