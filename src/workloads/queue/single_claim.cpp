#include <fmt/format.h>

#include "check/check.hpp"
#include "check/containers.hpp"
#include "check/id_map.hpp"
#include "check/party.hpp"
#include "check/per_key.hpp"
#include "check/words.hpp"
#include "history/reported.hpp"
#include "workloads/queue/queue.hpp"

namespace lockstep::inline workloads::queue {
namespace {

struct Sweep : ChainLink {
  explicit Sweep(Party party) : party(party) {}
  Party party;
};

// The recent sweeps of a queue: they are what hands a task out again.
class Sweeps {
 public:
  // It is in flight for as long as it exists.
  void began(Sweep& sweep) { in_flight_.push_back(sweep); }

  void ended(Party party, Time now) {
    if (recent_.size() == most_named) recent_.pop_front();
    recent_.push_back({party, now});
  }

  void join(Violation& violation, Time since) const {
    for (const auto& [party, ended] : recent_) {
      if (ended >= since) party.join(violation);
    }
    std::size_t named = 0;
    for (const Sweep& sweep : in_flight_) {
      if (++named > most_named) break;
      sweep.party.join(violation);
    }
  }

 private:
  static constexpr std::size_t most_named = 8;
  Chain<Sweep> in_flight_;
  Fifo<std::pair<Party, Time>> recent_;
};

struct Claim {
  std::int64_t task = 0;
  Party party;
  Time lease_end{};

  [[nodiscard]] bool runs_at(Time time) const { return time < lease_end - clock_slack; }
};
using Claims = boost::container::small_vector<Claim, 1>;

// The tasks that were finished in time, most recently.
class FinishedTasks {
 public:
  struct Finished {
    Party claim;
    Party finish;
    Time at{};
  };

  void add(std::int64_t task, const Finished& finished) {
    if (tasks_.find(task) != nullptr) return;
    order_.push_back(task);
    tasks_[task] = finished;
    if (order_.size() <= most_remembered) return;
    tasks_.erase(order_.front());
    order_.pop_front();
  }

  const Finished* find(std::int64_t task) { return tasks_.find(task); }

 private:
  static constexpr std::size_t most_remembered = 50'000;

  IdMap<std::int64_t, Finished> tasks_;
  Fifo<std::int64_t> order_;
};

class SingleClaim final : public CheckBase {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    feed_runs(event);
    if (const auto* invoke = event.as<Invoke>()) {
      const Call& call = invoke->call;
      if (call.op == ops::sweep)
        sweeps_[key_of(call)].began(
            sweeps_in_flight_.emplace(call.id, Party{call.id, event.process, event.time}));
      if (call.op == ops::finish) begin_finish(event, call);
    } else if (const auto* done = event.as<Complete>()) {
      const Call& call = done->call;
      if (call.op == ops::sweep) {
        sweeps_in_flight_.erase(call.id);
        sweeps_[key_of(call)].ended(Party::of(event, *done), event.time);
      }
      if (call.op == ops::finish) end_finish(event, *done);
      if (call.op == ops::claim && done->outcome == Outcome::ok && done->value > 0) claimed(event, *done);
    } else if (event.as<Crashed>() != nullptr) {
      for (const Claim& claim : held_[event.process]) drop(claim);
      held_.erase(event.process);
    }
  }

  Conclusion finish() override {
    if (has_workers_)
      return runs_ ? runs_->finish() : Conclusion::gave_up("the history has both claims and workers");
    if (left_unjudged_) return too_many_tasks();
    return claimed_any_ ? Conclusion::held()
                        : Conclusion::no_evidence("no claim was granted with time left to run");
  }

 private:
  void feed_runs(const Event& event) {
    const auto* invoke = event.as<Invoke>();
    if (invoke != nullptr && invoke->call.op == ops::claim) runs_.reset();
    if ((invoke != nullptr && invoke->call.op == ops::consume) || Reported::of(event)) has_workers_ = true;
    if (runs_) runs_->feed(event);
  }

  void begin_finish(const Event& event, const Call& call) {
    const Claims& held = held_[event.process];
    if (const auto claim = std::ranges::find(held, call.subject, &Claim::task); claim != held.end())
      finishing_.emplace(call.id, *claim);
    end_claims(event, call.subject);
  }

  void end_finish(const Event& event, const Complete& done) {
    if (done.outcome != Outcome::fail) first_claims_.erase(done.call.subject);
    const std::optional<Claim> claim = finishing_.take(done.call.id);
    if (claim && done.outcome == Outcome::ok && claim->runs_at(event.time))
      finished_.add(claim->task, {claim->party, Party::of(event, done), event.time});
  }

