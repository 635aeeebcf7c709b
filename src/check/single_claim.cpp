#include <map>
#include <unordered_map>

#include <fmt/core.h>

#include "check/party.hpp"
#include "check/table.hpp"
#include "check/words.hpp"

namespace lockstep::checks {
namespace {

// The recent sweeps of a queue: they are what hands a task out again.
class Sweeps {
 public:
  void began(Party party) { in_flight_.emplace(party.call, party); }

  void ended(Party party, Time now) {
    in_flight_.erase(party.call);
    if (recent_.size() == most_named) recent_.erase(recent_.begin());
    recent_.emplace_back(party, now);
  }

  void join(Violation& violation, Time since) const {
    for (const auto& [party, ended] : recent_) {
      if (ended >= since) party.join(violation);
    }
    std::for_each_n(in_flight_.begin(), std::min(in_flight_.size(), most_named),
                    [&](const auto& entry) { entry.second.join(violation); });
  }

 private:
  static constexpr std::size_t most_named = 8;
  std::map<CallId, Party> in_flight_;
  std::vector<std::pair<Party, Time>> recent_;
};

class SingleClaim final : public Check {
 public:
  explicit SingleClaim(CheckContext context) : context_(context), rules_(context.header.rules) {}

  void feed(const Event& event) override {
    if (const auto* invoke = event.as<Invoke>()) {
      const Call& call = invoke->call;
      if (call.op == Op::sweep) sweeps_[call.items.front().key].began({call.id, event.process, event.time});
      if (call.op == Op::finish) end_claims(event, call.subject);
    } else if (const auto* done = event.as<Complete>()) {
      const Call& call = done->call;
      if (call.op == Op::sweep) sweeps_[call.items.front().key].ended(Party::of(event, *done), event.time);
      if (call.op == Op::finish && done->outcome != Outcome::fail) first_claims_.erase(call.subject);
      if (call.op == Op::claim && done->outcome == Outcome::ok && done->value > 0) claimed(event, *done);
    } else if (event.as<Crashed>() != nullptr) {
      if (const auto client = held_.extract(event.process)) {
        for (const Held& held : client.mapped()) claims_.erase(held.id);
      }
    }
  }

  Conclusion finish() override {
    return claimed_any_ ? Conclusion::held()
                        : Conclusion::no_evidence("no claim was granted with time left to run");
  }

 private:
  using ClaimId = std::pair<std::int64_t, CallId>;  // the task first
  struct Claim {
    Party party;
    Time lease_end{};

    [[nodiscard]] bool runs_at(Time time) const { return time < lease_end - clock_slack; }
  };
  struct Held {
    ClaimId id;
    Claim claim;
  };

  void claimed(const Event& event, const Complete& done) {
    const std::int64_t task = done.value.value_or(0);
    const Claim claim{Party::of(event, done), done.started + done.lease.value_or(rules_.ttl)};
    first_claims_.try_emplace(task, claim.party);
    if (!claim.runs_at(event.time)) return;
    claimed_any_ = true;
    if (const Claim* rival = running_claim(task, event.time)) report(event, done, *rival);
    end_claims(event, std::nullopt);
    claims_.emplace(ClaimId{task, done.call.id}, claim);
    held_[event.process].push_back({{task, done.call.id}, claim});
  }

  const Claim* running_claim(std::int64_t task, Time now) {
    auto entry = claims_.lower_bound({task, CallId{}});
    while (entry != claims_.end() && entry->first.first == task) {
      if (entry->second.runs_at(now)) return &entry->second;
      entry = claims_.erase(entry);
    }
    return nullptr;
  }

  // Ends the client's claims on the task, and those that have lapsed.
  void end_claims(const Event& event, std::optional<std::int64_t> task) {
    std::erase_if(held_[event.process], [&](const Held& held) {
      const bool over = held.id.first == task || !held.claim.runs_at(event.time);
      if (over) claims_.erase(held.id);
      return over;
    });
  }

  void report(const Event& event, const Complete& done, const Claim& rival) {
    const std::int64_t task = done.value.value_or(0);
    const Key key = done.call.items.front().key;
    Violation violation = violation_at(
        event.time, {key},
        fmt::format("{} was given {} from {} at {}, while {} was still working on it under a claim that ran "
                    "until {}.",
                    clients_text({event.process}, true), subject_text(Op::claim, task),
                    keys_text(rules_, {key}), show_time(event.time), clients_text({rival.party.process}),
                    show_time(rival.lease_end)));
    // Two copies usually date from the sweeps that followed an earlier claim's lapse.
    first_claims_.at(task).join(violation);
    rival.party.join(violation);
    Party::of(event, done).join(violation);
    sweeps_[key].join(violation, violation.since);
    context_.report(std::move(violation));
  }

  CheckContext context_;
  const Rules& rules_;
  std::map<ClaimId, Claim> claims_;
  std::unordered_map<Process, std::vector<Held>> held_;
  std::unordered_map<std::int64_t, Party> first_claims_;  // of unfinished tasks
  std::unordered_map<Key, Sweeps> sweeps_;
  bool claimed_any_ = false;
};

}  // namespace

CheckKind single_claim() {
  return {.name = "single-claim",
          .summary = "No task has two unexpired claims",
          .workloads = {Workload::queue},
          .required_by_default = true,
          .make = make_check<SingleClaim>};
}

}  // namespace lockstep::checks
