#include <map>

#include <fmt/format.h>

#include "check/fault_hits.hpp"
#include "check/lease/holds.hpp"
#include "check/words.hpp"
#include "workloads/lock/lock.hpp"

namespace lockstep::inline workloads::lock {
namespace {

// A fault can make a second leader. But one of the two then cannot renew, and must know so when its lease
// ends.
class StepsDown final : public CheckBase, private Holds::Listener {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    if (!rules_[election]) return;
    // A stall is recorded when it is over.
    if (event.as<Stall>() == nullptr)
      std::erase_if(split_, [&](const auto& split) { return judge(split.first, split.second, event.time); });
    holds_.feed(event);
    hits_.feed(event);
  }

  Conclusion finish() override {
    if (!rules_[election]) return Conclusion::skipped("the scenario is no election");
    return leaders_seen_ ? Conclusion::held() : Conclusion::no_evidence("nobody was elected");
  }

 private:
  void began(const Hold& hold, Time now) override {
    leaders_seen_ = true;
    lease_moved(hold, now, now);
    std::vector<const Hold*>& leaders = leaders_[hold.keys.front()];
    leaders.push_back(&hold);
    if (leaders.size() == 2) split_[hold.keys.front()] = now;
  }

  void lease_moved(const Hold& hold, Time /*former_end*/, Time now) override {
    lease_ = std::max(lease_, hold.lease_end() - now);
  }

  void ended(const Hold& hold) override {
    const Key key = hold.keys.front();
    std::vector<const Hold*>& leaders = leaders_[key];
    std::erase(leaders, &hold);
    if (leaders.size() < 2) {
      split_.erase(key);
    } else if (const auto split = split_.find(key); split != split_.end()) {
      split->second = leaders[1]->granted;
    }
  }

  // Returns whether it has reported the key.
  bool judge(Key key, Time split_at, Time now) {
    const Duration allowed = lease_ + reaction_time(rules_);
    if (now - split_at <= allowed) return false;
    const Hold& former = *leaders_[key][0];
    const Hold& successor = *leaders_[key][1];
    if (hits_.on_client(former.process, now - allowed) || hits_.on_client(successor.process, now - allowed))
      return false;
    Violation violation =
        violation_at(now, {key},
                     fmt::format("{} went on leading {} after {} was elected at {}. Both still led at {}, "
                                 "although no fault had hit "
                                 "either for over {}, and a lease lasts only {}.",
                                 clients_text({former.process}, true), keys_text(rules_, {key}),
                                 clients_text({successor.process}), show_time(split_at), show_time(now),
                                 show_duration(allowed), show_duration(lease_)));
    former.join(violation);
    successor.join(violation);
    context_.report(without_repeats(std::move(violation)));
    return true;
  }

  Holds holds_{rules_, *this};
  FaultHits hits_;
  PerKey<std::vector<const Hold*>> leaders_{rules_};  // the oldest first
  std::map<Key, Time> split_;             // since when the two oldest have both led, until that is reported
  Duration lease_ = rules_.time_scale();  // or the longest that was reported
  bool leaders_seen_ = false;
};

}  // namespace

CheckKind steps_down() {
  return {.name = "steps-down",
          .summary = "In an election, a leader that has been replaced stops leading within a lease",
          .required_by_default = true,
          .timing = Timing::timely_waits,
          .make = make_check<StepsDown>};
}

}  // namespace lockstep::inline workloads::lock
