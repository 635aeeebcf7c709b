// What the guard adds to each command on the user's server, beside what it takes to encode that command.
#include <benchmark/benchmark.h>

#include "redis/command_guard.hpp"
#include "redis/server.hpp"
#include "redis/socket.hpp"

namespace lockstep::redis {
namespace {

Command sample(const benchmark::State& state) {
  const std::string key = "lockstep:3f9a1c07d2be:lock:0";
  if (state.range(0) == 0) return {"SET", key, "t12345", "NX", "PX", "30000"};
  return {"EVALSHA", script_sha("return 1"), "1", key, "t12345"};
}

void vet(benchmark::State& state) {
  const Server server({});
  const CommandGuard guard(Socket(server.socket_path()).call({"COMMAND"}), "lockstep:3f9a1c07d2be:");
  const Command command = sample(state);
  state.SetLabel(command.front());
  while (state.KeepRunning()) benchmark::DoNotOptimize(guard.objection(command));
}
BENCHMARK(vet)->Name("guard/vet")->DenseRange(0, 1);

void encode_only(benchmark::State& state) {
  const Command command = sample(state);
  state.SetLabel(command.front());
  for (std::string bytes; state.KeepRunning(); bytes.clear()) encode(command, bytes);
}
BENCHMARK(encode_only)->Name("guard/encode-only")->DenseRange(0, 1);

}  // namespace
}  // namespace lockstep::redis
