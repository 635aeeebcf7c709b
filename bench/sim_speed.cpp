// The commands per second of one job in `sim`, beside those of `redis-benchmark -c 1` on a Unix socket; and
// the trials per second of a workload in Lua, beside those of the same one in C++.
//
// The first takes five rounds, each of 500 trials of a scenario in bench/scenarios and then 20,000 SETs from
// redis-benchmark: once unpinned, and once pinned to its server's CPU, as lockstep pins itself. Only the
// recipe's commands count, while resets and judging are in the time. CPU time is that of client and server
// together. A recipe's scripts can cost the server more than a whole SET costs redis-benchmark.
//
// The second takes five turns of 1,000 trials of register/lua-cas under client faults, with one job.

#include <cstdio>

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/cpu.hpp"
#include "os/files.hpp"
#include "run/run.hpp"
#include "subjects.hpp"

namespace lockstep::bench {
namespace {

constexpr int rounds = 5;
constexpr int rival_commands = 20'000;

// Of this process, and of the servers and programs that it has started and seen end.
double cpu_seconds() {
  double seconds = 0;
  for (const auto who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    getrusage(who, &usage);
    for (const timeval time : {usage.ru_utime, usage.ru_stime})
      seconds += static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  }
  return seconds;
}

struct Sent {
  double commands = 0;
  double seconds = 0;
  double trials = 0;
};

Sent run_sim(const RunSpec& run_spec) {
  run::Output output(installation_root() / "bench-out");
  report::Report whole;
  run::run(run_spec, {.jobs = 1, .history = run::Keeping::none}, output, whole);
  const RunReport& report = whole.runs.front();
  return {static_cast<double>(report.tally.commands), in_seconds(report.elapsed),
          static_cast<double>(report.trials)};
}

Sent run_redis_benchmark() {
  const redis::Server server({});
  const std::string command = fmt::format("redis-benchmark -s {} -c 1 -n {} -t set --csv",
                                          shell_word(server.socket_path()), rival_commands);
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(command.c_str(), "r"), pclose);
  constexpr std::string_view opening = R"("SET",")";
  std::array<char, 256> line{};
  while (pipe && std::fgets(line.data(), line.size(), pipe.get()) != nullptr) {
    const std::string text = line.data();
    if (text.starts_with(opening))
      return {rival_commands, rival_commands / std::stod(text.substr(opening.size()))};
  }
  throw EnvironmentError("no rate in the output of: " + command);
}

struct Total {
  void add(const std::function<Sent()>& send) {
    const double before = cpu_seconds();
    const Sent sent = send();
    cpu += cpu_seconds() - before;
    commands += sent.commands;
    seconds += sent.seconds;
    trials += sent.trials;
  }
  [[nodiscard]] double rate() const { return commands / seconds; }
  [[nodiscard]] double cpu_microseconds() const { return 1e6 * cpu / commands; }

  double commands = 0;
  double seconds = 0;
  double trials = 0;
  double cpu = 0;
};

// The three take turns, so that a change in the machine's load falls on all of them.
void time_sim(benchmark::State& state, const std::string& workload) {
  const RunSpec run_spec = sound_recipe(workload, {.trials = "500"});
  Total sim;
  Total unpinned;
  Total pinned;
  while (state.KeepRunning()) {
    sim.add([&] { return run_sim(run_spec); });
    unpinned.add(run_redis_benchmark);
    const CpuPin pin(0);
    pinned.add(run_redis_benchmark);
  }
  state.counters = {{"sim/s", sim.rate()},
                    {"unpinned/s", unpinned.rate()},
                    {"pinned/s", pinned.rate()},
                    {"vs_unpinned", sim.rate() / unpinned.rate()},
                    {"vs_pinned", sim.rate() / pinned.rate()},
                    {"cpu_us_sim", sim.cpu_microseconds()},
                    {"cpu_us_unpinned", unpinned.cpu_microseconds()},
                    {"cpu_us_pinned", pinned.cpu_microseconds()}};
}

void time_lua_workload(benchmark::State& state) {
  const scenario::Overrides overrides{.recipes = {"register/lua-cas"}, .trials = "1000"};
  const RunSpec of_cpp = sound_recipe("register", overrides);
  const RunSpec of_lua = sound_recipe("lua-register", overrides);
  Total cpp;
  Total lua;
  while (state.KeepRunning()) {
    cpp.add([&] { return run_sim(of_cpp); });
    lua.add([&] { return run_sim(of_lua); });
  }
  state.counters = {{"cpp_trials/s", cpp.trials / cpp.seconds},
                    {"lua_trials/s", lua.trials / lua.seconds},
                    {"lua_vs_cpp", (lua.trials / lua.seconds) / (cpp.trials / cpp.seconds)},
                    {"cpp_commands", cpp.commands / cpp.trials},
                    {"lua_commands", lua.commands / lua.trials}};
}

[[maybe_unused]] const bool registered = [] {
  benchmark::RegisterBenchmark("lua-workload", time_lua_workload)
      ->Iterations(rounds)
      ->Unit(benchmark::kSecond);
  for (const char* workload : timed_workloads) {
    const std::string name = fmt::format("sim/{}", workload);
    benchmark::RegisterBenchmark(name.c_str(), time_sim, workload)
        ->Iterations(rounds)
        ->Unit(benchmark::kSecond);
  }
  return true;
}();

}  // namespace
}  // namespace lockstep::bench
