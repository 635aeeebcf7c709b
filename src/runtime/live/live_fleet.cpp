#include "runtime/live/live_fleet.hpp"

#include <future>

#include "redis/managed/info.hpp"

namespace lockstep::live {
namespace {

namespace fs = std::filesystem;

bool keeps_aof(Persistence persistence) {
  return persistence == Persistence::aof || persistence == Persistence::aof_tail;
}

redis::Command set_aof(bool on) { return {"CONFIG", "SET", "appendonly", on ? "yes" : "no"}; }

}  // namespace

redis::Endpoint LiveFleet::endpoint(int node) const {
  const auto index = static_cast<std::size_t>(node);
  return index < nodes.size() ? nodes[index] : deployment.sentinels().at(index - nodes.size());
}

// The AOF is on only around a restart, so that the rest of the run goes at the same speed as any other.
Task<> LiveFleet::checkpoint(int node, Persistence persistence) {
  static const redis::Command save = {"SAVE"};
  static const redis::Command state = {"INFO", "persistence"};
  if (persistence == Persistence::rdb) co_await demand(save, node);
  if (!keeps_aof(persistence)) co_return;

  co_await demand(set_aof(true), node);
  Poll poll(*this, node, "write its AOF");
  while (true) {
    const redis::Reply info = co_await demand(state, node);
    const auto field = [&](std::string_view name) { return redis::info_field(info.text, name); };
    if (field("aof_last_bgrewrite_status") == "err") fail(node, "could not write its AOF");
    if (field("aof_rewrite_in_progress") == "0" && field("aof_rewrite_scheduled") == "0") break;
    co_await poll.nap();
  }
  if (persistence != Persistence::aof_tail) co_return;
  for (const fs::path& file : fs::recursive_directory_iterator(deployment.server(node)->folder())) {
    std::error_code gone;
    const std::uintmax_t size = fs::file_size(file, gone);
    if (!gone && file.extension() == ".aof") saved_[node][file] = size;
  }
}

Task<> LiveFleet::revive(int node, Persistence persistence, redis::Command arguments) {
  static const redis::Command ping = {"PING"};
  redis::Server* server = deployment.server(node);
  if (keeps_aof(persistence)) arguments.insert(arguments.end(), {"--appendonly", "yes"});
  // On a thread of its own, since clients go on meanwhile.
  std::future<void> restarted = std::async(
      std::launch::async, [server, persistence, arguments, sizes = std::exchange(saved_[node], {})] {
        server->await_death();
        std::error_code gone;
        // Replication leaves one too.
        if (persistence != Persistence::rdb) fs::remove(server->folder() / "dump.rdb", gone);
        for (const auto& [file, size] : sizes) fs::resize_file(file, size, gone);
        server->restart(arguments);
      });
  while (restarted.wait_for(Duration::zero()) != std::future_status::ready)
    co_await Wait(world.scheduler, world.now() + std::chrono::milliseconds(1));
  restarted.get();
  co_await demand(ping, node);
  if (keeps_aof(persistence)) co_await demand(set_aof(false), node);
}

}  // namespace lockstep::live
