#include <map>
#include <unordered_map>

#include <fmt/core.h>

#include "check/no_false_refusal.hpp"
#include "check/party.hpp"
#include "check/words.hpp"

namespace lockstep::checks {
namespace {

// The tasks of one queue that no finished claim can have taken.
class Untouched {
 public:
  struct Waiting {
    std::int64_t task = 0;
    Party put;
  };

  void putting(std::int64_t task) { tasks_.emplace(task, CallId{}); }

  // `latest` is the last call invoked so far: the task waits for every claim with a higher id.
  void put(std::int64_t task, Party party, CallId latest) {
    const auto found = tasks_.find(task);
    if (found == tasks_.end()) return;
    found->second = latest;
    waiting_.emplace(std::pair(latest, task), party);
  }

  void remove(std::int64_t task) {
    if (const auto entry = tasks_.extract(task)) waiting_.erase({entry.mapped(), task});
  }

  void clear() {
    tasks_.clear();
    waiting_.clear();
  }

  [[nodiscard]] std::optional<Waiting> waiting_before(CallId claim) const {
    if (waiting_.empty()) return std::nullopt;
    const auto& [place, party] = *waiting_.begin();
    return place.first < claim ? std::optional(Waiting{place.second, party}) : std::nullopt;
  }

 private:
  std::map<std::int64_t, CallId> tasks_;
  std::map<std::pair<CallId, std::int64_t>, Party> waiting_;
};

class QueueRefusals final : public Check {
 public:
  explicit QueueRefusals(CheckContext context) : context_(context) {}

  void feed(const Event& event) override {
    if (const auto* invoke = event.as<Invoke>()) {
      const Call& call = invoke->call;
      latest_ = call.id;
      if (call.op == Op::put) queue_of(call).tasks.putting(call.subject);
      if (call.op == Op::claim) ++queue_of(call).open_claims;
    } else if (const auto* done = event.as<Complete>()) {
      if (done->call.op == Op::put) put_ended(event, *done);
      if (done->call.op == Op::claim) claim_ended(event, *done);
    } else if (const auto* quiet = event.as<Quiet>()) {
      if (const auto claim = lingering_.extract(quiet->call)) {
        Queue& queue = queues_[claim.mapped()];
        --queue.open_claims;
        queue.tasks.clear();
      }
    }
  }

  Conclusion finish() override {
    return answered_ ? Conclusion::held() : Conclusion::no_evidence("no claim was granted or refused");
  }

 private:
  struct Queue {
    Untouched tasks;
    std::int64_t open_claims = 0;
  };

  Queue& queue_of(const Call& call) { return queues_[call.items.front().key]; }

  void put_ended(const Event& event, const Complete& done) {
    Untouched& tasks = queue_of(done.call).tasks;
    if (done.outcome == Outcome::ok) {
      tasks.put(done.call.subject, Party::of(event, done), latest_);
    } else {
      tasks.remove(done.call.subject);
    }
  }

  void claim_ended(const Event& event, const Complete& done) {
    if (done.outcome == Outcome::info && done.lingers) {
      lingering_.emplace(done.call.id, done.call.items.front().key);
      return;
    }
    Queue& queue = queue_of(done.call);
    --queue.open_claims;
    answered_ = answered_ || done.cause == Cause::none;
    if (done.outcome == Outcome::fail) {
      if (done.cause == Cause::none && queue.open_claims == 0) judge(event, done, queue.tasks);
    } else if (done.outcome == Outcome::ok && done.value > 0) {
      queue.tasks.remove(*done.value);
    } else {
      queue.tasks.clear();
    }
  }

  void judge(const Event& event, const Complete& refusal, Untouched& tasks) const {
    const auto waiting = tasks.waiting_before(refusal.call.id);
    if (!waiting) return;
    const std::vector<Key> keys = keys_of(refusal.call);
    Violation violation = violation_at(
        event.time, keys,
        fmt::format(
            "{} found {} empty, although {} was waiting: {} put it at {}, and no claim can have taken it.",
            clients_text({event.process}, true), keys_text(context_.header.rules, keys),
            subject_text(Op::put, waiting->task), clients_text({waiting->put.process}),
            show_time(waiting->put.started)));
    waiting->put.join(violation);
    Party::of(event, refusal).join(violation);
    context_.report(std::move(violation));
    // A task that is gone for good would otherwise be reported at every refusal.
    tasks.remove(waiting->task);
  }

  CheckContext context_;
  std::unordered_map<Key, Queue> queues_;
  std::unordered_map<CallId, Key> lingering_;
  CallId latest_{};
  bool answered_ = false;
};

}  // namespace

std::unique_ptr<Check> queue_refusals(CheckContext context) { return make_check<QueueRefusals>(context); }

}  // namespace lockstep::checks
