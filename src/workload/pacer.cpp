#include "workload/pacer.hpp"

#include <fmt/format.h>

#include "os/interrupt.hpp"

namespace lockstep {
namespace {

using namespace std::chrono_literals;

constexpr Duration interrupt_interval = 50ms;
// One `setup` that hangs must not keep the run from its end.
constexpr Duration longest_seating = 10s;
// For the last turns of an open loop to start. Those that still have not are reported.
constexpr Duration grace = 250ms;

}  // namespace

Task<> Pacer::run() {
  // A load test keeps its pace from the start.
  const bool begins_alone = (stretches_ != nullptr || settings_.open_ended) && settings_.rate.empty();
  if (begins_alone) one_client.close();
  const Time deadline = stage_.now() + longest_seating;
  while (unseated_ > 0 && stage_.now() < deadline && !stage_.calm() && interrupt_signal() == 0)
    co_await stage_.wait(all_seated_, stage_.now() + interrupt_interval);

  if (begins_alone) co_await run_one_client();
  const Time start = stage_.now();
  if (!settings_.rate.empty()) schedule_.emplace(settings_.rate, settings_.warmup, start);
  has_begun_ = true;
  begun_.notify();
  const bool warm = co_await nap_until(start + settings_.warmup);
  if (warm) co_await measure(start);
  stage_.begin_calm();
}

// With one call at a time and no fault, nothing but the code under test can refuse a call.
Task<> Pacer::run_one_client() {
  constexpr int fewest_iterations = 12;
  const Duration span = settings_.rules.span();
  const Time start = stage_.now();
  const Time deadline =
      start + (settings_.open_ended ? 30 * span : std::min(30 * span, settings_.duration / 10));
  while (stage_.now() < deadline &&
         (lone_iterations_ < fewest_iterations || stage_.now() < start + (3 * span))) {
    const bool whole = co_await nap_until(std::min(deadline, stage_.now() + (span / 2)));
    if (!whole) break;
  }
  one_client.open();
}

Task<> Pacer::await_start() {
  if (!has_begun_) co_await stage_.wait(begun_);
}

void Pacer::seated() {
  if (--unseated_ == 0) all_seated_.notify();
}

void Pacer::count_iteration() {
  if (one_client.closed()) ++lone_iterations_;
  if (warming_up()) return;
  if (stretches_ != nullptr) stretches_->count_iteration();
  --iterations_due_;
  stage_.chooser.count_iteration();
}

Task<std::optional<Schedule::Slot>> Pacer::next_turn() {
  if (!has_begun_) co_await stage_.wait(begun_);
  const Time now = stage_.now();
  const auto slot = schedule_.value().claim(now);
  co_await stage_.sleep_until_calm(slot ? std::max(slot->planned - now, Duration()) : never);
  co_return stage_.calm() ? std::nullopt : slot;
}

Task<bool> Pacer::nap_until(Time time) {
  while (!stage_.calm()) {
    if (interrupt_signal() != 0) {
      stage_.record(Process::harness, Interruption{});
      break;
    }
    const Duration left = time - stage_.now();
    if (left <= Duration()) co_return true;
    co_await stage_.sleep_until_calm(std::min(left, interrupt_interval));
  }
  co_return false;
}

Task<> Pacer::await_iterations() {
  // Naps are counted, not timed, so that one stall of the machine cannot use the patience up.
  constexpr Duration nap = 1ms;
  for (Duration idle{}; iterations_due_ > 0 && idle < crew_.patience();) {
    const std::int64_t answered = crew_.answered_calls();
    const bool whole = co_await nap_until(stage_.now() + nap);
    if (!whole) break;
    idle = crew_.answered_calls() == answered ? idle + nap : Duration();
  }
}

Task<> Pacer::measure(Time start) {
  warming_up_ = false;
  Time end = start + settings_.warmup;
  Reading last = take_reading(end);
  std::vector<RateStep> steps = settings_.rate;
  if (steps.empty()) steps.push_back({.length = settings_.duration - settings_.warmup});
  for (const RateStep& step : steps) {
    end += step.length;
    bool whole = co_await nap_until(end);
    if (whole) co_await await_iterations();
    while (whole && settings_.open_ended && stretches_ != nullptr && !stretches_->finished())
      whole = co_await nap_until(stage_.now() + interrupt_interval);
    last = take_reading(end);
    if (!whole) break;
  }
  if (iterations_due_ > 0 && interrupt_signal() == 0) {
    stage_.record(
        Process::harness,
        Doubt{fmt::format(
            "calls stopped being answered after {} of the {} iterations that min_iterations asks for",
            settings_.min_iterations - iterations_due_, settings_.min_iterations)});
  }
  if (const auto shortfall =
          stretches_ == nullptr ? std::nullopt : stretches_->shortfall(stage_.now() - start);
      shortfall && interrupt_signal() == 0)
    stage_.record(Process::harness, Doubt{*shortfall});
  const Time deadline = stage_.now() + grace;
  while (started_ + last.dropped < last.offered && stage_.now() < deadline && !stage_.calm())
    co_await stage_.sleep_until_calm(1ms);
}

// A timer that fires late must not credit a step with the turns of the next.
Reading Pacer::take_reading(Time due) {
  const Time now = stage_.now();
  const Reading reading{.offered = schedule_ ? schedule_->offered(std::min(now, due)) : 0,
                        .dropped = schedule_ ? schedule_->dropped(now) : 0,
                        .harness_busy = stage_.world.busy_time()};
  stage_.record(Process::harness, reading);
  gauge_.complete(reading);
  return reading;
}

}  // namespace lockstep
