#include "targets/process/live_process.hpp"

#include <csignal>

#include <fmt/format.h>
#include <sys/mman.h>

#include "os/cpu.hpp"
#include "os/interrupt.hpp"
#include "os/loopback.hpp"
#include "redis/managed/deployment.hpp"
#include "runtime/core/world.hpp"
#include "workload/service_spec.hpp"

namespace lockstep::adapter {

namespace {

constexpr const char* clock_name = "lockstep-skew";

Descriptor new_clock() {
  Descriptor word(memfd_create(clock_name, MFD_CLOEXEC));
  if (!word || ftruncate(word.number(), sizeof(std::int64_t)) != 0) refuse_another_adapter();
  return word;
}

std::unique_ptr<GuardedProcess> start(const InitOptions& init_options, ShellCommand command,
                                      const Descriptor& clock, LinePipes& pipes) {
  if (clock) {
    command.environment.push_back(preloading("clock_skew.so"));
    command.environment.push_back(fmt::format("LOCKSTEP_SKEW=/proc/{}/fd/{}", getpid(), clock.number()));
  }
  return start_in_shell(command.text, init_options.folder, std::move(command.environment),
                        init_options.service ? nullptr : &pipes);
}

}  // namespace

Child::Child(World& world, const InitOptions& init_options, const Addresses& addresses)
    : clock_(init_options.skewable ? new_clock() : Descriptor()),
      port(init_options.service ? std::optional<Port>(false) : std::nullopt),
      process(start(init_options, command_of(init_options, addresses, port ? port->number() : 0), clock_,
                    pipes)) {
  for (const int descriptor : {pipes.to_child.number(), pipes.from_child.number(), process->descriptor()})
    watches_.push_back(world.watch(descriptor, activity));
}

bool Child::obeys_clock() const {
  return clock_ &&
         tree.obeys_clock(port ? inode_of(process->open_log()) : inode_of(pipes.from_child), clock_name);
}

void Child::set_clock(Duration offset) const {
  const std::int64_t word = offset.count();
  if (pwrite(clock_.number(), &word, sizeof word, 0) < 0)
    throw EnvironmentError("cannot set an adapter's clock: " + error_text());
}

void Child::kill() {
  ::kill(-process->pid(), SIGKILL);
  tree.signal(SIGKILL);
  tree = ProcessTree();
  process->dismiss();
}

namespace {

using namespace std::chrono_literals;

constexpr Duration round_time = 200ms;
constexpr Duration longest_idle_start = 10s;
constexpr Duration longest_busy_start = 60s;
// An idle runtime still ticks.
constexpr Duration least_work = 100ms;
// Looking at the processes may take one part in this many of the harness's time.
constexpr int looking_share = 12;

}  // namespace

LiveProcess::LiveProcess(ProcessPool& its_pool, ServerSet& servers)
    : TargetProcess(its_pool), servers_(servers), proxy_(background_, *this), born_(background_.world.now()) {
  for (std::size_t index = 0; index < servers.entries.size(); ++index)
    server_proxies_.emplace_back(*this, servers, index);
  child_ = std::make_unique<Child>(background_.world, pool.init_options, addresses());
  protocol->open(addresses());
  background_.spawn(listen());
  background_.spawn(keep_watch());
}

Addresses LiveProcess::addresses() const {
  Addresses all{background_.world.deployment()->topology(), proxy_.node_urls(), proxy_.sentinel_urls()};
  for (const ServerProxy& each : server_proxies_) all.servers[each.name()] = each.port();
  return all;
}

bool LiveProcess::listening() const {
  return proxy_.listening() || std::ranges::any_of(server_proxies_, &ServerProxy::listening);
}

void LiveProcess::arrived(const std::shared_ptr<proxy::Flight>& flight) {
  protocol->note_request(*flight);
  Traffic::arrived(flight);
}

void LiveProcess::finished(const std::shared_ptr<proxy::Flight>& flight, const redis::Reply* reply) {
  const int node = flight->node;
  if (!is_declared_server(node) && flight->actor != nullptr && !is_housekeeping(flight->name))
    servers_.redis_used = true;
  if (reply != nullptr) protocol->note_reply(*flight, *reply);
  // The record counts nodes from 1, and has 0 for none.
  flight->node = std::max(node, -1);
  Traffic::finished(flight, reply);
  flight->node = node;
}

Descriptor LiveProcess::connect() {
  return child_ ? connect_to_loopback(child_->port.value().number()) : Descriptor();
}

void LiveProcess::dismiss() const {
  if (child_) child_->process->dismiss();
}

std::vector<std::string> LiveProcess::end_of_log() const {
  return child_ ? child_->process->end_of_log() : std::vector<std::string>();
}

void LiveProcess::opened(RecipeTraits& traits) {
  child_->survey();
  traits.skews = !pool.init_options.skewable || child_->obeys_clock();
  if (background_.context != nullptr) pool.next_crash_at = 2 * background_.world.now() - born_;
}

void LiveProcess::set_frozen(bool frozen) {
  child_->tree.signal(frozen ? SIGSTOP : SIGCONT);
  child_->tree.forget_looks();
}

void LiveProcess::terminate() {
  child_->kill();
  child_->activity.notify();
  proxy_.close();
  for (ServerProxy& each : server_proxies_) each.close();
}

Task<> LiveProcess::listen() {
  const Actor::KeepAlive kept = keep_alive();
  Child& child = *child_;
  std::optional<std::string> ending;
  Time patience = never;
  while (state() != State::gone) {
    if (child.pipes.pump()) {
      // The first lets the loop look at the sockets, and the second lets the proxy read what was sent before
      // this.
      co_await background_.sleep(0s);
      co_await background_.sleep(0s);
      protocol->take_output(child.pipes);
    } else if (ending || background_.world.now() >= patience) {
      died(ending.value_or("closed its standard output"));
    } else if (ending = child.process->ending(0s); !ending) {
      if (child.pipes.closed_by_child()) patience = std::min(patience, background_.world.now() + 500ms);
      co_await background_.wait(child.activity, patience);
    }
  }
  while (!child.process->gone()) co_await background_.wait(child.activity);
  child_.reset();
}

Task<> LiveProcess::keep_watch() {
  const Actor::KeepAlive kept = keep_alive();
  const InitOptions& init_options = pool.init_options;
  Duration worked{};
  // In rounds, not by the clock, so that a stall of the machine does not count.
  for (Duration age{}, idle{}; state() == State::starting; age += round_time, idle += round_time) {
    if (background_.context == nullptr) stop_if_interrupted();
    child_->process->trim_log();
    if (age > Duration() && age % 1s == Duration()) child_->survey();
    if (const Duration busy = child_->tree.busy_time(); std::chrono::abs(busy - worked) > least_work) {
      worked = busy;
      idle = {};
    }
    const bool overdue = init_options.service ? age >= init_options.service->start_timeout
                                              : idle >= std::max(longest_idle_start, init_options.timeout) ||
                                                    age >= std::max(longest_busy_start, init_options.timeout);
    if (overdue) refuse(protocol->unready(age));
    co_await background_.wait(started_, background_.world.now() + round_time);
  }

  for (Duration untrimmed{}; state() == State::ready;) {
    Duration pause = round_time;
    // Only checks of holds and of workers depend on how promptly a client runs.
    if ((rules().schema->has_holds() || protocol->has_workers()) && background_.context != nullptr) {
      const Duration before = cpu_time();
      if (!running.closed()) notice_starvation(pool, child_->tree);
      pause = std::max(std::min(longest_delay(rules().time_scale()) / 2, pause),
                       (cpu_time() - before) * looking_share * pool.processes);
    }
    if (untrimmed += pause; untrimmed >= round_time) {
      child_->process->trim_log();
      untrimmed = {};
    }
    co_await background_.sleep(pause);
  }
}

void notice_starvation(ProcessPool& pool, ProcessTree& tree) {
  const Time now = pool.background.world.now();
  const Duration starved = tree.look(now);
  const Duration allowed = longest_delay(pool.init_options.rules.time_scale());
  if (starved <= allowed) return;
  // It began, and may have ended, between two looks.
  const Time since = std::max(now - starved - (allowed / 2), pool.stalled_until);
  pool.stalled_until = pool.background.context->record(Process::harness, Stall{since});
}

}  // namespace lockstep::adapter
