#include "workload/triggers.hpp"

namespace lockstep::inline workload {

// A fault lasts for up to two time scales, and a lease may have to run out after it.
void Triggers::forget_old(Time now) {
  while (!recent_.empty() && now - recent_.front().time > 3 * time_scale_) recent_.pop_front();
}

void Triggers::note_injection(const Injection& injection) {
  forget_old(injection.time);
  recent_.push_back(injection);
}

// The shortest list has the fewest that did nothing.
void Triggers::note_visit(const Spot& spot, Time now) {
  forget_old(now);
  if (recent_.empty()) return;
  std::vector<Injection>& known = by_spot_[spot];
  if (known.empty() || recent_.size() < known.size()) known.assign(recent_.rbegin(), recent_.rend());
}

void Triggers::choose_next(const std::set<Spot>& wanted, Time now) {
  // Its own point may not come by again.
  next_until_ = now + time_scale_ / 2;
  next_.reset();
  std::vector<const std::vector<Injection>*> lists;
  for (const Spot& spot : wanted) {
    if (const auto found = by_spot_.find(spot); found != by_spot_.end()) lists.push_back(&found->second);
  }
  turns_for_all_ = 0;
  for (const auto* list : lists) turns_for_all_ = std::max(turns_for_all_, list->size() * lists.size());
  if (lists.empty()) return;
  const std::vector<Injection>& list = *lists[turn_ % lists.size()];
  next_ = list[turn_ / lists.size() % list.size()];
  ++turn_;
}

std::optional<int> Triggers::take(std::size_t fault, const Spot& spot) {
  if (!next_ || next_->fault != fault || next_->spot < spot || spot < next_->spot) return std::nullopt;
  const int variant = next_->variant;
  next_.reset();
  next_until_ = Time();
  return variant;
}

}  // namespace lockstep::inline workload
