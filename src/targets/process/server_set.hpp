#pragma once

#include <deque>

#include "targets/process/declared_server.hpp"

namespace lockstep::adapter {

// The declared servers of one target, all ready, and what its processes have sent to them.
class ServerSet : boost::noncopyable {
 public:
  struct Entry {
    Entry(const ServerSpec& spec, const std::filesystem::path& folder) : server(spec, folder) {}

    DeclaredServer server;
    bool used = false;                    // through a proxy, in the trial
    std::map<int, std::string> patterns;  // the texts of its points, by their numbers
  };

  // Starts them, unless they were set aside. Null stands for none.
  static std::unique_ptr<ServerSet> of(const ServersSpec* spec);
  // For servers that have met no call, as when a target was started only to learn its traits. They serve its
  // next start, unless other servers are wanted first.
  static void set_aside(std::unique_ptr<ServerSet> servers);

  // Of all their processes, so far.
  [[nodiscard]] Duration cpu_time() const;

  std::deque<Entry> entries;
  bool redis_used = false;  // by the target itself, in the trial

 private:
  std::string origin_;
};

}  // namespace lockstep::adapter
