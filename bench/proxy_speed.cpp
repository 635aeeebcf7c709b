// The proxy's added latency and its throughput, beside a direct connection to the same server.
//
// It sends SETs in batches, one on every connection, and takes the median of five rounds. The direct way is
// the server's Unix socket. The other is TCP to the proxy, which makes an event of each command.

#include <array>
#include <atomic>
#include <thread>

#include <fmt/format.h>
#include <poll.h>

#include "redis/managed/deployment.hpp"
#include "redis/transport/stream.hpp"
#include "runtime/live/live_world.hpp"
#include "runtime/proxy/proxy.hpp"
#include "targets/process/traffic.hpp"
#include "workloads/table.hpp"

namespace lockstep {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int rounds = 5;
constexpr Duration round_time = 400ms;

struct Shape {
  int connections = 1;
  int pipeline = 1;
};

struct Figures {
  double commands_per_s = 0;
  double p50_us = 0;
  double p99_us = 0;
};

// Sends one batch on every connection, then awaits all the replies.
Figures drive(const redis::Endpoint& endpoint, Shape shape) {
  std::string batch;
  for (int each = 0; each < shape.pipeline; ++each)
    redis::encode({"SET", "lock:0", "t1", "PX", "1000"}, batch);
  const std::size_t reply_bytes =
      std::string_view("+OK\r\n").size() * static_cast<std::size_t>(shape.pipeline);
  std::deque<redis::Stream> streams;
  for (int each = 0; each < shape.connections; ++each) streams.emplace_back(endpoint);
  const auto await = [](const redis::Stream& stream, short event) {
    pollfd watched{.fd = stream.descriptor(), .events = event};
    poll(&watched, 1, -1);
  };
  for (const redis::Stream& stream : streams) await(stream, POLLOUT);

  std::vector<double> times;
  std::array<char, 4096> block{};
  const Clock::time_point start = Clock::now();
  for (Clock::time_point sent = start; sent - start < round_time; sent = Clock::now()) {
    for (redis::Stream& stream : streams) stream.write(batch);
    for (redis::Stream& stream : streams) {
      for (std::size_t got = 0; got < reply_bytes; got += stream.read(block).value()) await(stream, POLLIN);
    }
    times.push_back(std::chrono::duration<double, std::micro>(Clock::now() - sent).count());
  }
  const double commands = static_cast<double>(times.size()) * shape.connections * shape.pipeline;
  std::ranges::sort(times);
  return {commands / in_seconds(Clock::now() - start), times[times.size() / 2],
          times[times.size() * 99 / 100]};
}

Figures median_of(std::vector<Figures> runs) {
  std::ranges::sort(runs, {}, &Figures::commands_per_s);
  return runs[runs.size() / 2];
}

void measure(const redis::Endpoint& direct, const redis::Endpoint& proxied) {
  fmt::print("{:>11} {:>8} {:>7} {:>10} {:>8} {:>8}\n", "connections", "pipeline", "way", "commands/s",
             "p50 us", "p99 us");
  for (const Shape shape : {Shape{1, 1}, Shape{16, 1}, Shape{1, 64}, Shape{16, 64}}) {
    std::array<std::vector<Figures>, 2> runs;
    for (int round = 0; round < rounds; ++round) {
      runs[0].push_back(drive(direct, shape));
      runs[1].push_back(drive(proxied, shape));
    }
    for (std::size_t way = 0; way < runs.size(); ++way) {
      const Figures figures = median_of(runs.at(way));
      fmt::print("{:>11} {:>8} {:>7} {:>10.0f} {:>8.0f} {:>8.0f}\n", shape.connections, shape.pipeline,
                 way == 0 ? "direct" : "proxy", figures.commands_per_s, figures.p50_us, figures.p99_us);
    }
  }
}

// Commands are matched to a call, pass the fault points and become events, as an adapter's do.
struct Tap final : adapter::Traffic {
  using Traffic::Traffic;
  void broke() override {}
  [[noreturn]] void refuse(const std::string& misdeed) override { throw InputError(misdeed); }
};

struct Caller final : adapter::ProcessClient {
  using ProcessClient::ProcessClient;
  Task<Complete> perform(Request /*request*/) override { co_return Complete(); }
  void give_up() override {}
  void forget() override {}
  void crash() override {}
  void cancel() override {}
};

struct Unchanging final : Chooser {
  int choose(const Question& /*question*/) override { return 0; }
};

Task<> await_end(TrialContext* context, const std::atomic<bool>* ended) {
  while (!*ended) co_await context->sleep(100ms);
}

void run() {
  const auto world = live::make_live_world(redis::deploy("redis-server", {}), 1);
  Unchanging chooser;
  const Rules rules{.schema = find_workload("lock")->schema, .ttl = 1s};
  world->begin_trial(chooser, rules.ttl);
  TrialContext context(*world, chooser, rules, 1s,
                       {[](Event&& /*event*/) {}, [](TrialContext& /*context*/, const Point& /*point*/) {}});
  Caller caller(Process{1});
  caller.job = {.call = std::make_shared<const Call>(), .running = true};
  auto background = std::make_unique<proxy::BackgroundTasks>(*world);
  background->context = &context;
  Tap tap(*background);
  tap.members = {&caller};
  const proxy::Proxy proxy(*background, tap);
  const std::string url = proxy.node_urls().front();

  std::atomic<bool> ended = false;
  const std::jthread client([&] {
    measure(world->deployment()->nodes().front(),
            {.host = "127.0.0.1", .port = std::stoi(url.substr(url.rfind(':') + 1))});
    ended = true;
  });
  context.run(await_end(&context, &ended));
  background.reset();
}

}  // namespace
}  // namespace lockstep

int main() {
  try {
    lockstep::run();
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
