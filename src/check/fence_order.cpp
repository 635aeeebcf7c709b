#include <fmt/format.h>

#include "check/check.hpp"
#include "check/holds.hpp"
#include "check/words.hpp"

namespace lockstep::checks {
namespace {

// Acquires that overlap may have been granted in either order, so each is held only against the highest
// fence that had been returned when it started.
class FenceOrder final : public Check, public Tracking<Holds>, private Holds::Listener {
 public:
  explicit FenceOrder(CheckContext context)
      : context_(context), holds_(context.header.rules, *this), highest_(context.header.rules) {}

  Holds& tracker() override { return holds_; }

  void feed(const Event& event) override { holds_.feed(event); }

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

  void asked(const Hold& hold) override {
    const Grant* floor = nullptr;
    for (const Key key : hold.keys) {
      const std::optional<Grant>& highest = highest_[key];
      if (highest && (floor == nullptr || highest->fence > floor->fence)) floor = &*highest;
    }
    if (floor != nullptr) floors_.emplace(hold.token, *floor);
  }

  void answered(const Hold& hold, const Complete& done, Time now) override {
    const auto floor = floors_.take(hold.token);
    if (done.outcome != Outcome::ok || !done.fence) return;
    const std::int64_t fence = *done.fence;
    fenced_ = true;
    if (floor) {
      compared_ = true;
      if (fence <= floor->fence) report(*floor, hold, fence, now);
    }
    for (const Key key : hold.keys) {
      std::optional<Grant>& highest = highest_[key];
      if (!highest || fence >= highest->fence) highest = Grant{hold.party(), key, fence, now};
    }
  }

  void report(const Grant& earlier, const Hold& hold, std::int64_t fence, Time now) const {
    Violation violation{
        .summary = fmt::format("The fence of {} did not rise. {} was given {} at {}; {}, which asked "
                               "afterwards, was given {} at {}.",
                               keys_text(context_.header.rules, {earlier.key}),
                               clients_text({earlier.by.process}, true), earlier.fence, show_time(earlier.at),
                               clients_text({hold.process}), fence, show_time(now)),
        .since = never,
        .at = now,
        .keys = {earlier.key}};
    earlier.by.join(violation);
    hold.join(violation);
    context_.report(without_repeats(std::move(violation)));
  }

  CheckContext context_;
  Holds holds_;
  PerKey<std::optional<Grant>> highest_;
  IdMap<std::int64_t, Grant> floors_;  // by the token of an acquire in flight
  bool fenced_ = false;
  bool compared_ = false;
};

}  // namespace

CheckKind fence_order() {
  return {.name = "fence-order",
          .summary = "A grant that starts after another of the same key ended gets a higher fence",
          .workloads = {Workload::lock},
          .required_by_default = true,
          .make = make_check<FenceOrder>};
}

}  // namespace lockstep::checks
