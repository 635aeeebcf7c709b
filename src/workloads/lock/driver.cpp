#include "workload/driver.hpp"

#include "check/per_key.hpp"
#include "workloads/lock/election.hpp"

namespace lockstep::inline workloads::lock {
namespace {

constexpr Topic nesting{"nest", Nature::input};
constexpr Topic extensions{"extend", Nature::input};
constexpr Topic waiting{"wait", Nature::input};
constexpr Topic reading{"read", Nature::input};
constexpr Topic watching{"watch-writer", Nature::input};
constexpr int most_extensions = 3;
constexpr double read_chance = 0.6;
// A wait is the usual one, or so many times shorter than a lease. Holders outlast those, so the waiter must
// give up.
constexpr std::array short_wait_divisors = {8, 200};

enum LockStep : std::uint8_t { acquiring, working, nested_acquiring, nested_releasing, releasing, extending };

struct Counter {
  std::int64_t value = 0;
  std::optional<std::int64_t> highest_fence;

  bool admits(std::optional<std::int64_t> fence) {
    if (fence && fence < highest_fence) return false;
    highest_fence = std::max(highest_fence, fence);
    return true;
  }
};

using Reads = boost::container::small_vector<CounterAccess, 2>;

Call with_op(Call call, Op op) {
  call.op = op;
  return call;
}

class LockDriver final : public Driver {
 public:
  explicit LockDriver(ClientPool& pool) : pool_(pool), counters_(pool.settings.rules.keys.size()) {}

  Task<> take_iteration(Iteration* iteration) override {
    return pool_.settings.rules[election] ? run_for_leader(iteration) : take_lock(iteration);
  }

  [[nodiscard]] double think_share() const override { return pool_.settings.rules[election] ? 0 : 1; }

  // A lock may serve writers and yet shut readers out, so a shared one is asked by both.
  Task<bool> probe(Iteration* iteration, Key key) override {
    const bool served = co_await probe_once(iteration, key, false);
    if (!served || !pool_.settings.rules[shared]) co_return served;
    co_return co_await probe_once(iteration, key, true);
  }

 private:
  Task<> take_lock(Iteration* iteration) {
    Call acquire = new_acquire(iteration->pick_keys(pool_.settings.keys_per_call));
    if (is_writer(acquire) && iteration->draw(reading, 2, read_chance) == 1)
      set_access(acquire, Access::read);
    if (pool_.settings.rules[short_waits]) shorten_wait(*iteration, acquire);
    // `sim` slows a call of many steps, which may cost a writer its place. So no-starvation needs some that
    // are neither slowed nor hit.
    const bool watched = is_worth_watching(acquire) && iteration->draw(watching, 2, 0.7) == 1;
    has_watched_ = has_watched_ || watched;
    const Complete grant = co_await iteration->perform(acquire, acquiring, watched);
    if (grant.outcome != Outcome::ok) co_return;

    const Reads reads = read_counters(*iteration, grant);
    const bool alive = co_await iteration->enter_section(&acquire, working);
    if (!alive) co_return;
    co_await work(iteration, &acquire);
    if (!iteration->client.dead && !has_lost(*iteration, acquire)) write_counters(*iteration, grant, reads);
    co_await iteration->perform(with_op(acquire, ops::release), releasing);
  }

  Task<> run_for_leader(Iteration* iteration) {
    const Complete grant = co_await campaign(iteration, new_acquire(iteration->pick_keys(1)));
    if (grant.outcome != Outcome::ok) co_return;

    const Reads reads = read_counters(*iteration, grant);
    co_await lead(iteration, &grant.call, working, &leaders_[key_of(grant.call)]);
    if (!iteration->client.dead && !has_lost(*iteration, grant.call))
      write_counters(*iteration, grant, reads);
    co_await iteration->perform(with_op(grant.call, ops::release), releasing);
    co_await make_way(iteration);
  }

  Task<bool> probe_once(Iteration* iteration, Key key, bool reads) {
    Call acquire = new_acquire(neighbouring_keys(pool_.settings.rules, key, pool_.settings.keys_per_call));
    if (reads) set_access(acquire, Access::read);
    const Complete grant = co_await iteration->perform(acquire);
    if (grant.outcome != Outcome::ok) co_return false;
    // `live` has just one trial, and faults may have cut all its holds short.
    if (pool_.settings.mode == Mode::live && pool_.traits().has(ops::extend) && !extended_ &&
        !pool_.settings.rules[election])
      co_await extend(iteration, &acquire, extending);
    co_return (co_await iteration->perform(with_op(acquire, ops::release))).outcome == Outcome::ok;
  }

