#include <fmt/format.h>

#include "base/names.hpp"
#include "check/fault_hits.hpp"
#include "check/party.hpp"
#include "check/words.hpp"
#include "workloads/lock/lock.hpp"

namespace lockstep::inline workloads::lock {
namespace {

// The bounds are wide, because a lock may count its attempts and not the time, and may pause between them for
// up to `grant_within`.
class WaitTime final : public CheckBase {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    hits_.feed(event);
    if (const auto* fault = event.as<FaultStart>())
      may_reconnect_ = may_reconnect_ || fault->effects.disconnects;
    if (event.as<Crashed>() != nullptr) granted_.erase(event.process);
    const auto* done = event.as<Complete>();
    if (done == nullptr || done->call.op != ops::acquire || !done->call.wait) return;
    waits_ = true;
    if (done->outcome == Outcome::info) return;
    std::int64_t& token = granted_[event.process];
    const bool nested = token == done->call.subject;
    if (done->outcome == Outcome::ok) token = done->call.subject;
    if (nested || hits_.on_client(event.process, done->started)) return;
    judge(event, *done, *done->call.wait);
  }

  Conclusion finish() override {
    if (!waits_) return Conclusion::skipped("the lock does not wait");
    return gave_up_ ? Conclusion::held() : Conclusion::no_evidence("no wait ran out without a fault");
  }

 private:
  void judge(const Event& event, const Complete& done, Duration wait) {
    const Duration lasted = event.time - done.started;
    const Duration pause = rules_.grant_within + clock_slack;
    if (done.outcome == Outcome::fail) {
      gave_up_ = true;
      // A reason may be that a key of a joint lock lapsed, which takes a lease.
      const Duration least = done.cause == Cause::none
                                 ? (wait / 2) - pause
                                 : std::min((wait / 4) - pause, rules_.time_scale() / 2);
      if (lasted < least) report(event, done, "gave up after only", wait);
    }
    if (may_reconnect_) return;
    // A joint lock may wait for each of its keys in turn.
    const Duration most = ((1 + std::ssize(done.call.items)) * wait) + (8 * rules_.round_trip);
    if (lasted > most + std::max(pause, rules_.time_scale() * 3 / 4) && lasted - done.slowed > most)
      report(event, done, "was still waiting after", wait);
  }

  void report(const Event& event, const Complete& done, std::string_view what, Duration wait) const {
    const std::vector<Key> keys = keys_of(done.call);
    Violation violation =
        violation_at(event.time, keys,
                     fmt::format("{} was to wait {} for {}, but {} {}, with no fault in its way.",
                                 clients_text({event.process}, true), show_duration(wait),
                                 keys_text(rules_, keys), what, show_duration(event.time - done.started)));
    Party::of(event, done).join(violation);
    context_.report(std::move(violation));
  }

  FaultHits hits_;
  IdMap<Process, std::int64_t> granted_;  // each client's latest token
  bool waits_ = false;
  bool gave_up_ = false;
  bool may_reconnect_ = false;  // any client, since several may share a connection
};

}  // namespace

CheckKind wait_time() {
  return {.name = "wait-time",
          .summary = "A lock that waits gives up after about wait_ms, not long before or after",
          .required_by_default = true,
          .may_lack_evidence = true,
          .timing = Timing::timely_waits,
          .make = make_check<WaitTime>};
}

}  // namespace lockstep::inline workloads::lock
