#include "workload/pacer.hpp"

#include <fmt/format.h>

#include "os/interrupt.hpp"

namespace lockstep::inline workload {
namespace {

using namespace std::chrono_literals;

constexpr Duration interrupt_interval = 50ms;
// One `setup` that hangs must not keep the run from its end.
constexpr Duration longest_start = 10s;
// For the last iterations of an open loop to start. Those that still have not are reported.
constexpr Duration grace = 250ms;

}  // namespace

Task<> Pacer::run() {
  // A load test keeps its pace from the start.
  const bool begins_alone = (stretches_ != nullptr || settings_.open_ended) && settings_.rate.empty();
  if (begins_alone) one_client.close();
  const Time deadline = context_.now() + longest_start;
  while (unready_ > 0 && context_.now() < deadline && !context_.recovering() && interrupt_signal() == 0)
    co_await context_.wait(all_ready_, context_.now() + interrupt_interval);

  if (begins_alone) co_await run_one_client();
  const Time start = start_ = context_.now();
  if (!settings_.rate.empty()) schedule_.emplace(settings_.rate, settings_.warmup, start);
  has_begun_ = true;
  begun_.notify();
  const bool warm = co_await sleep_until(start + settings_.warmup);
  if (warm) co_await measure(start);
  context_.begin_recovery();
}

// With one call at a time and no fault, nothing but the code under test can refuse a call.
Task<> Pacer::run_one_client() {
  constexpr int fewest_iterations = 12;
  const Duration time_scale = settings_.rules.time_scale();
  const Time start = context_.now();
  const Time deadline =
      start + (settings_.open_ended ? 30 * time_scale : std::min(30 * time_scale, settings_.duration / 10));
  while (context_.now() < deadline &&
         (lone_iterations_ < fewest_iterations || context_.now() < start + (3 * time_scale))) {
    const bool whole = co_await sleep_until(std::min(deadline, context_.now() + (time_scale / 2)));
    if (!whole) break;
  }
  one_client.open();
}

Task<> Pacer::await_start() {
  if (!has_begun_) co_await context_.wait(begun_);
}

void Pacer::client_ready() {
  if (--unready_ == 0) all_ready_.notify();
}

void Pacer::count_iteration() {
  if (one_client.closed()) ++lone_iterations_;
  if (warming_up()) return;
  if (stretches_ != nullptr) stretches_->count_iteration();
  --iterations_due_;
  context_.chooser.count_iteration();
}

Task<std::optional<Schedule::Start>> Pacer::next_iteration() {
  if (!has_begun_) co_await context_.wait(begun_);
  const Time now = context_.now();
  const auto due = schedule_.value().claim(now);
  co_await context_.sleep_until_recovery(due ? std::max(due->planned - now, Duration()) : never);
  co_return context_.recovering() ? std::nullopt : due;
}

Task<bool> Pacer::sleep_until(Time time) {
  while (!context_.recovering()) {
    if (interrupt_signal() != 0) {
      context_.record(Process::harness, Interruption{});
      break;
    }
    const Duration left = time - context_.now();
    if (left <= Duration()) co_return true;
    co_await context_.sleep_until_recovery(std::min(left, interrupt_interval));
  }
  co_return false;
}

Task<> Pacer::await_iterations() {
  // Sleeps are counted, not timed, so that one stall of the machine cannot use the patience up.
  constexpr Duration interval = 1ms;
  for (Duration idle{}; iterations_due_ > 0 && idle < pool_.patience();) {
    const std::int64_t answered = pool_.answered_calls();
    const bool whole = co_await sleep_until(context_.now() + interval);
    if (!whole) break;
    idle = pool_.answered_calls() == answered && !pool_.verifying() ? idle + interval : Duration();
  }
}

bool Pacer::allows_new_round() const {
  if (!has_begun_) return true;
  if (stretches_ != nullptr && !(settings_.open_ended ? stretches_->finished() : stretches_->covered()))
    return true;
  return context_.now() - start_ < settings_.duration / (settings_.open_ended ? 1 : 2);
}

bool Pacer::has_more_to_do() const {
  return (stretches_ != nullptr && !stretches_->finished()) ||
         (last_round_ && context_.now() < *last_round_ + settings_.duration);
}

Task<> Pacer::measure(Time start) {
  warming_up_ = false;
  Time end = start + settings_.warmup;
  Reading last = take_reading(end);
  std::vector<RateStep> steps = settings_.rate;
  if (steps.empty()) steps.push_back({.length = settings_.duration - settings_.warmup});
  for (const RateStep& step : steps) {
    end += step.length;
    bool whole = co_await sleep_until(end);
    if (whole) co_await await_iterations();
    while (whole && settings_.open_ended && has_more_to_do())
      whole = co_await sleep_until(context_.now() + interrupt_interval);
    last = take_reading(end);
    if (!whole) break;
  }
  if (iterations_due_ > 0 && interrupt_signal() == 0) {
    context_.record(
        Process::harness,
        Doubt{fmt::format(
            "calls stopped being answered after {} of the {} iterations that min_iterations asks for",
            settings_.min_iterations - iterations_due_, settings_.min_iterations)});
  }
  if (const auto shortfall =
          stretches_ == nullptr ? std::nullopt : stretches_->shortfall(context_.now() - start);
      shortfall && interrupt_signal() == 0)
    context_.record(Process::harness, Doubt{*shortfall});
  const Time deadline = context_.now() + grace;
  while (started_ + last.dropped < last.offered && context_.now() < deadline && !context_.recovering())
    co_await context_.sleep_until_recovery(1ms);
}

// A timer that fires late must not credit a step with the iterations of the next.
Reading Pacer::take_reading(Time due) {
  const Time now = context_.now();
  const Reading reading{.offered = schedule_ ? schedule_->offered(std::min(now, due)) : 0,
                        .dropped = schedule_ ? schedule_->dropped(now) : 0,
                        .harness_busy = context_.world.busy_time()};
  context_.record(Process::harness, reading);
  gauge_.complete(reading);
  return reading;
}

}  // namespace lockstep::inline workload
