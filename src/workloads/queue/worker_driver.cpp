// Drives a queue whose library calls the worker. Each client starts a worker and puts tasks. A handler that
// reports a task started waits for a reply, so its work is a coroutine here, with a length and a fault point.
#include <map>
#include <set>

#include "history/reported.hpp"
#include "workload/driver.hpp"
#include "workloads/queue/queue.hpp"

namespace lockstep::inline workloads::queue {
namespace {

constexpr Topic worker_operation{"operation", Nature::input};
enum class Move : std::uint8_t { put_and_wait, put, sweep };
constexpr std::array moves = {Move::put_and_wait, Move::put, Move::put_and_wait, Move::sweep};

// The steps of a client's handlers follow, in the iteration that started its first worker.
enum WorkerStep : std::uint8_t { putting, consuming, first_handler = 200 };

class WorkerDriver final : public Driver {
 public:
  explicit WorkerDriver(ClientPool& pool) : pool_(pool) {}

  Task<> take_iteration(Iteration* iteration) override {
    const Key key = iteration->pick_keys(1).front().key;
    if (!has_worker(*iteration, key)) {
      const bool consumes = co_await consume(iteration, key);
      if (!consumes || iteration->pick(worker_operation, 2, consuming) == 0) co_return;
    }
    const int choice = iteration->phase() + iteration->pick(worker_operation, moves.size());
    const Move move = moves.at(static_cast<std::size_t>(choice) % moves.size());
    if (move == Move::sweep && pool_.traits().has(ops::sweep)) {
      co_await iteration->perform(call_on(ops::sweep, key));
      co_return;
    }
    const std::int64_t task = pool_.next_subject();
    co_await put(iteration, key, task);
    // Waiting keeps the backlog short, and the faults going while the task runs. An open loop keeps its rate.
    const bool waits = move == Move::put_and_wait || std::ssize(owed_) > pool_.settings.clients;
    if (waits && pool_.settings.rate.empty()) co_await follow(&iteration->client, task);
  }

  Task<bool> probe(Iteration* iteration, Key key) override {
    const bool consumes = co_await consume(iteration, key);
    if (!consumes) co_return false;
    const std::int64_t task = pool_.next_subject();
    probe_ = task;
    probe_finished_ = false;
    co_await put(iteration, key, task);
    last_progress_ = context_.now();
    while (owed_.contains(task) && !is_idle_for(pool_.settle()))
      co_await context_.wait(changed_, last_progress_ + pool_.settle() + hold());
    probe_.reset();
    co_return probe_finished_;
  }

  // It waits even if no task is owed: one may come of an unknown put, or come again.
  Task<bool> conclude(Iteration* prober) override {
    if (prober == nullptr) co_return false;
    constexpr int back_off_settles = 32;
    const Duration patience = pool_.settle() * (pool_.settings.settle ? 1 : back_off_settles);
    last_progress_ = context_.now();
    for (bool last = false; !last;) {
      last = is_idle_for(owed_.empty() ? pool_.settle() : patience);
      const Time progress_before = last_progress_;
      const bool tended = co_await tend(prober);
      if (!tended) co_return false;
      last = last && last_progress_ == progress_before;
      if (!last) co_await context_.sleep(pool_.settle() / 4);
    }
    co_return !prober->client.dead;
  }

 private:
  using Handler = std::pair<Process, std::int64_t>;  // its client and its task

  [[nodiscard]] bool has_worker(const Iteration& iteration, Key key) const {
    return workers_.contains({iteration.client.process, key});
  }
  [[nodiscard]] Duration hold() const { return pool_.settings.hold.value_or(Duration::zero()); }
  [[nodiscard]] bool is_idle_for(Duration time) const {
    return context_.now() >= last_progress_ + time + hold();
  }

  // Whether the client now has a worker on that queue.
  Task<bool> consume(Iteration* iteration, Key key) {
    if (has_worker(*iteration, key)) co_return true;
    if (!iteration->client.on_report) listen_to(*iteration);
    // After a fault it would be unknown whether there is a worker.
    const Complete result = co_await iteration->perform(call_on(ops::consume, key), consuming, true);
    if (result.outcome == Outcome::ok) workers_.emplace(iteration->client.process, key);
    co_return result.outcome == Outcome::ok;
  }