  // `objection` ends the sentence. The two earlier calls are party to it.
  void report(const Event& event, const Complete& claim, Party first, Party second,
              const std::string& objection) {
    const Key key = key_of(claim.call);
    Violation violation =
        violation_at(event.time, {key},
                     fmt::format("{} was given {} from {} at {}, {}.", clients_text({event.process}, true),
                                 subject_text(ops::claim, claim.value.value_or(0)), keys_text(rules_, {key}),
                                 show_time(event.time), objection));
    for (const Party& party : {first, second, Party::of(event, claim)}) party.join(violation);
    sweeps_[key].join(violation, violation.since);
    context_.report(std::move(violation));
  }

  void claimed(const Event& event, const Complete& done) {
    const std::int64_t task = done.value.value_or(0);
    if (const auto* finished = finished_.find(task); finished != nullptr && done.started > finished->at) {
      report(event, done, finished->claim, finished->finish,
             fmt::format("although {} had finished it at {}, within its claim",
                         clients_text({finished->finish.process}), show_time(finished->at)));
    }
    const Claim claim{task, Party::of(event, done), done.started + done.lease.value_or(rules_.ttl)};
    // Once one has been left out, a task that is not listed may have been claimed before.
    overflowed_ = overflowed_ || first_claims_.size() == most_open_tasks;
    if (!overflowed_) first_claims_.emplace(task, claim.party);
    if (!claim.runs_at(event.time)) return;
    claimed_any_ = true;
    if (const Claim* rival = running_claim(task, event.time)) report_overlap(event, done, *rival);
    end_claims(event, std::nullopt);
    claims_[task].push_back(claim);
    held_[event.process].push_back(claim);
  }

  // The one that was asked for first.
  const Claim* running_claim(std::int64_t task, Time now) {
    const Claims* claims = claims_.find(task);
    if (claims == nullptr) return nullptr;
    const Claim* first = nullptr;
    for (const Claim& claim : *claims) {
      if (claim.runs_at(now) && (first == nullptr || claim.party.call < first->party.call)) first = &claim;
    }
    return first;
  }

  // Ends the client's claims on the task, and those that have lapsed.
  void end_claims(const Event& event, std::optional<std::int64_t> task) {
    Claims& held = held_[event.process];
    const auto over = [&](const Claim& claim) {
      if (claim.task != task && claim.runs_at(event.time)) return false;
      drop(claim);
      return true;
    };
    held.erase(std::remove_if(held.begin(), held.end(), over), held.end());
  }

  void drop(const Claim& claim) {
    Claims& claims = claims_[claim.task];
    if (claims.size() == 1) {
      claims_.erase(claim.task);
    } else {
      claims.erase(
          std::ranges::find(claims, claim.party.call, [](const Claim& each) { return each.party.call; }));
    }
  }

  void report_overlap(const Event& event, const Complete& done, const Claim& rival) {
    // Without the first claim there is no telling whether it is tolerated.
    const Party* first = first_claims_.find(rival.task);
    left_unjudged_ = left_unjudged_ || first == nullptr;
    if (first == nullptr) return;
    // Two copies usually date from the sweeps that followed an earlier claim's lapse.
    report(event, done, *first, rival.party,
           fmt::format("while {} was still working on it under a claim that ran until {}",
                       clients_text({rival.party.process}), show_time(rival.lease_end)));
  }

  IdMap<std::int64_t, Claims> claims_;  // by task
  IdMap<Process, Claims> held_;
  IdMap<std::int64_t, Party> first_claims_;  // of unfinished tasks
  IdMap<CallId, Claim> finishing_;
  FinishedTasks finished_;
  PerKey<Sweeps> sweeps_{rules_};
  IdMap<CallId, Sweep> sweeps_in_flight_;
  std::unique_ptr<Check> runs_ = make_single_run(context_);  // dropped at the first claim
  bool has_workers_ = false;
  bool overflowed_ = false;
  bool left_unjudged_ = false;
  bool claimed_any_ = false;
};

}  // namespace

CheckKind single_claim() {
  return {.name = "single-claim",
          .summary = "No task has two unexpired claims, or is handed out after it was finished in time",
          .required_by_default = true,
          .make = make_check<SingleClaim>,
          .draw = draw_claims};
}

}  // namespace lockstep::inline workloads::queue
