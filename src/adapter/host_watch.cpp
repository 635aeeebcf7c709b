// What a host watches for beside the lines of its process: a start that hangs, a log that floods, and
// starvation.
#include <ctime>

#include <fmt/format.h>

#include "adapter/host.hpp"
#include "base/interrupt.hpp"
#include "world/hitch.hpp"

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

Duration own_cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

}  // namespace

Task<> Host::keep_watch() {
  const Actor::Tether kept = tether();
  const Brief& brief = company.brief;
  Duration worked{};
  // In rounds, not by the clock, so that a stall of the machine does not count.
  for (Duration age{}, idle{}; state_ == State::starting; age += round_time, idle += round_time) {
    if (wings_.stage == nullptr) stop_if_interrupted();
    child_->process.trim_log();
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
  const bool timed = brief.rules.workload == Workload::lock;
  for (Duration untrimmed{}; state_ == State::ready;) {
    Duration pause = round_time;
    if (timed && wings_.stage != nullptr) {
      const Duration before = own_cpu_time();
      notice_starvation();
      pause = std::max(std::min(longest_hitch(brief.rules.span()) / 2, pause),
                       (own_cpu_time() - before) * looking_share * company.processes);
    }
    if (untrimmed += pause; untrimmed >= round_time) {
      child_->process.trim_log();
      untrimmed = {};
    }
    co_await wings_.sleep(pause);
  }
}

void Host::notice_starvation() {
  if (suspensions_ > 0) return;
  const Time now = wings_.world.now();
  const Duration starved = child_->family.look(now);
  const Duration hitch = longest_hitch(company.brief.rules.span());
  if (starved <= hitch) return;
  // It began, and may have ended, between two looks.
  const Time since = std::max(now - starved - (hitch / 2), company.stalled_until);
  company.stalled_until = wings_.stage->record(Process::harness, Stall{since});
}

}  // namespace lockstep::adapter
