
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

// Shows on standard error how far a run is: as a bar on a terminal, as plain lines elsewhere and in CI.
struct Progress {
  using Clock = std::chrono::steady_clock;

  ~Progress() {
    if (bar) std::fputs("\r\x1b[K", stderr);
  }

  void show(double share) {
    const auto now = Clock::now();
    if (now - shown < (bar ? 80ms : 10s)) return;
    shown = now;
    share = std::clamp(share, 0.0, 1.0);
    if (!bar) {
      say(fmt::format("{}: {:.0f}%\n", title, 100 * share));
      return;
    }
    const std::string filled(static_cast<std::size_t>(share * bar_width), '#');
    // A line that wrapped could not be drawn over.
    const std::string line = fmt::format("[{:-<{}}] {:3.0f}%  {}", filled, bar_width, 100 * share, title);
    say("\r" + line.substr(0, terminal_width() - 1) + "\x1b[K");
  }

  std::string title;
  bool bar = on_terminal();
  Clock::time_point start = Clock::now();
  Clock::time_point shown = start;
};

}  // namespace

void run_with_progress(const RunSpec& spec, run::RunOptions& options, OutFolder& out, report::Report& report,
                       std::size_t total) {
  Progress progress{printable(
      fmt::format("[{}/{}] {}  {}", report.runs.size() + 1, total, spec.plan.scenario, spec.plan.recipe))};
  options.on_progress = [&](double share) { progress.show(share); };
  run::run(spec, options, out.files(), report);
  if (progress.bar) return;
  say(fmt::format("{}: {} ({:.1f} s)\n", progress.title, name_of(report.runs.back().verdict),
                  in_seconds(Progress::Clock::now() - progress.start)));
}

}  // namespace lockstep::cli
