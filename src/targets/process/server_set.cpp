#include "targets/process/server_set.hpp"

#include <mutex>

namespace lockstep::adapter {
namespace {

// There is one place, so that a folder of scenarios keeps no more servers waiting than one of them needs.
std::unique_ptr<ServerSet> exchange_spare(std::unique_ptr<ServerSet> next) {
  static std::mutex mutex;
  static std::unique_ptr<ServerSet> spare;
  const std::lock_guard lock(mutex);
  return std::exchange(spare, std::move(next));
}

}  // namespace

std::unique_ptr<ServerSet> ServerSet::of(const ServersSpec* spec) {
  if (spec == nullptr) return std::make_unique<ServerSet>();
  // Others are stopped first, since they may hold a fixed port.
  if (auto spare = exchange_spare(nullptr); spare && spare->origin_ == spec->origin) return spare;
  auto servers = std::make_unique<ServerSet>();
  servers->origin_ = spec->origin;
  for (const ServerSpec& server : spec->servers) servers->entries.emplace_back(server, spec->folder);
  return servers;
}

void ServerSet::set_aside(std::unique_ptr<ServerSet> servers) {
  if (!servers->entries.empty()) exchange_spare(std::move(servers));
}

Duration ServerSet::cpu_time() const {
  Duration sum{};
  for (const Entry& entry : entries) sum += ProcessTree(entry.server.process().pid()).cpu_time();
  return sum;
}

}  // namespace lockstep::adapter
