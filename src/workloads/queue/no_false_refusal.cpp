#include <fmt/format.h>

#include "check/containers.hpp"
#include "check/lingering.hpp"
#include "check/party.hpp"
#include "check/per_key.hpp"
#include "check/refusal_context.hpp"
#include "check/words.hpp"
#include "workloads/queue/queue.hpp"

namespace lockstep::inline workloads::queue {
namespace {

// A task that no finished claim can have taken.
struct Untouched : ChainLink {
  Untouched(std::int64_t task, Key key) : task(task), key(key) {}

  std::int64_t task = 0;
  Key key{};
  Party put;
  CallId latest{};  // the last call invoked before its put ended: it waits for every claim with a higher id
};

struct Backlog {
  Chain<Untouched> being_put;
  Chain<Untouched> waiting;  // by `latest`, then by task
  std::int64_t open_claims = 0;
};

class QueueRefusals final : public CheckBase {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    test_.feed(event);
    hit_calls_.feed(event);
    if (const auto* invoke = event.as<Invoke>()) {
      const Call& call = invoke->call;
      latest_ = call.id;
      has_workers_ = has_workers_ || call.op == ops::consume;
      if (call.op == ops::put && !has_workers_) putting(call);
      if (call.op == ops::claim) ++queue_of(call).open_claims;
    } else if (const auto* done = event.as<Complete>()) {
      if (done->call.op == ops::put) put_ended(event, *done);
      if (done->call.op == ops::claim) claim_ended(event, *done);
    } else if (const auto* quiet = event.as<Quiet>()) {
      if (const auto claim = lingering_.take(quiet->call)) {
        Backlog& queue = queues_[*claim];
        --queue.open_claims;
        touch_all(queue);
      }
    }
  }

  Conclusion finish() override {
    if (has_workers_) return Conclusion::skipped("a worker that its library calls is never refused");
    if (lingering_.overflowed()) return too_many_lingered();
    if (overflowed_) return too_many_tasks();
    return answered_ ? Conclusion::held() : Conclusion::no_evidence("no claim was granted or refused");
  }

 private:
  Backlog& queue_of(const Call& call) { return queues_[key_of(call)]; }

  Untouched* find(std::int64_t task, const Call& on) {
    Untouched* found = tasks_.find(task);
    return found != nullptr && found->key == key_of(on) ? found : nullptr;
  }

  void putting(const Call& call) {
    if (tasks_.size() == most_open_tasks) {
      overflowed_ = true;
    } else if (Untouched& task = tasks_.emplace(call.subject, call.subject, key_of(call));
               !task.is_linked()) {
      queue_of(call).being_put.push_back(task);
    }
  }

  void put_ended(const Event& event, const Complete& done) {
    Untouched* task = find(done.call.subject, done.call);
    if (task == nullptr) return;
    if (done.outcome != Outcome::ok) {
      tasks_.erase(done.call.subject);
      return;
    }
    task->put = Party::of(event, done);
    task->latest = latest_;
    task->unlink();
    Chain<Untouched>& waiting = queue_of(done.call).waiting;
    const auto ahead = [&](const Untouched& other) {
      return other.latest < latest_ || other.task < task->task;
    };
    waiting.insert(std::find_if(waiting.rbegin(), waiting.rend(), ahead).base(), *task);
  }

  void touch_all(Backlog& queue) {
    while (!queue.being_put.empty()) tasks_.erase(queue.being_put.front().task);
    while (!queue.waiting.empty()) tasks_.erase(queue.waiting.front().task);
  }

  void claim_ended(const Event& event, const Complete& done) {
    if (done.outcome == Outcome::info && done.lingers) {
      lingering_.add(done.call.id, key_of(done.call));
      return;
    }
    Backlog& queue = queue_of(done.call);
    --queue.open_claims;
    answered_ = answered_ || done.cause == Cause::none;
    if (done.outcome == Outcome::fail) {
      if (test_.is_refusal(done) && queue.open_claims == 0) judge(event, done, queue);
    } else if (done.outcome == Outcome::ok && done.value > 0) {
      if (find(*done.value, done.call) != nullptr) tasks_.erase(*done.value);
    } else {
      touch_all(queue);
    }
  }

  void judge(const Event& event, const Complete& refusal, const Backlog& queue) {
    if (queue.waiting.empty() || queue.waiting.front().latest >= refusal.call.id) return;
    const Untouched* waiting = &queue.waiting.front();
    const std::vector<Key> keys = keys_of(refusal.call);
    Violation violation = violation_at(
        event.time, keys,
        fmt::format(
            "{} found {} empty, although {} was waiting: {} put it at {}, and no claim can have taken it.",
            clients_text({event.process}, true), keys_text(rules_, keys),
            subject_text(ops::put, waiting->task), clients_text({waiting->put.process}),
            show_time(waiting->put.started)));
    waiting->put.join(violation);
    Party::of(event, refusal).join(violation);
    hit_calls_.join(violation, keys.front(), waiting->put.started);
    explain_reason(violation, refusal.cause);
    context_.report(std::move(violation));
    // A task that is gone for good would otherwise be reported at every refusal.
    tasks_.erase(waiting->task);
  }

  PerKey<Backlog> queues_{rules_};
  IdMap<std::int64_t, Untouched> tasks_;
  Lingering<Key> lingering_;
  RefusalTest test_;
  HitCalls hit_calls_{rules_};
  CallId latest_{};
  bool has_workers_ = false;
  bool overflowed_ = false;
  bool answered_ = false;
};

}  // namespace

std::unique_ptr<Check> make_no_false_refusal(CheckContext context) {
  return make_check<QueueRefusals>(context);
}

}  // namespace lockstep::inline workloads::queue
