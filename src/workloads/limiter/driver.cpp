#include "workload/driver.hpp"

#include "check/per_key.hpp"
#include "workloads/limiter/contract.hpp"

namespace lockstep::inline workloads::limiter {
namespace {

constexpr Topic cost_choice{"cost", Nature::input};
constexpr Topic oversize{"oversize", Nature::input};
constexpr std::int64_t most_calls_to_exhaust = 5000;
constexpr int steady_calls = 4;
constexpr int windows_between_oversized = 16;

class LimiterDriver final : public Driver {
 public:
  explicit LimiterDriver(ClientPool& pool)
      : pool_(pool), capacity_(std::max(pool.settings.rules[limit], pool.settings.rules[burst])) {}

  Task<> take_iteration(Iteration* iteration) override {
    const int costs = static_cast<int>(std::min<std::int64_t>(pool_.settings.rules[max_cost], INT32_MAX));
    const Key key = iteration->pick_keys(1).front().key;
    std::int64_t cost = 1 + iteration->pick(cost_choice, costs);
    if (const int times = pool_.settings.rules[oversized] ? draw_oversize(*iteration, key) : 0; times > 0)
      cost = (times * limiter_capacity(pool_.settings.rules)) + 1;
    co_await iteration->perform(request(key, cost));
  }

  [[nodiscard]] double think_share() const override {
    const auto supply =
        static_cast<double>(capacity_) * static_cast<double>(pool_.settings.rules.keys.size());
    return std::min(1.0, 3 / supply);
  }

  // Only an exhausted limiter shows whether it recovers.
  Task<> prepare_probe(Iteration* iteration, Key key) override {
    const std::int64_t enough = 2 * capacity_ + 1;
    for (std::int64_t call = 0; call < enough && enough <= most_calls_to_exhaust; ++call) {
      const bool admitted = co_await probe(iteration, key);
      if (!admitted) break;
    }
    // Steady calls, for no-false-refusal to judge: they keep shut a limiter that starts its window anew on
    // each.
    if (key != Key{}) co_return;
    for (int call = 0; call < steady_calls; ++call) {
      co_await pool_.context.sleep(pool_.settings.rules[window] * 3 / 8);
      const bool admitted = co_await probe(iteration, key);
      if (admitted) break;
    }
  }

  // A limiter that charges refused calls too must get a whole window of rest, and a weighted one two.
  Retries probe_retries(ClientPool& pool) override {
    const bool weighted = pool.settings.rules[contract] == Contract::weighted && !pool.settings.settle;
    return Retries::backing_off(pool, pool.settle() * (weighted ? 2 : 1));
  }

  Task<bool> probe(Iteration* iteration, Key key) override {
    co_return (co_await iteration->perform(request(key, 1))).outcome == Outcome::ok;
  }

 private:
  // 0, or how many times the call is to cost the capacity, and one more. A key without state is the likeliest
  // to admit that. A refused call may be charged, and then explains every refusal for a window, so the one
  // trial of `live` has few.
  int draw_oversize(Iteration& iteration, Key key) {
    const Time now = pool_.context.now();
    Time& fresh_at = fresh_at_[key];
    const bool fresh = now >= fresh_at;
    const Duration length = pool_.settings.rules[window];
    if (pool_.settings.mode == Mode::sim) {
      fresh_at = now + length;
      return iteration.draw(oversize, 3, fresh ? 0.5 : 0.08);
    }
    if (!fresh) return 0;
    fresh_at = now + (windows_between_oversized * length);
    return 1 + iteration.pick(oversize, 2);
  }

  Call request(Key key, std::int64_t cost) {
    return {.op = ops::allow, .items = {{key, cost}}, .subject = pool_.next_subject()};
  }

  ClientPool& pool_;
  std::int64_t capacity_;
  PerKey<Time> fresh_at_{pool_.settings.rules};
};

}  // namespace

std::unique_ptr<Driver> make_driver(ClientPool& pool) { return std::make_unique<LimiterDriver>(pool); }

}  // namespace lockstep::inline workloads::limiter
