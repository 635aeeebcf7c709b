#pragma once

#include <csignal>
#include <map>
#include <string>
#include <string_view>

namespace lockstep {

// A further message for every sudden exit.
void set_last_words(std::string words);

// Ends the process from where nothing can be thrown, and allocates nothing. As after SIGKILL, the guardians
// end the servers and adapters.
[[noreturn]] void exit_suddenly(std::string_view message, int status);

[[noreturn]] void exit_for_lack_of_memory();

// While it lives, SIGINT, SIGTERM and SIGHUP end the process at once. For a call that may block for ever, and
// so would never look at a signal that is only noted.
class ExitOnSignal {
 public:
  explicit ExitOnSignal(bool enabled);
  ExitOnSignal(const ExitOnSignal&) = delete;
  ExitOnSignal& operator=(const ExitOnSignal&) = delete;
  ~ExitOnSignal();

 private:
  std::map<int, struct sigaction> earlier_;
};

}  // namespace lockstep
