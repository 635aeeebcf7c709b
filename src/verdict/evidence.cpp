#include "verdict/evidence.hpp"

namespace lockstep::inline verdict {

std::vector<std::string_view> Evidence::absorb(const Evidence& other) {
  trials += other.trials;
  digest += other.digest;
  tally.absorb(other.tally);
  demand_exceeded = demand_exceeded || other.demand_exceeded;
  for (std::size_t fault = 0; fault < other.injections.size(); ++fault) {
    if (fault == injections.size())
      injections.push_back({other.injections[fault].fault, 0, other.injections[fault].complaint});
    injections[fault].count += other.injections[fault].count;
  }
  for (const std::string& gap : other.gaps) {
    if (!contains(gaps, gap)) gaps.push_back(gap);
  }

  std::vector<std::string_view> taken;
  for (const Findings& theirs : other.findings) {
    // In the order of the suite, and not by place: the summary in an older history lacks the newer
    // checks.
    auto ours = std::ranges::lower_bound(findings, theirs.kind, {}, &Findings::kind);
    if (ours == findings.end() || ours->kind != theirs.kind) ours = findings.emplace(ours);
    if (ours->absorb(theirs)) taken.push_back(ours->kind->name);
  }
  return taken;
}

}  // namespace lockstep::inline verdict
