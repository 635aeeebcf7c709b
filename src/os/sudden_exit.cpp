#include "os/sudden_exit.hpp"

#include <cstdio>
#include <tuple>
#include <utility>

#include <poll.h>
#include <unistd.h>

namespace lockstep::inline os {
namespace {

std::string last_words;

void say(std::string_view message) {
  std::fprintf(stderr, "lockstep: %.*s\n", static_cast<int>(message.size()), message.data());
}

}  // namespace

void set_last_words(std::string words) {
  flockfile(stderr);
  last_words = std::move(words);
  funlockfile(stderr);
}

void exit_suddenly(std::string_view message, int status) {
  // Never unlocked, so that of several threads only one writes.
  flockfile(stderr);
  say(message);
  if (!last_words.empty()) say(last_words);
  _exit(status);
}

void exit_from_signal_handler(std::string_view text, bool with_last_words, int status) {
  // Unless a pipe that nobody reads would keep us waiting.
  pollfd log{.fd = STDERR_FILENO, .events = POLLOUT};
  if (poll(&log, 1, 0) <= 0) _exit(status);
  const auto put = [](std::string_view part) {
    std::ignore = write(STDERR_FILENO, part.data(), part.size());
  };
  put(text);
  if (with_last_words && !last_words.empty()) {
    put("lockstep: ");
    put(last_words);
    put("\n");
  }
  _exit(status);
}

void exit_for_lack_of_memory() {
  constexpr int environment_error = 4;
  exit_suddenly("out of memory; raise the limit (`ulimit -v`), or give a run fewer --jobs or clients",
                environment_error);
}

}  // namespace lockstep::inline os
