#include <fmt/format.h>

#include "check/check.hpp"
#include "check/words.hpp"
#include "workloads/lock/exclusion.hpp"

namespace lockstep::inline workloads::lock {
namespace {

class MutualExclusion final : public Exclusion {
 public:
  using Exclusion::Exclusion;

  Conclusion finish() override {
    return any_counted() ? Conclusion::held() : Conclusion::no_evidence("no lock was granted");
  }

 private:
  [[nodiscard]] bool counts(Time /*lease_end*/, Time /*now*/) const override { return true; }

  [[nodiscard]] std::string explain(const Overlap& overlap) const override {
    const Hold& rival = *overlap.rivals.front();
    std::string text =
        fmt::format("{} at {}. {} had held it since {}.", who_held(overlap), show_time(overlap.at),
                    clients_text({rival.process}, true), show_time(rival.granted));
    const Hold& first_out = overlap.newcomer.lease_end() < rival.lease_end() ? overlap.newcomer : rival;
    if (first_out.lease_end() <= overlap.at + clock_slack) {
      text += fmt::format(" {}'s lease ran out at {}. {}", clients_text({first_out.process}, true),
                          show_time(first_out.lease_end()),
                          rules()[renews] ? "It was not renewed in time, and no loss was reported."
                                          : "No lock with a TTL can stop a holder that outlasts its lease; "
                                            "only a fence, checked by the resource, can.");
    }
    return text;
  }
};

}  // namespace

CheckKind mutual_exclusion() {
  return {
      .name = "mutual-exclusion",
      .summary = "No more clients than there are permits believe that they hold a key, lease or no lease",
      .timing = Timing::timely_holds,
      .make = make_check<MutualExclusion>,
      .draw = [](const Scene& scene, Picture& picture) { draw_overlaps(scene, Span::Kind::hold, picture); }};
}

}  // namespace lockstep::inline workloads::lock
