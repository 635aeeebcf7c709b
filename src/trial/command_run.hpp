#pragma once

#include <filesystem>
#include <future>
#include <thread>
#include <vector>

#include "base/time.hpp"
#include "os/descriptor.hpp"

namespace lockstep::inline trial {

// One run of a user's shell command. A thread of its own starts it, reads it and waits for it, so that none
// of that holds up the trial's event loop. Destroying it kills the command, with all that it started.
class CommandRun {
 public:
  static constexpr std::size_t most_output = std::size_t{16} << 20U;

  struct Order {
    std::string command;
    std::filesystem::path folder;
    std::vector<std::string> environment;
    int input = -1;  // a file that outlives the run; by default, nothing
    Duration timeout{};
  };
  struct Ended {
    enum class How : std::uint8_t { by_itself, timed_out, flooded };
    How how{};
    std::string status;  // as GuardedProcess::ending tells it
    std::string output;
    std::vector<std::string> errors;  // the last lines of its standard error
  };

  explicit CommandRun(Order order);

  // Turns readable when it is done.
  [[nodiscard]] int descriptor() const { return done_.number(); }
  [[nodiscard]] bool done() const;
  // Once. Throws EnvironmentError if no shell could be started.
  Ended take() { return ended_.get(); }

 private:
  Descriptor done_;
  std::future<Ended> ended_;
  std::jthread thread_;
};

}  // namespace lockstep::inline trial
