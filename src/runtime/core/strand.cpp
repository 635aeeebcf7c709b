#include "runtime/core/strand.hpp"

#include <cassert>

namespace lockstep::inline runtime {

void PendingCall::release() {
  assert(open_ > 0);
  if (--open_ > 0 || !ended_) return;
  context_.record(process_, Quiet{call.id});
  if (awaited() && --context_.lingering == 0) context_.drained.notify();
}

bool PendingCall::end() {
  ended_ = true;
  if (open_ > 0 && awaited()) ++context_.lingering;
  return open_ > 0;
}

void Strand::abandon(Cause cause) {
  if (abandoned_ == Cause::none) abandoned_ = cause;
  if (awaited_ != nullptr) awaited_->notify();
}

Task<> Strand::sleep(Duration duration) {
  // Time must pass, or a loop of empty sleeps would stop the clock.
  const Duration shortest = std::max<Duration>(context.world.hop(), std::chrono::microseconds(1));
  const Time due = context.now() + std::max(paced(duration), shortest);
  co_await wait(&alarm_, due);
}

Task<> Strand::until_running() {
  while (actor.running.closed() && abandoned_ == Cause::none) co_await wait(&actor.running.opened);
}

// Later steps of a call take longer, or a spin lock would need 100,000 commands to see a 30 s TTL lapse.
Duration StepPace::step(TrialContext& context, Duration wanted, bool background, bool fault_free) {
  if (!context.world.simulated()) return wanted;
  constexpr int steps_at_full_speed = 64;
  constexpr int steps_to_slowest = 32;
  // Bulk work for the harness, such as filling a list with tokens, keeps its speed for far longer.
  const int free_steps = fault_free || context.full_speed ? 100'000 : steps_at_full_speed;
  const int excess = std::min(++steps - free_steps, steps_to_slowest);
  mean_step += (std::max(wanted, 2 * context.world.hop()) - mean_step) / steps;
  if (excess <= 0) return wanted;
  const int per_time_scale = context.overdue && !background ? 10 : steps_per_time_scale;
  const Duration length =
      std::max(wanted, context.rules.time_scale() / per_time_scale * excess / steps_to_slowest);
  slowed += length - wanted;
  if (length > wanted)
    context.skipped_steps += 1 + ((length - wanted) / std::max(mean_step, context.world.hop()));
  return length;
}

}  // namespace lockstep::inline runtime
