#include "cli/progress.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.hpp"
#include "base/time.hpp"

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

Progress::Progress(const std::string& title) : title_(printable(title)), bar_(on_terminal()) {}

Progress::~Progress() {
  if (bar_) std::fputs("\r\x1b[K", stderr);
}

void Progress::show(double share) {
  const auto now = Clock::now();
  if (now - shown_ < (bar_ ? 80ms : 10s)) return;
  shown_ = now;
  share = std::clamp(share, 0.0, 1.0);
  if (!bar_) {
    say(fmt::format("{}: {:.0f}%\n", title_, 100 * share));
    return;
  }
  const std::string filled(static_cast<std::size_t>(share * bar_width), '#');
  // A line that wrapped could not be drawn over.
  const std::string line = fmt::format("[{:-<{}}] {:3.0f}%  {}", filled, bar_width, 100 * share, title_);
  say("\r" + line.substr(0, terminal_width() - 1) + "\x1b[K");
}

void Progress::finish(std::string_view outcome) const {
  if (!bar_) say(fmt::format("{}: {} ({:.1f} s)\n", title_, outcome, in_seconds(Clock::now() - start_)));
}

}  // namespace lockstep::cli
