#include <map>
#include <set>

#include <fmt/format.h>

#include "check/lease/holds.hpp"
#include "check/lingering.hpp"
#include "check/words.hpp"
#include "workloads/lock/calm.hpp"
#include "workloads/lock/lock.hpp"

namespace lockstep::inline workloads::lock {
namespace {

// A client that asks for a key again and again.
struct Candidate {
  Key key{};
  Time since{};
  Party attempt;        // the latest
  Time until = never;   // its next attempt must have begun by then, or it has withdrawn
  Duration interval{};  // between its attempts, for which the code is not to blame
};

struct Office {
  int leaders = 0;  // that are not frozen
  Time vacant_since{};
  std::optional<Party> last_leader;
  std::map<Process, const Candidate*> asking;  // those with an attempt in flight
};

class NewLeader final : public CheckBase, private Holds::Listener {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    if (!rules_[election]) return;
    now_ = event.time;
    // A stall is recorded when it is over.
    if (event.as<Stall>() == nullptr) judge_vacancies();
    holds_.feed(event);
    bool in_the_way = true;
    if (const auto* invoke = event.as<Invoke>()) {
      if (invoke->call.op == ops::acquire) ask(event, invoke->call);
    } else if (const auto* done = event.as<Complete>()) {
      completed(event, *done);
    } else if (const auto* quiet = event.as<Quiet>()) {
      fell_quiet(quiet->call);
    } else if (const auto* start = event.as<FaultStart>()) {
      in_the_way = !start->effects.freezes_client || !freeze(event.process, start->id);
    } else if (const auto* end = event.as<FaultEnd>()) {
      thaw(end->id);
    } else if (event.as<Crashed>() != nullptr) {
      withdraw(event.process);
    }
    calm_.feed(event, in_the_way);
  }

  Conclusion finish() override {
    if (!rules_[election]) return Conclusion::skipped("the scenario is no election");
    if (lingering_.overflowed()) return too_many_lingered();
    return succeeded_
               ? Conclusion::held()
               : Conclusion::no_evidence("no candidate took over from a leader while faults left them alone");
  }

 private:
  struct Leader {
    const Hold* hold = nullptr;
    std::optional<FaultId> frozen_by;
    bool lingers = false;  // its acquire has a background task, which renews the lease
  };

  void ask(const Event& event, const Call& acquire) {
    const Key key = key_of(acquire);
    Candidate* candidate = candidates_.find(event.process);
    if (candidate == nullptr || candidate->key != key || candidate->until < now_) {
      withdraw(event.process);
      candidate = &candidates_.emplace(event.process, Candidate{.key = key, .since = now_});
    }
    candidate->attempt = {acquire.id, event.process, now_};
    candidate->interval = acquire.wait ? Duration() : rules_.grant_within;
    offices_[key].asking[event.process] = candidate;
    list_if_vacant(key);
  }

  void withdraw(Process process) {
    const std::optional<Candidate> candidate = candidates_.take(process);
    if (candidate) offices_[candidate->key].asking.erase(process);
  }

  void completed(const Event& event, const Complete& done) {
    if (done.call.op->hold == OpSpec::Hold::none) return;
    if (done.outcome == Outcome::info) calm_.disturb(now_);
    Leader* leader = leaders_.find(event.process);
    if (leader != nullptr && leader->hold->call == done.call.id) {
      leader->lingers = done.lingers;
    } else if (done.lingers) {
      linger(done.call.id);
    }
    if (done.call.op != ops::acquire) return;
    if (done.outcome == Outcome::ok) withdraw(event.process);
    if (Candidate* candidate = candidates_.find(event.process)) {
      candidate->until = now_ + reaction_time(rules_);
      offices_[candidate->key].asking.erase(event.process);
    }
  }

  // Until it is quiet, such a call may take the key or renew it.
  void linger(CallId call) {
    lingering_.add(call, true);
    ++lingering_calls_;
  }

  void fell_quiet(CallId call) {
    if (lingering_.take(call)) {
      --lingering_calls_;
      calm_.disturb(now_);
    } else if (const std::optional<Process> process = grants_.take(call)) {
      leaders_[*process].lingers = false;
    }
  }

