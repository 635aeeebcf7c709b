#include "check/fault_hits.hpp"

namespace lockstep::inline check {

void FaultHits::feed(const Event& event) {
  if (const auto* start = event.as<FaultStart>()) {
    skewed_ = skewed_ || start->effects.skews_clock;
    if (start->effects.spares_calls) return;
    lasting_[start->id] = event.process;
    ++(event.process == Process::harness ? servers_ : clients_[event.process]).lasting;
    if (event.process != Process::harness) return;
    victims_[start->id] = start->keys;
    if (start->keys.empty()) ++all_keys_.lasting;
    for (const Key key : start->keys) ++keys_[key].lasting;
  } else if (const auto* end = event.as<FaultEnd>()) {
    const std::optional<Process> process = lasting_.take(end->id);
    if (Hits* hits = process ? hits_on(*process) : nullptr) *hits = {hits->lasting - 1, event.time};
    const std::optional<std::vector<Key>> victims = victims_.take(end->id);
    if (!victims) return;
    const auto leave = [&](Hits& hits) {
      hits = {hits.lasting - 1, end->missed ? hits.last_end : event.time};
    };
    if (victims->empty()) leave(all_keys_);
    for (const Key key : *victims) leave(keys_[key]);
  } else if (event.as<Stall>() != nullptr) {
    servers_.last_end = std::max(servers_.last_end, event.time);
    all_keys_.last_end = std::max(all_keys_.last_end, event.time);
  } else if (event.as<Crashed>() != nullptr) {
    clients_.erase(event.process);
  }
}

bool FaultHits::on_client(Process process, Time since) {
  const Hits* hits = hits_on(process);
  return on_servers(since) || (hits != nullptr && hits->reaches(since));
}

bool FaultHits::on_call(Process process, Key key, Time since) {
  const auto reaches = [&](const Hits* hits) { return hits != nullptr && hits->reaches(since); };
  return all_keys_.reaches(since) || reaches(keys_.find(key)) || reaches(clients_.find(process));
}

}  // namespace lockstep::inline check