  Task<> put(Iteration* iteration, Key key, std::int64_t task) {
    open_[task] = key;
    const Outcome outcome = (co_await iteration->perform(call_on(ops::put, key, task), putting)).outcome;
    if (outcome == Outcome::fail && !owed_.contains(task)) open_.erase(task);
    if (outcome == Outcome::ok && open_.contains(task)) owed_.insert(task);
  }

  // For as long as it takes a lease to lapse and the task to run again.
  Task<> follow(const Client* client, std::int64_t task) {
    const Duration time_scale = pool_.settings.rules.time_scale();
    const Time deadline = context_.now() + (2 * time_scale) + hold();
    while (open_.contains(task) && !client->dead && !context_.recovering() && context_.now() < deadline)
      co_await context_.wait(changed_, std::min(deadline, context_.now() + (time_scale / 4)));
  }

  // Gives each queue that may hold a task a worker and a sweep. False if the client cannot do that.
  Task<bool> tend(Iteration* prober) {
    std::set<Key> keys;
    for (const auto& [task, key] : open_) keys.insert(key);
    for (const Key key : keys) {
      const bool consumes = co_await consume(prober, key);
      if (!consumes) co_return false;
      if (pool_.traits().has(ops::sweep)) co_await prober->perform(call_on(ops::sweep, key));
    }
    co_return !prober->client.dead;
  }

  void listen_to(const Iteration& iteration) {
    constexpr int most_handlers = 1 << 30;
    Client* client = &iteration.client;
    const Label label{.client = iteration.slot(), .call = iteration.phase() + 1 - iteration.slot()};
    client->on_report = [this, client, label, handlers = 0](const Note& note,
                                                            std::function<void()> reply) mutable {
      const Reported reported = Reported::in(note);
      track(reported);
      if (reported.is(notes::finished)) doubt_if_early({client->process, reported.subject});
      if (reported.is(notes::started)) {
        handlers = (handlers + 1) % most_handlers;
        context_.spawn(work(client, label, first_handler + handlers, reported, std::move(reply)));
      } else {
        reply();
      }
    };
  }

  // A task counts as progress only once, since a broken queue may hand it out for ever.
  void track(const Reported& reported) {
    const std::int64_t task = reported.subject;
    if (reported.is(notes::finished) && task == probe_) probe_finished_ = true;
    if (reported.is(notes::renewed) || !open_.contains(task)) return;
    if (reported.is(notes::started)) {
      if (!owed_.insert(task).second) return;
    } else {
      open_.erase(task);
      owed_.erase(task);
    }
    last_progress_ = context_.now();
    changed_.notify();
  }

  // Work that takes no time overlaps nothing and meets no fault.
  void doubt_if_early(Handler handler) {
    if (!done_working_.extract(handler).empty() || !working_.contains(handler)) return;
    context_.record(Process::harness,
                    Doubt{"a handler reported its task finished before its work was over; it must wait for "
                          "the reply to `started`"});
  }

  Task<> work(Client* client, Label label, int step, Reported started, std::function<void()> reply) {
    const auto entry = working_.emplace(client->process, started.subject);
    Iteration handler(pool_, *client, label, Iteration::Role::contender);
    // No fault may hit the process while its lines are being read.
    co_await context_.sleep(Duration::zero());
    const Call opener = call_on(ops::consume, started.key);
    bool alive = co_await handler.enter_section(&opener, step);
    if (alive) {
      const bool hurried = context_.recovering() || probe_;
      alive = co_await handler.work(hurried ? 2 * context_.world.hop() : handler.hold_time(step));
    }
    auto done = working_.extract(entry);
    if (!alive) co_return;
    done_working_.insert(std::move(done));
    reply();
  }

  ClientPool& pool_;
  TrialContext& context_ = pool_.context;
  std::set<std::pair<Process, Key>> workers_;
  std::map<std::int64_t, Key> open_;  // the tasks that may have been put, and are neither finished nor dead
  std::set<std::int64_t> owed_;       // those among them that surely exist
  std::multiset<Handler> working_;
  std::multiset<Handler> done_working_;  // they have yet to report that
  Time last_progress_{};
  Signal changed_;
  std::optional<std::int64_t> probe_;  // the task of the probe that is under way
  bool probe_finished_ = false;
};

}  // namespace

std::unique_ptr<Driver> make_worker_driver(ClientPool& pool) { return std::make_unique<WorkerDriver>(pool); }

}  // namespace lockstep::inline workloads::queue
