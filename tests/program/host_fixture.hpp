#pragma once

#include <deque>
#include <map>

#include "os/port.hpp"
#include "program/scenario_fixture.hpp"
#include "redis/managed/server.hpp"
#include "redis/transport/socket.hpp"
#include "support/eventually.hpp"

namespace lockstep::testing {

// A server that the test starts on loopback, to stand for a user's.
class Host {
 public:
  // `settings` are shell words for its command line, and `exports` NAME=value for its environment.
  explicit Host(const std::string& settings = "", const Words& exports = {});

  // On a connection that stays open, and that no later password or ACL locks out.
  redis::Reply call(const redis::Command& command) { return admin_.call(command); }
  // Sorted, with their values and without their TTLs.
  std::map<std::string, std::string> contents();
  // How often it has been sent a command, as in "config|set".
  std::int64_t times_sent(const std::string& command);
  // The ACL users that runs have made.
  Words temporary_users();

  [[nodiscard]] int port() const { return port_.number(); }
  [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(port()); }
  [[nodiscard]] std::string url() const { return "redis://" + address(); }
  [[nodiscard]] const redis::Server& server() const { return server_; }

 private:
  ScratchFolder scratch_;
  Port port_{true};
  redis::Server server_;
  redis::Socket admin_;
};

// The primaries share the slots evenly. The replicas come last, and follow the first primary.
std::deque<Host> form_cluster(int primaries, int replicas = 0);

class ExternalServerTest : public ScenarioTest {
 protected:
  // Top-level keys for a short run whose times leave room for a busy machine.
  static inline const std::string init_options =
      "duration = '300ms'\nmin_iterations = 100\ntimeout = '20s'\nthink = '1ms'\n";
  static inline const std::string plain_lock = set_nx + init_options + "[lock]\nttl = '5s'\nhold = '2ms'\n";

  Ran run_against(const std::string& url, const std::string& scenario = plain_lock, Words flags = {});
  // The run must have been refused with this status and these words, before it wrote a report.
  void expect_refusal(const Ran& ran, int status, const std::string& words) const;
  // Of all that the run printed or wrote.
  [[nodiscard]] std::string everything_written(const Ran& ran) const;
};

// Runs a shell command, which must succeed, and returns what it printed.
std::string shell(const std::string& command);

}  // namespace lockstep::testing
