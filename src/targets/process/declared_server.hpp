#pragma once

#include "os/port.hpp"
#include "os/process_tree.hpp"
#include "os/scratch_folder.hpp"
#include "workload/servers_spec.hpp"

namespace lockstep::adapter {

// A running server of [servers], with a folder of its own. What it does wrong is an InputError with the end
// of its log.
class DeclaredServer : boost::noncopyable {
 public:
  // Returns when it is ready and set up. Its commands run in that folder.
  DeclaredServer(ServerSpec spec, std::filesystem::path folder);
  ~DeclaredServer() { stop(); }

  [[nodiscard]] const std::string& name() const { return spec_.name; }
  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] const GuardedProcess& process() const { return *process_; }
  // Throws if it has ended. `when` completes "exited with status 1".
  void check_alive(std::string_view when) const;
  [[noreturn]] void refuse(const std::string& problem) const;

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] std::string as_its_user(const std::string& command) const;
  [[nodiscard]] std::unique_ptr<GuardedProcess> start(const std::string& command) const;
  [[nodiscard]] bool takes_connections() const;
  // How the command failed, with its output; nothing if it succeeded.
  [[nodiscard]] std::optional<std::string> failure_of(const Template& command,
                                                      Clock::time_point deadline) const;
  void await_ready() const;
  void stop() const;

  ServerSpec spec_;
  std::filesystem::path folder_;
  std::optional<Port> reserved_;
  int port_;
  ScratchFolder scratch_;
  Placeholders values_;
  std::unique_ptr<GuardedProcess> process_;
};

}  // namespace lockstep::adapter
