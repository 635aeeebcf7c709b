#include "check/tolerance.hpp"

namespace lockstep::inline check {

template <typename Visit>
void Tolerance::for_targets(const Fault& fault, Visit visit) {
  if (fault.process != Process::harness || fault.keys.empty()) {
    visit(clients_[fault.process]);
  } else {
    for (const Key key : fault.keys) visit(keys_[key]);
  }
}

// Looks only at the target's faults that were not over by `since`.
template <typename Test>
bool Tolerance::any_since(const Target* target, Time since, Test test) const {
  if (target == nullptr) return false;
  const auto passes = [&](std::uint32_t index) { return test(faults_[index]); };
  const auto first = std::partition_point(target->ended.begin(), target->ended.end(),
                                          [&](std::uint32_t index) { return faults_[index].end < since; });
  return std::any_of(first, target->ended.end(), passes) || std::ranges::any_of(target->lasting, passes);
}

void Tolerance::feed(const Event& event) {
  if (const auto* start = event.as<FaultStart>()) {
    if (faults_.size() == most_faults_kept) forget_faults();
    started({.name = start->name,
             .effects = start->effects,
             .process = event.process,
             .keys = start->keys,
             .start = event.time,
             .id = start->id});
  } else if (const auto* end = event.as<FaultEnd>()) {
    if (const std::uint32_t* index = lasting_.find(end->id); index != nullptr && end->missed)
      faults_[*index].annul();
    ended(end->id, event.time);
  } else if (const auto* done = event.as<Complete>()) {
    if (done->call.op->hold == OpSpec::Hold::closes && done->outcome == Outcome::ok)
      void_cancels(event.process, done->started);
  } else if (const auto* stall = event.as<Stall>()) {
    stalled(stall->since, event.time);
  } else if (event.as<Crashed>() != nullptr && event.process != Process::harness) {
    if (const Target* client = clients_.find(event.process)) {
      for (const std::uint32_t index : client->lasting) faults_[index].client_died = event.time;
    }
  }
}

void Tolerance::started(Fault fault) {
  const auto index = static_cast<std::uint32_t>(faults_.size());
  lasting_[fault.id] = index;
  for_targets(fault, [&](Target& target) { target.lasting.push_back(index); });
  faults_.push_back(std::move(fault));
}

void Tolerance::ended(FaultId id, Time now) {
  const std::optional<std::uint32_t> index = lasting_.take(id);
  if (!index) return;
  faults_[*index].end = now;
  for_targets(faults_[*index], [&](Target& target) {
    target.lasting.erase(std::ranges::find(target.lasting, *index));
    target.ended.push_back(*index);
  });
}

// A release that outlives a cancel and reports success has had all it needs to free the lock.
void Tolerance::void_cancels(Process process, Time since) {
  const Target* client = clients_.find(process);
  if (client == nullptr) return;
  for (auto index = client->ended.rbegin(); index != client->ended.rend() && faults_[*index].end >= since;
       ++index) {
    if (faults_[*index].effects.cancels_call) faults_[*index].annul();
  }
}

void Tolerance::forget_faults() {
  std::vector<Fault> faults = std::exchange(faults_, {});
  const auto kept = faults.begin() + (std::ssize(faults) / 2);
  std::ranges::nth_element(faults, kept, {}, &Fault::over);
  for (auto fault = faults.begin(); fault != kept; ++fault) {
    Time& until = faults_forgotten_until_.try_emplace(fault->name, -never).first->second;
    until = std::max(until, fault->over());
  }
  lasting_.clear();
  clients_.clear();
  keys_.clear();
  std::ranges::sort(kept, faults.end(), {}, &Fault::end);
  for (auto fault = kept; fault != faults.end(); ++fault) {
    const auto [id, end] = std::pair(fault->id, fault->end);
    started(std::move(*fault));
    if (end != never) ended(id, end);
  }
}

void Tolerance::stalled(Time since, Time now) {
  if (stalls_.size() == most_stalls_kept) {
    const auto kept = stalls_.begin() + (std::ssize(stalls_) / 2);
    stalls_forgotten_until_ = std::prev(kept)->second;
    stalls_.erase(stalls_.begin(), kept);
  }
  stalls_.emplace_back(since, now);
}

// Holds take up to half of a lease, so faults that add up to a quarter of it may explain any overrun.
bool Tolerance::explains_overrun(const Violation& violation, const Overrun& overrun,
                                 const std::vector<std::string>& tolerated) {
  Duration lost{};
  Duration longest = Duration::min();
  const auto suffices = [&](const Fault& fault) {
    if (fault.start > violation.at || !fault.effects.costs_time || !contains(tolerated, fault.name))
      return false;
    const Duration cost = std::min(fault.end, violation.at) - std::max(fault.start, violation.since);
    if (cost >= longest) last_met_ = fault.name;
    longest = std::max(longest, cost);
    lost += cost;
    return lost >= std::min(time_scale_ / 4, overrun.by);
  };
  return any_since(clients_.find(overrun.process), violation.since, suffices) ||
         any_since(clients_.find(Process::harness), violation.since, suffices);
}

Tolerance::Answer Tolerance::by_fault(const Violation& violation, const std::vector<std::string>& tolerated) {
  bool delayed = false;
  const auto meets_tolerated = [&](const Target* target) {
    return any_since(target, violation.since, [&](const Fault& fault) {
      if (fault.start > violation.at || !contains(tolerated, fault.name)) return false;
      const bool must_be_weighed = !violation.overruns.empty() && fault.effects.costs_time;
      delayed = delayed || must_be_weighed;
      last_met_ = fault.name;
      return !must_be_weighed;
    });
  };
  if (meets_tolerated(clients_.find(Process::harness)) ||
      std::ranges::any_of(violation.processes,
                          [&](Process client) { return meets_tolerated(clients_.find(client)); }) ||
      std::ranges::any_of(violation.keys, [&](Key key) { return meets_tolerated(keys_.find(key)); }) ||
      std::ranges::any_of(violation.overruns, [&](const Overrun& overrun) {
        return explains_overrun(violation, overrun, tolerated);
      })) {
    return Answer::yes;
  }
  for (const auto& [name, until] : faults_forgotten_until_) {
    if (until < violation.since || !contains(tolerated, name)) continue;
    last_met_ = name;
    return Answer::forgotten;
  }
  return delayed ? Answer::too_brief : Answer::no;
}

Tolerance::Answer Tolerance::by_stall(const Violation& violation, Timing timing) {
  if (timing == Timing::any) return Answer::no;
  if (stalls_forgotten_until_ >= violation.since) return Answer::forgotten;
  auto stall = std::ranges::lower_bound(stalls_, violation.since, {}, &std::pair<Time, Time>::second);
  if (stall == stalls_.end() || stall->first > violation.at) return Answer::no;
  if (timing == Timing::timely_waits) return Answer::yes;

  const auto faulted_meanwhile = [&](Process client) {
    return any_since(clients_.find(client), violation.since, [&](const Fault& fault) {
      return fault.start >= violation.since && fault.start <= violation.at;
    });
  };

  const auto harms_holders = [&](const Target* target) {
    return any_since(target, violation.since, [&](const Fault& fault) {
      return fault.start <= violation.at && fault.effects.harms_holders;
    });
  };
  const bool server_faulted =
      harms_holders(clients_.find(Process::harness)) ||
      std::ranges::any_of(violation.keys, [&](Key key) { return harms_holders(keys_.find(key)); });
  if (!server_faulted && std::ranges::none_of(violation.processes, faulted_meanwhile)) {
    const auto reaches = [&](const auto& forgotten) { return forgotten.second >= violation.since; };
    return std::ranges::any_of(faults_forgotten_until_, reaches) ? Answer::forgotten : Answer::yes;
  }

  // Holds take up to half the TTL, so it takes more than a brief stall to outlast a lease.
  Duration stalled{};
  for (; stall != stalls_.end() && stall->first <= violation.at; ++stall) {
    stalled += std::min(stall->second, violation.at) - std::max(stall->first, violation.since);
    if (stalled >= time_scale_ / 4) return Answer::stall_or_fault;
  }
  return Answer::no;
}

}  // namespace lockstep::inline check
