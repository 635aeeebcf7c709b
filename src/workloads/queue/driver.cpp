#include "workload/driver.hpp"

#include <map>
#include <set>

#include "workloads/queue/queue.hpp"

namespace lockstep::inline workloads::queue {
namespace {

constexpr Topic queue_operation{"operation", Nature::input};
// More claims than puts, so that the queue stays short and workers compete for its tasks.
const std::array<Op, 7> queue_operations = {ops::put, ops::claim, ops::claim, ops::sweep,
                                            ops::put, ops::claim, ops::sweep};

enum QueueStep : std::uint8_t { calling, processing, finishing };

class QueueDriver final : public Driver {
 public:
  explicit QueueDriver(ClientPool& pool) : pool_(pool) {}

  Task<> take_iteration(Iteration* iteration) override {
    const Key key = iteration->pick_keys(1).front().key;
    const int choice = iteration->phase() + iteration->pick(queue_operation, queue_operations.size());
    const Op op = queue_operations.at(static_cast<std::size_t>(choice) % queue_operations.size());
    if (op == ops::put) {
      co_await put(iteration, key);
    } else if (op == ops::sweep && pool_.traits().has(ops::sweep)) {
      co_await iteration->perform(call_on(ops::sweep, key));
    } else {
      co_await claim_and_work(iteration, key);
    }
  }

  Task<bool> probe(Iteration* iteration, Key key) override {
    const std::optional<std::int64_t> task = co_await put(iteration, key);
    if (!task) co_return false;
    co_await empty(iteration, key);
    co_return !unfinished_[key].contains(*task);
  }

  // Claims of dead workers must lapse and be swept before their tasks can be finished.
  Task<bool> conclude(Iteration* prober) override {
    if (prober == nullptr) co_return false;
    // A task may wait out a back-off first. Only one that is surely there is worth that much patience.
    constexpr int back_off_settles = 32;
    const Time patient_after = pool_.context.now() + pool_.settle();
    Retries retries =
        Retries::backing_off(pool_, pool_.settle() * (pool_.settings.settle ? 1 : back_off_settles));
    for (bool trying = true; trying;) {
      const Time round_start = pool_.context.now();
      bool work_left = false;
      for (const auto& [key, tasks] : unfinished_) {
        if (!tasks.empty()) co_await empty(prober, key);
        work_left = work_left || !tasks.empty();
      }
      trying = work_left && (round_start < patient_after || !owed_.empty());
      if (trying) trying = co_await retries.again();
    }
    co_return true;
  }

 private:
  Task<std::optional<std::int64_t>> put(Iteration* iteration, Key key) {
    const std::int64_t task = pool_.next_subject();
    // Even a put of unknown outcome may have left a task that needs a worker.
    unfinished_[key].insert(task);
    const Outcome outcome = (co_await iteration->perform(call_on(ops::put, key, task))).outcome;
    if (outcome == Outcome::fail) unfinished_[key].erase(task);
    if (outcome != Outcome::ok) co_return std::nullopt;
    if (unfinished_[key].contains(task)) owed_.insert(task);
    co_return task;
  }

  Task<> claim_and_work(Iteration* iteration, Key key) {
    const Complete claim = co_await iteration->perform(call_on(ops::claim, key), calling);
    if (claim.outcome != Outcome::ok) co_return;
    note_claim(key, claim);
    const bool alive = co_await iteration->enter_section(&claim.call, processing);
    if (!alive) co_return;
    co_await iteration->work(iteration->hold_time(processing));
    co_await finish(iteration, key, claim.value.value_or(foreign_value));
  }

  Task<> finish(Iteration* iteration, Key key, std::int64_t task) {
    if (task == foreign_value) co_return;
    const Outcome outcome = (co_await iteration->perform(call_on(ops::finish, key, task), finishing)).outcome;
    if (outcome == Outcome::ok) unfinished_[key].erase(task);
    if (outcome != Outcome::fail) owed_.erase(task);
  }

  void note_claim(Key key, const Complete& claim) {
    if (claim.value && unfinished_[key].contains(*claim.value)) owed_.insert(*claim.value);
  }

  // Bounded, because a broken queue may hand out the same task for ever. A sweep may requeue only one task.
  Task<> empty(Iteration* iteration, Key key) {
    constexpr std::size_t spare_rounds = 20;
    for (std::size_t rounds = 2 * unfinished_[key].size() + spare_rounds; rounds > 0; --rounds) {
      Complete claim = co_await iteration->perform(call_on(ops::claim, key));
      if (claim.outcome != Outcome::ok && pool_.traits().has(ops::sweep)) {
        co_await iteration->perform(call_on(ops::sweep, key));
        claim = co_await iteration->perform(call_on(ops::claim, key));
      }
      if (claim.outcome != Outcome::ok) break;
      note_claim(key, claim);
      co_await finish(iteration, key, claim.value.value_or(foreign_value));
    }
  }

  ClientPool& pool_;
  std::map<Key, std::set<std::int64_t>> unfinished_;
  // The tasks that were put or claimed, and have had no `finish` that may have worked.
  std::set<std::int64_t> owed_;
};

}  // namespace

std::unique_ptr<Driver> make_driver(ClientPool& pool) {
  if (!pool.traits().has(ops::claim)) return make_worker_driver(pool);
  return std::make_unique<QueueDriver>(pool);
}

}  // namespace lockstep::inline workloads::queue
