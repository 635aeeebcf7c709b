// Module os: files, descriptors, signals and child processes. Each resource has one owner that frees it, and
// no child process or temporary folder outlives lockstep, even after SIGKILL.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <boost/core/noncopyable.hpp>

#include "base/time.hpp"
#include "os/descriptor.hpp"
#include "os/reaper/protocol.hpp"

namespace lockstep::inline os {

// A program with a private folder. A reaper process starts it, and destroys both when this object or this
// process ends in any way. The program gets none of our files but those listed, and no terminal's signals.
class GuardedProcess : boost::noncopyable {
 public:
  using Order = reaper::Order;

  // A new name under TMPDIR, or under /tmp if that is unusable or leaves no room for a socket of that name.
  static std::filesystem::path choose_folder(const std::string& socket_name = "");

  // Throws std::system_error if the program cannot be run, and EnvironmentError for any other failure.
  explicit GuardedProcess(const Order& order);
  // Returns when the processes and the folder are gone.
  ~GuardedProcess();

  // "exited with status 1", if the program has ended or does so within `patience`.
  [[nodiscard]] std::optional<std::string> ending(Duration patience) const;
  [[nodiscard]] std::vector<std::string> end_of_log() const;
  [[nodiscard]] Descriptor open_log() const;
  // Frees the disk of all but the end of the log.
  void trim_log() const;

  // The program's, which is also its process group's. Nobody else can get it until `dismiss`.
  [[nodiscard]] int pid() const { return program_; }
  // Turns readable when the program ends.
  [[nodiscard]] int descriptor() const { return channel_.number(); }
  // Begins what the destructor waits for.
  void dismiss() const;
  [[nodiscard]] bool gone() const;

 private:
  GuardedProcess() = default;

  Descriptor channel_;
  int reaper_ = -1;
  int program_ = -1;
  std::filesystem::path folder_;
};

// The last few lines of a log, fit for a terminal.
std::vector<std::string> last_lines(const Descriptor& log);

}  // namespace lockstep::inline os
