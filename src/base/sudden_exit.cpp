#include "base/sudden_exit.hpp"

#include <cstdio>
#include <utility>

#include <unistd.h>

#include "base/interrupt.hpp"

namespace lockstep {
namespace {

std::string last_words;

void say(std::string_view message) {
  std::fprintf(stderr, "lockstep: %.*s\n", static_cast<int>(message.size()), message.data());
}

void exit_as_interrupted(int signal) { exit_suddenly("interrupted", 128 + signal); }

}  // namespace

void set_last_words(std::string words) {
  flockfile(stderr);
  last_words = std::move(words);
  funlockfile(stderr);
}

void exit_suddenly(std::string_view message, int status) {
  // Never unlocked, so that of several threads only one speaks.
  flockfile(stderr);
  say(message);
  if (!last_words.empty()) say(last_words);
  _exit(status);
}

void exit_for_lack_of_memory() {
  constexpr int environment_error = 4;
  exit_suddenly("out of memory; raise the limit (`ulimit -v`), or give a run fewer --jobs or clients",
                environment_error);
}

ExitOnSignal::ExitOnSignal(bool enabled) {
  if (!enabled) return;
  struct sigaction action{};
  action.sa_handler = exit_as_interrupted;
  sigfillset(&action.sa_mask);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    sigaction(signal, nullptr, &earlier_[signal]);
    if (earlier_[signal].sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
  if (interrupt_signal() != 0) exit_as_interrupted(interrupt_signal());
}

ExitOnSignal::~ExitOnSignal() {
  for (const auto& [signal, action] : earlier_) sigaction(signal, &action, nullptr);
}

}  // namespace lockstep
