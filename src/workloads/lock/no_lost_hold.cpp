#include <fmt/format.h>

#include "check/lease/lock_attempt.hpp"
#include "check/refusal_context.hpp"
#include "check/words.hpp"
#include "workloads/lock/lock.hpp"

namespace lockstep::inline workloads::lock {
namespace {

struct HealthyHolder {
  std::int64_t token = 0;
  Party acquire;
  Items keys;
  Time lease_end{};
  int depth = 1;
};

class NoLostHold final : public CheckBase {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    hits_.feed(event);
    test_.feed(event);
    if (const auto* done = event.as<Complete>()) {
      completed(event, *done);
    } else if (const auto* invoke = event.as<Invoke>()) {
      HealthyHolder* holder = invoke->call.op == ops::release ? find(event, invoke->call.subject) : nullptr;
      if (holder != nullptr && --holder->depth == 0) holders_.erase(event.process);
    } else if (const auto* renewed = event.as<Renewed>()) {
      renews_ = judged_ = true;
      if (HealthyHolder* holder = find(event, renewed->token))
        holder->lease_end = std::max(holder->lease_end, renewed->until);
    } else if (const auto* lost = event.as<Lost>()) {
      if (const HealthyHolder* holder = find(event, lost->token)) judge_loss(event, *holder);
    } else if (event.as<Crashed>() != nullptr) {
      ended_.erase(event.process);
      holders_.erase(event.process);
    }
  }

  Conclusion finish() override {
    return judged_ ? Conclusion::held()
                   : Conclusion::skipped("no hold was renewed, extended or entered again");
  }

 private:
  HealthyHolder* find(const Event& event, std::int64_t token) {
    HealthyHolder* holder = holders_.find(event.process);
    return holder != nullptr && holder->token == token ? holder : nullptr;
  }

  void completed(const Event& event, const Complete& done) {
    const Op op = done.call.op;
    if (op != ops::acquire && op != ops::extend) return;
    const bool ok = done.outcome == Outcome::ok;
    HealthyHolder* holder = find(event, done.call.subject);
    if (holder == nullptr) {
      // A hold that is over may still be entered again, and is not followed then.
      if (ok && op == ops::acquire && done.call.subject != ended_[event.process]) {
        holders_[event.process] = {done.call.subject, Party::of(event, done), done.call.items,
                                   promised_until(done, rules_)};
      }
      return;
    }
    judged_ = true;
    if (ok && op == ops::acquire) ++holder->depth;
    if (ok && op == ops::extend)
      holder->lease_end = std::max(holder->lease_end, promised_until(done, rules_));
    if (ok) return;
    if (test_.is_refusal(done) && event.time + clock_slack < holder->lease_end)
      report(event, *holder,
             op == ops::extend ? "was refused an extension of" : "was refused a re-entry into", &done);
    end(event, *holder);
  }

  // A lock that does not renew itself may warn its holder when the lease is nearly over.
  void judge_loss(const Event& event, const HealthyHolder& holder) {
    judged_ = true;
    if (renews_ || event.time + (rules_.time_scale() / 4) < holder.lease_end)
      report(event, holder, "was told that it had lost", nullptr);
    end(event, holder);
  }

  void end(const Event& event, const HealthyHolder& holder) {
    ended_[event.process] = holder.token;
    holders_.erase(event.process);
  }

  void report(const Event& event, const HealthyHolder& holder, std::string_view what,
              const Complete* refusal) {
    // A rival with a wrong clock may take the holder for dead, which is for lease-exclusion to find.
    if (hits_.on_client(event.process, holder.acquire.started) || hits_.skewed()) return;
    const std::vector<Key> keys = keys_of({.items = holder.keys});
    Violation violation = violation_at(
        event.time, keys,
        fmt::format("{} {} {} at {}, although no fault had hit it or a server since it asked, at {}. Its "
                    "lease ran until {}.",
                    clients_text({event.process}, true), what, keys_text(rules_, keys), show_time(event.time),
                    show_time(holder.acquire.started), show_time(holder.lease_end)));
    holder.acquire.join(violation);
    if (refusal != nullptr) {
      Party::of(event, *refusal).join(violation);
      explain_reason(violation, refusal->cause);
    }
    context_.report(std::move(violation));
  }

  FaultHits hits_;
  RefusalTest test_;
  IdMap<Process, HealthyHolder> holders_;
  IdMap<Process, std::int64_t> ended_;  // the token of each client's last hold that ended before its release
  bool renews_ = rules_[renews];
  bool judged_ = false;
};

}  // namespace

CheckKind no_lost_hold() {
  return {
      .name = "no-lost-hold",
      .summary = "A holder that meets no fault can extend, enter again, and keep a lock that renews itself",
      .required_by_default = true,
      .may_lack_evidence = true,
      .timing = Timing::timely_waits,
      .make = make_check<NoLostHold>};
}

}  // namespace lockstep::inline workloads::lock
