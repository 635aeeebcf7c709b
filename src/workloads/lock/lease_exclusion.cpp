#include <fmt/format.h>

#include "check/check.hpp"
#include "check/words.hpp"
#include "workloads/lock/exclusion.hpp"

namespace lockstep::inline workloads::lock {
namespace {

class LeaseExclusion final : public Exclusion {
 public:
  using Exclusion::Exclusion;

  Conclusion finish() override {
    if (any_counted()) return Conclusion::held();
    return Conclusion::no_evidence(
        "no acquire returned with time left on its lease; a recipe that waits must return lease_ms");
  }

 private:
  // Only a lease's end by time is blurred. Its start, and the end of its hold, are events in a known order.
  [[nodiscard]] bool counts(Time lease_end, Time now) const override { return now + clock_slack < lease_end; }

  [[nodiscard]] std::string explain(const Overlap& overlap) const override {
    const Hold& rival = *overlap.rivals.front();
    return fmt::format("{} under valid leases. {} {} at {}, while {}'s lease ran until {}.",
                       who_held(overlap), clients_text({overlap.newcomer.process}, true),
                       overlap.newcomer.granted == overlap.at ? "was granted it" : "renewed a lapsed lease",
                       show_time(overlap.at), clients_text({rival.process}), show_time(rival.lease_end()));
  }
};

}  // namespace

CheckKind lease_exclusion() {
  return {
      .name = "lease-exclusion",
      .summary = "No more clients than there are permits hold a key under valid leases",
      .required_by_default = true,
      .make = make_check<LeaseExclusion>,
      .draw = [](const Scene& scene, Picture& picture) { draw_overlaps(scene, Span::Kind::lease, picture); }};
}

}  // namespace lockstep::inline workloads::lock