  void began(const Hold& hold, Time /*now*/) override {
    const Key key = hold.keys.front();
    Office& office = offices_[key];
    const Candidate* candidate = candidates_.find(hold.process);
    succeeded_ = succeeded_ || (office.leaders == 0 && office.last_leader && candidate != nullptr &&
                                candidate->since <= office.vacant_since && counted_from(office) < now_);
    ++office.leaders;
    // Only another program's history gives one client two holds.
    if (leaders_.find(hold.process) != nullptr) return;
    leaders_.emplace(hold.process, Leader{&hold});
    grants_.emplace(hold.call, hold.process);
  }

  void ended(const Hold& hold) override {
    const Leader* leader = leaders_.find(hold.process);
    const bool followed = leader != nullptr && leader->hold == &hold;
    if (!followed || !leader->frozen_by) vacate(hold);
    if (!followed) return;
    if (leader->frozen_by) frozen_.erase(*leader->frozen_by);
    if (leader->lingers) linger(hold.call);
    grants_.erase(hold.call);
    leaders_.erase(hold.process);
  }

  void vacate(const Hold& hold) {
    Office& office = offices_[hold.keys.front()];
    --office.leaders;
    office.vacant_since = now_;
    office.last_leader = hold.party();
    list_if_vacant(hold.keys.front());
  }

  // A frozen leader is as good as dead. Returns whether the client leads.
  bool freeze(Process process, FaultId fault) {
    Leader* leader = leaders_.find(process);
    if (leader == nullptr || leader->frozen_by) return false;
    leader->frozen_by = fault;
    frozen_[fault] = process;
    vacate(*leader->hold);
    return true;
  }

  void thaw(FaultId fault) {
    const std::optional<Process> process = frozen_.take(fault);
    if (!process) return;
    Leader& leader = leaders_[*process];
    leader.frozen_by.reset();
    ++offices_[leader.hold->keys.front()].leaders;
  }

  void list_if_vacant(Key key) {
    if (offices_[key].leaders == 0) vacant_.insert(key);
  }

  [[nodiscard]] Time counted_from(const Office& office) const {
    return lingering_calls_ > 0 ? now_ : std::max(office.vacant_since, calm_.since(now_));
  }

  void judge_vacancies() {
    const Duration bound = election_bound(rules_) + (3 * rules_.round_trip) + clock_slack;
    std::erase_if(vacant_, [&](Key key) {
      Office& office = offices_[key];
      if (office.leaders > 0 || office.asking.empty()) return true;
      if (now_ - counted_from(office) <= bound) return false;
      for (const auto& [process, candidate] : office.asking) {
        const Time from = std::max(counted_from(office), candidate->since);
        if (now_ - from <= bound + candidate->interval) continue;
        report(office, *candidate, from);
        office.vacant_since = now_;
        break;
      }
      return false;
    });
  }

  void report(const Office& office, const Candidate& candidate, Time from) {
    Violation violation = violation_at(
        now_, {candidate.key},
        fmt::format(
            "{} had no leader for {} from {}, although {} campaigned all that time and no fault stood in "
            "the way; elect_within is {}.",
            keys_text(rules_, {candidate.key}), show_duration(now_ - from), show_time(from),
            clients_text({candidate.attempt.process}), show_duration(election_bound(rules_))));
    candidate.attempt.join(violation);
    if (office.last_leader) {
      violation.summary +=
          fmt::format(" The last leader was {}.", clients_text({office.last_leader->process}));
      office.last_leader->join(violation);
    }
    context_.report(without_repeats(std::move(violation)));
  }

  Holds holds_{rules_, *this};
  Calm calm_;
  Time now_{};
  PerKey<Office> offices_{rules_};
  std::set<Key> vacant_;  // at least those without a leader for which somebody is asking
  IdMap<Process, Candidate> candidates_;
  IdMap<Process, Leader> leaders_;
  IdMap<CallId, Process> grants_;   // of `leaders_`, until they are quiet
  IdMap<FaultId, Process> frozen_;  // of `leaders_`
  Lingering<bool> lingering_;
  std::int64_t lingering_calls_ = 0;
  bool succeeded_ = false;
};

}  // namespace

CheckKind new_leader() {
  return {.name = "new-leader",
          .summary = "In an election, a leader that dies, freezes or resigns is replaced within elect_within",
          .required_by_default = true,
          .timing = Timing::timely_waits,
          .make = make_check<NewLeader>};
}

}  // namespace lockstep::inline workloads::lock
