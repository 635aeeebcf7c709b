#include "workload/driver.hpp"

#include "workloads/limiter/limiter.hpp"

namespace lockstep::inline workloads::limiter {
namespace {

constexpr Topic cost_choice{"cost", Nature::input};
constexpr std::int64_t most_calls_to_exhaust = 5000;
constexpr int steady_calls = 4;

class LimiterDriver final : public Driver {
 public:
  explicit LimiterDriver(ClientPool& pool)
      : pool_(pool), capacity_(std::max(pool.settings.rules[limit], pool.settings.rules[burst])) {}

  Task<> take_iteration(Iteration* iteration) override {
    const int costs = static_cast<int>(std::min<std::int64_t>(pool_.settings.rules[max_cost], INT32_MAX));
    co_await iteration->perform(
        request(iteration->pick_keys(1).front().key, 1 + iteration->pick(cost_choice, costs)));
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
  Call request(Key key, std::int64_t cost) {
    return {.op = ops::allow, .items = {{key, cost}}, .subject = pool_.next_subject()};
  }

  ClientPool& pool_;
  std::int64_t capacity_;
};

}  // namespace

std::unique_ptr<Driver> make_driver(ClientPool& pool) { return std::make_unique<LimiterDriver>(pool); }

}  // namespace lockstep::inline workloads::limiter
