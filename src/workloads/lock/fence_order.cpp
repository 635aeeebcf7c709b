#include <fmt/format.h>

#include "check/check.hpp"
#include "check/containers.hpp"
#include "check/fault_hits.hpp"
#include "check/lease/holds.hpp"
#include "check/words.hpp"
#include "workloads/lock/lock.hpp"

namespace lockstep::inline workloads::lock {
namespace {

// A grant's fence is compared with this many before it. An equal one that is older is no higher than the
// floor, unless the acquire waited for all that time.
constexpr std::size_t grants_remembered = 64;

// Acquires that overlap may have been granted in either order, so each is held against the highest fence that
// had been returned when it started: its floor. But two that each return with time left on their leases took
// turns, in the order of their answers.
class FenceOrder final : public CheckBase, public Tracking<Holds>, private Holds::Listener {
 public:
  explicit FenceOrder(CheckContext context) : CheckBase(context), holds_(rules_, *this), fences_(rules_) {}

  Holds& tracker() override { return holds_; }

  void feed(const Event& event) override {
    hits_.feed(event);
    holds_.feed(event);
  }

  Conclusion finish() override {
    if (!fenced_) return Conclusion::skipped("no grant carried a fence");
    if (!compared_)
      return Conclusion::no_evidence("no fenced grant of a key started after another had ended");
    return Conclusion::held();
  }

 private:
  struct Grant {
    Party by;
    Key key{};
    std::int64_t fence = 0;
    Time at{};
  };

  struct Fences {
    std::optional<Grant> highest;
    std::optional<Grant> highest_in_time;  // of those that returned with time left
    Fifo<Grant> recent;
  };

  void asked(const Hold& hold) override {
    const Grant* floor = nullptr;
    for (const Key key : hold.keys) {
      const std::optional<Grant>& highest = fences_[key].highest;
      if (highest && (floor == nullptr || highest->fence > floor->fence)) floor = &*highest;
    }
    if (floor != nullptr) floors_.emplace(hold.token, *floor);
  }

  void answered(const Hold& hold, const Complete& done, Time now) override {
    const auto floor = floors_.take(hold.token);
    // Readers overlap, so theirs have no order.
    if (done.outcome != Outcome::ok || !done.fence || is_reader(hold)) return;
    const std::int64_t fence = *done.fence;
    fenced_ = true;
    compared_ = compared_ || floor;
    const bool in_time = now + clock_slack < promised_until(done, rules_);
    if (floor && fence <= floor->fence) {
      report(*floor, hold, "asked afterwards", fence, now);
    } else if (const Grant* rival = rival_of(hold, fence, in_time)) {
      report(*rival, hold, "was granted it afterwards", fence, now);
    }
    for (const Key key : hold.keys) {
      Fences& fences = fences_[key];
      const Grant grant{hold.party(), key, fence, now};
      if (!fences.highest || fence >= fences.highest->fence) fences.highest = grant;
      if (in_time && (!fences.highest_in_time || fence >= fences.highest_in_time->fence))
        fences.highest_in_time = grant;
      if (fences.recent.size() == grants_remembered) fences.recent.pop_front();
      fences.recent.push_back(grant);
    }
  }

  // A grant that returned during the acquire, with the same fence, or with a higher one for an earlier hold.
  const Grant* rival_of(const Hold& hold, std::int64_t fence, bool in_time) {
    // If a server lost the key meanwhile, or a wrong clock took it, the lease does not show who had it first.
    const bool followed =
        in_time && rules_[permits] == 1 && !hits_.on_servers(hold.started) && !hits_.skewed();
    for (const Key key : hold.keys) {
      const Fences& fences = fences_[key];
      if (!fences.highest || fences.highest->fence < fence) continue;
      if (followed && fences.highest_in_time && fences.highest_in_time->fence >= fence)
        return &*fences.highest_in_time;
      const auto same = std::ranges::find(fences.recent, fence, &Grant::fence);
      if (same != fences.recent.end()) return &*same;
    }
    return nullptr;
  }

  void report(const Grant& earlier, const Hold& hold, std::string_view how, std::int64_t fence,
              Time now) const {
    Violation violation{
        .summary = fmt::format("The fence of {} did not rise. {} was given {} at {}; {}, which {}, "
                               "was given {} at {}.",
                               keys_text(rules_, {earlier.key}), clients_text({earlier.by.process}, true),
                               earlier.fence, show_time(earlier.at), clients_text({hold.process}), how, fence,
                               show_time(now)),
        .since = never,
        .at = now,
        .keys = {earlier.key}};
    earlier.by.join(violation);
    hold.join(violation);
    context_.report(without_repeats(std::move(violation)));
  }

  Holds holds_;
  FaultHits hits_;
  PerKey<Fences> fences_;
  IdMap<std::int64_t, Grant> floors_;  // by the token of an acquire in flight
  bool fenced_ = false;
  bool compared_ = false;
};

}  // namespace

CheckKind fence_order() {
  return {.name = "fence-order",
          .summary = "No two grants of a key share a fence, and a later hold has a higher one",
          .required_by_default = true,
          .make = make_check<FenceOrder>};
}

}  // namespace lockstep::inline workloads::lock
