#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/core/noncopyable.hpp>

#include "base/time.hpp"
#include "redis/transport/endpoint.hpp"

namespace lockstep::redis {

struct ServerInfo {
  std::string product;           // "redis" or "valkey"
  std::array<int, 3> version{};  // the product's own

  // "redis 7.0.15"
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_too_old() const { return version < std::array{6, 2, 0}; }
};

// From the text of `INFO server`. Nothing if it names no version.
std::optional<ServerInfo> parse_server_info(std::string_view info);

struct ServerOptions {
  std::string program = "redis-server";   // a path, or a name on PATH
  std::filesystem::path sentinel_config;  // if given, it is a sentinel
  std::vector<std::string> arguments;     // after ours, which they override
  std::string password;                   // if given, required of its clients, and sent to its primary
  std::string part;                       // in a topology, for messages: "node 2"
  std::vector<std::string> environment;   // NAME=value, added to ours
  std::vector<int> inherited_files;       // descriptors that stay open in the server, under the same numbers
  Duration patience = std::chrono::seconds(20);  // for its first answer
};

// A private, unmodified server on a Unix socket in a folder of its own, with TCP and persistence off and
// DEBUG allowed. Neither outlives this object or this process, even after SIGKILL. Any thread may own one.
class Server : boost::noncopyable {
 public:
  // Returns when the server answers. Throws EnvironmentError, saying what to do.
  explicit Server(const ServerOptions& options);
  ~Server();

  [[nodiscard]] const std::string& socket_path() const;
  // The same, with its password.
  [[nodiscard]] Endpoint endpoint() const;
  [[nodiscard]] const ServerInfo& info() const;
  // Of the server itself, even behind a wrapper script.
  [[nodiscard]] int pid() const;

  // After a connection broke: throws EnvironmentError, with how the server ended and the end of its log, if
  // it has died or is dying. Returns if it still serves.
  void check_alive() const;
  // Throws EnvironmentError, with the end of its log. `what` follows the server's name.
  [[noreturn]] void fail(std::string_view what) const;

  // Where its data files lie, through all restarts.
  [[nodiscard]] std::filesystem::path folder() const;
  // From `freeze` to `thaw`, and from `kill` until `restart` returns, `check_alive` finds nothing amiss.
  void freeze();
  void thaw();
  void kill();
  // These two wait, and may run on another thread: for a killed server to be gone, and for its successor to
  // answer.
  void await_death() const;
  void restart(const std::vector<std::string>& more_arguments);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lockstep::redis
