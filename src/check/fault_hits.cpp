#include "check/fault_hits.hpp"

namespace lockstep {

void FaultHits::feed(const Event& event) {
  if (const auto* start = event.as<FaultStart>()) {
    skewed_ = skewed_ || start->name == "clock-skew";
    if (start->name == "clock-skew" || start->name == "overstay") return;
    lasting_[start->id] = event.process;
    ++(event.process == Process::harness ? servers_ : clients_[event.process]).lasting;
  } else if (const auto* end = event.as<FaultEnd>()) {
    const std::optional<Process> process = lasting_.take(end->id);
    if (Hits* hits = process ? hits_on(*process) : nullptr) *hits = {hits->lasting - 1, event.time};
  } else if (event.as<Stall>() != nullptr) {
    servers_.last_end = std::max(servers_.last_end, event.time);
  } else if (event.as<Crashed>() != nullptr) {
    clients_.erase(event.process);
  }
}

bool FaultHits::on_client(Process process, Time since) {
  const Hits* hits = hits_on(process);
  return on_servers(since) || (hits != nullptr && hits->reaches(since));
}

}  // namespace lockstep
