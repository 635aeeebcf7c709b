#include "workloads/lock/election.hpp"

#include "runtime/core/fleet.hpp"

namespace lockstep::inline workloads::lock {
namespace {

constexpr Topic term{"term", Nature::pause};
constexpr Topic faults_in_split{"faults-in-split", Nature::input};
constexpr Topic standing_again{"stand-again", Nature::input};
// In eighths of a lease. Most are no multiple of a usual interval between renewals.
constexpr std::array term_lengths = {1, 5, 11, 19, 27, 35, 51};
// Beyond the steps of a hold, and below those of background tasks.
constexpr int first_attempt_step = 16;
constexpr int most_attempts = 64;
constexpr int most_extra_slices = 20;

// A leader looks this often whether it still leads.
Duration slice(const ClientPool& pool) { return std::max(pool.lease() / 4, Duration(1)); }

bool leads(const Iteration& iteration, const Call& acquire) {
  return !iteration.client.dead && iteration.client.lost_token != acquire.subject &&
         !iteration.pool.context.recovering();
}

// Two leaders must settle it themselves, so neither resigns for a while.
Task<> outlast_rivals(Iteration* iteration, const Call* acquire, const int* leaders) {
  for (int extra = 0; extra < most_extra_slices && *leaders > 1 && leads(*iteration, *acquire); ++extra)
    co_await iteration->work(slice(iteration->pool));
}

}  // namespace

Task<Complete> campaign(Iteration* iteration, Call acquire) {
  TrialContext& context = iteration->pool.context;
  const Rules& rules = iteration->pool.settings.rules;
  const Time deadline = context.now() + campaign_length(rules);
  for (int attempt = 1;; ++attempt) {
    const Time next = context.now() + rules.grant_within;
    Complete result = co_await iteration->perform(acquire, first_attempt_step + attempt);
    if (result.outcome == Outcome::ok || iteration->client.dead) co_return result;
    if (next > context.now()) co_await context.sleep_until_recovery(next - context.now());
    // After an unknown outcome, the trial's loop may have to wait for a server.
    if (result.outcome == Outcome::info || attempt == most_attempts || context.now() >= deadline ||
        context.recovering())
      co_return result;
    acquire.subject = iteration->pool.next_subject();
  }
}

Task<> lead(Iteration* iteration, const Call* acquire, int step, int* leaders) {
  const ClientPool& pool = iteration->pool;
  // Further faults would soon end a split, and hide that the leaders do not.
  if (++*leaders > 1 && iteration->draw(faults_in_split, 2, 0.3) == 0) {
    const GateGuard no_faults(pool.context.no_faults);
    co_await outlast_rivals(iteration, acquire, leaders);
  }
  co_await iteration->enter_section(acquire, step);
  const auto choice = static_cast<std::size_t>(iteration->draw(term, term_lengths.size(), 0.9));
  for (Duration left = pool.settings.hold.value_or(pool.lease() * term_lengths.at(choice) / 8);
       left > Duration::zero() && leads(*iteration, *acquire); left -= slice(pool))
    co_await iteration->work(std::min(left, slice(pool)));
  co_await outlast_rivals(iteration, acquire, leaders);
  --*leaders;
}

Task<> make_way(Iteration* iteration) {
  const Rules& rules = iteration->pool.settings.rules;
  if (iteration->draw(standing_again, 2, 0.25) == 0)
    co_await iteration->pool.context.sleep_until_recovery(election_bound(rules) + rules.time_scale());
}

}  // namespace lockstep::inline workloads::lock