  // At full speed a wait may take thousands of commands, so only one in a trial, and only behind a long read.
  [[nodiscard]] bool is_worth_watching(const Call& acquire) const {
    return is_writer(acquire) && !has_watched_ && pool_.settings.mode == Mode::sim &&
           read_until_ > pool_.context.now() + reaction_time(pool_.settings.rules);
  }

  Call new_acquire(Items keys) {
    Call acquire{.op = ops::acquire, .items = std::move(keys), .subject = pool_.next_subject()};
    const Rules& rules = pool_.settings.rules;
    if (rules[waits] && rules.wait > Duration::zero()) acquire.wait = rules.wait;
    if (rules[shared]) set_access(acquire, Access::write);
    return acquire;
  }

  void shorten_wait(Iteration& iteration, Call& acquire) const {
    const auto choice =
        static_cast<std::size_t>(iteration.draw(waiting, 1 + short_wait_divisors.size(), 0.2));
    if (choice > 0)
      acquire.wait = std::chrono::ceil<std::chrono::milliseconds>(pool_.settings.rules.time_scale() /
                                                                  short_wait_divisors.at(choice - 1));
  }

  static bool has_lost(const Iteration& iteration, const Call& acquire) {
    return iteration.client.lost_token == acquire.subject;
  }

  // Each extension is followed by more work, so that the hold comes to depend on it.
  Task<> work(Iteration* iteration, const Call* acquire) {
    Duration hold = iteration->hold_time(working);
    if (is_reader(*acquire)) read_until_ = std::max(read_until_, pool_.context.now() + hold);
    if (pool_.settings.rules[reentrant] && iteration->pick(nesting, 2) == 0 &&
        !has_lost(*iteration, *acquire)) {
      hold /= 2;
      co_await nest(iteration, acquire, hold);
    }
    co_await iteration->work(hold);

    const int planned =
        pool_.traits().has(ops::extend) ? iteration->draw(extensions, 1 + most_extensions, 0.4) : 0;
    for (int step = extending; step < extending + planned && !has_lost(*iteration, *acquire); ++step) {
      const bool extended = co_await extend(iteration, acquire, step);
      if (!extended) break;
      co_await iteration->work(iteration->hold_time(step));
    }
  }

  Task<bool> extend(Iteration* iteration, const Call* acquire, int step) {
    const Outcome outcome = (co_await iteration->perform(with_op(*acquire, ops::extend), step)).outcome;
    if (outcome == Outcome::fail && !has_lost(*iteration, *acquire)) {
      iteration->client.lost_token = acquire->subject;
      pool_.context.record(iteration->client.process, Lost{acquire->subject});
    }
    extended_ = extended_ || outcome == Outcome::ok;
    co_return outcome == Outcome::ok;
  }

  static Task<> nest(Iteration* iteration, const Call* acquire, Duration hold) {
    const Complete grant = co_await iteration->perform(*acquire, nested_acquiring);
    if (grant.outcome != Outcome::ok) co_return;
    co_await iteration->work(hold);
    co_await iteration->perform(with_op(*acquire, ops::release), nested_releasing);
  }

  Reads read_counters(const Iteration& iteration, const Complete& grant) {
    Reads reads;
    if (pool_.settings.rules[permits] > 1 || is_reader(grant.call)) return reads;
    for (const Item& item : grant.call.items) {
      Counter& counter = counters_[static_cast<std::size_t>(item.key)];
      const bool accepted = counter.admits(grant.fence);
      reads.push_back({grant.call.subject, item.key, false, accepted, accepted ? counter.value : 0});
      pool_.context.record(iteration.client.process, reads.back().note());
    }
    return reads;
  }

  void write_counters(const Iteration& iteration, const Complete& grant, const Reads& reads) {
    if (!std::ranges::all_of(reads, &CounterAccess::accepted)) return;
    for (const CounterAccess& read : reads) {
      Counter& counter = counters_[static_cast<std::size_t>(read.key)];
      const bool accepted = counter.admits(grant.fence);
      if (accepted) counter.value = read.value + 1;
      pool_.context.record(iteration.client.process,
                           CounterAccess{read.token, read.key, true, accepted, read.value + 1}.note());
    }
  }

  ClientPool& pool_;
  std::vector<Counter> counters_;  // by key
  PerKey<int> leaders_{pool_.settings.rules};
  bool extended_ = false;
  Time read_until_{};
  bool has_watched_ = false;
};

}  // namespace

std::unique_ptr<Driver> make_driver(ClientPool& pool) { return std::make_unique<LockDriver>(pool); }

}  // namespace lockstep::inline workloads::lock
