#include "targets/process/live_process.hpp"

#include <csignal>

#include <fmt/format.h>

#include "base/cpu_time.hpp"
#include "os/interrupt.hpp"
#include "redis/managed/deployment.hpp"
#include "runtime/core/stall.hpp"

namespace lockstep::adapter {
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

LiveHost::LiveHost(Company& its_company)
    : Host(its_company),
      proxy_(wings_, *this),
      child_(std::make_unique<Child>(wings_.world, company.brief)),
      born_(wings_.world.now()) {
  child_->pipes.send(init_line(
      company.brief, {wings_.world.deployment()->topology(), proxy_.node_urls(), proxy_.sentinel_urls()}));
  wings_.spawn(listen());
  wings_.spawn(keep_watch());
}

void LiveHost::dismiss() const {
  if (child_) child_->process->dismiss();
}

std::vector<std::string> LiveHost::end_of_log() const {
  return child_ ? child_->process->end_of_log() : std::vector<std::string>();
}

void LiveHost::opened(RecipeTraits& traits) {
  child_->survey();
  traits.skews = !company.brief.skewable || child_->obeys_clock();
  if (wings_.stage != nullptr) company.rested_at = 2 * wings_.world.now() - born_;
}

void LiveHost::set_frozen(bool frozen) {
  child_->family.signal(frozen ? SIGSTOP : SIGCONT);
  child_->family.forget_looks();
}

void LiveHost::terminate() {
  child_->kill();
  child_->stirred.notify();
  proxy_.close();
}

Task<> LiveHost::listen() {
  const Actor::Tether kept = tether();
  Child& child = *child_;
  std::optional<std::string> ending;
  Time patience = never;
  while (state() != State::gone) {
    if (child.pipes.pump()) {
      // The first lets the loop look at the sockets, and the second lets the proxy read what was sent before
      // this.
      co_await wings_.sleep(0s);
      co_await wings_.sleep(0s);
      take_lines(child.pipes);
    } else if (ending || wings_.world.now() >= patience) {
      died(ending.value_or("closed its standard output"));
    } else if (ending = child.process->ending(0s); !ending) {
      if (child.pipes.closed_by_child()) patience = std::min(patience, wings_.world.now() + 500ms);
      co_await wings_.wait(child.stirred, patience);
    }
  }
  while (!child.process->gone()) co_await wings_.wait(child.stirred);
  child_.reset();
}

Task<> LiveHost::keep_watch() {
  const Actor::Tether kept = tether();
  const Brief& brief = company.brief;
  Duration worked{};
  // In rounds, not by the clock, so that a stall of the machine does not count.
  for (Duration age{}, idle{}; state() == State::starting; age += round_time, idle += round_time) {
    if (wings_.stage == nullptr) stop_if_interrupted();
    child_->process->trim_log();
    if (age > Duration() && age % 1s == Duration()) child_->survey();
    if (const Duration busy = child_->family.busy_time(); std::chrono::abs(busy - worked) > least_work) {
      worked = busy;
      idle = {};
    }
    if (idle >= std::max(longest_idle_start, brief.timeout) ||
        age >= std::max(longest_busy_start, brief.timeout)) {
      refuse(
          fmt::format("hangs: it has not answered init after {}. Does it flush its output? If it needs "
                      "longer, raise `timeout`",
                      show_duration(age)));
    }
    co_await wings_.wait(started_, wings_.world.now() + round_time);
  }

  // Only checks of locks depend on how promptly a client runs.
  const bool timed = brief.rules.schema->has_holds();
  for (Duration untrimmed{}; state() == State::ready;) {
    Duration pause = round_time;
    if (timed && wings_.stage != nullptr) {
      const Duration before = cpu_time();
      notice_starvation();
      pause = std::max(std::min(longest_hitch(brief.rules.span()) / 2, pause),
                       (cpu_time() - before) * looking_share * company.processes);
    }
    if (untrimmed += pause; untrimmed >= round_time) {
      child_->process->trim_log();
      untrimmed = {};
    }
    co_await wings_.sleep(pause);
  }
}

void LiveHost::notice_starvation() {
  if (running.closed()) return;
  const Time now = wings_.world.now();
  const Duration starved = child_->family.look(now);
  const Duration hitch = longest_hitch(company.brief.rules.span());
  if (starved <= hitch) return;
  // It began, and may have ended, between two looks.
  const Time since = std::max(now - starved - (hitch / 2), company.stalled_until);
  company.stalled_until = wings_.stage->record(Process::harness, Stall{since});
}

}  // namespace lockstep::adapter
