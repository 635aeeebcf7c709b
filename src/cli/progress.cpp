#include "cli/progress.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.hpp"
#include "base/time.hpp"
#include "cli/run_flags.hpp"

namespace lockstep::cli {
namespace {

using namespace std::chrono_literals;

constexpr int bar_width = 24;

bool on_terminal() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && std::getenv("CI") == nullptr &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : 80;
}

void say(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

Progress::Progress(std::size_t runs, bool verbose) : runs_(runs), verbose_(verbose), bar_(on_terminal()) {}

void Progress::run(const RunSpec& spec, run::RunOptions& options, OutFolder& out, report::Report& report) {
  const std::size_t done = report.runs.size();
  const std::string title =
      printable(fmt::format("[{}/{}] {}  {}", done + 1, runs_, spec.plan.scenario, spec.plan.recipe));
  const auto start = Clock::now();
  options.on_progress = [&](double share) { show(title, done, std::clamp(share, 0.0, 1.0)); };
  run::run(spec, options, out.files(), report);
  if (bar_ || !verbose_) return;
  shown_ = Clock::now();
  say(fmt::format("{}: {} ({:.1f} s)\n", title, name_of(report.runs.back().verdict),
                  in_seconds(shown_ - start)));
}

void Progress::make_way() {
  if (std::exchange(line_open_, false)) std::fputs(bar_ ? "\r\x1b[K" : "\n", stderr);
}

void Progress::show(const std::string& title, std::size_t done, double share) {
  const auto now = Clock::now();
  // Some CI engines end a job that is silent for ten minutes.
  const Clock::duration pause = verbose_ ? 10s : std::clamp<Clock::duration>((now - start_) / 4, 10s, 5min);
  if (now - shown_ < (bar_ ? 80ms : pause)) return;
  shown_ = now;
  if (bar_) {
    const std::string filled(static_cast<std::size_t>(share * bar_width), '#');
    // A line that wrapped could not be drawn over.
    const std::string line = fmt::format("[{:-<{}}] {:3.0f}%  {}", filled, bar_width, 100 * share, title);
    say("\r" + line.substr(0, terminal_width() - 1) + "\x1b[K");
  } else if (verbose_) {
    say(fmt::format("{}: {:.0f}%\n", title, 100 * share));
    return;
  } else {
    say(fmt::format("{} {:.0f}%", line_open_ ? "" : "Running:",
                    100 * (static_cast<double>(done) + share) / static_cast<double>(runs_)));
  }
  line_open_ = true;
}

void run_with_progress(const RunSpec& spec, run::RunOptions& options, OutFolder& out, report::Report& report,
                       std::size_t total) {
  Progress(total, true).run(spec, options, out, report);
}

}  // namespace lockstep::cli
