#include "report/evidence.hpp"

namespace lockstep {

std::vector<std::string_view> Evidence::absorb(const Evidence& other) {
  trials += other.trials;
  digest += other.digest;
  tally.absorb(other.tally);
  demand_exceeded = demand_exceeded || other.demand_exceeded;
  for (std::size_t fault = 0; fault < other.strikes.size(); ++fault) {
    if (fault == strikes.size())
      strikes.push_back({other.strikes[fault].fault, 0, other.strikes[fault].complaint});
    strikes[fault].count += other.strikes[fault].count;
  }
  for (const std::string& gap : other.gaps) {
    if (!contains(gaps, gap)) gaps.push_back(gap);
  }

  std::vector<std::string_view> taken;
  findings.resize(std::max(findings.size(), other.findings.size()));
  for (std::size_t check = 0; check < other.findings.size(); ++check) {
    if (findings[check].absorb(other.findings[check])) taken.push_back(findings[check].kind->name);
  }
  return taken;
}

}  // namespace lockstep
