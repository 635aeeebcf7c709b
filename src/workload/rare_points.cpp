#include "workload/rare_points.hpp"

#include <algorithm>

namespace lockstep::inline workload {
namespace {

RarePoints::Place place_at(const Question& question) {
  return {question.spot, std::string(question.command)};
}

}  // namespace

void RarePoints::forget_old(Time now) {
  std::erase_if(recent_, [now](const Injection& injection) { return injection.recent_until < now; });
}

void RarePoints::note_visit(std::size_t fault, const Question& question, Time now) {
  Record& record = records_[place_at(question)];
  record.injections.try_emplace(fault, 0);
  forget_old(now);
  // The shortest list has the fewest that did nothing.
  if (!recent_.empty() && (record.triggers.empty() || recent_.size() < record.triggers.size()))
    record.triggers.assign(recent_.rbegin(), recent_.rend());
}

void RarePoints::note_injection(std::size_t fault, const Question& question, int variant, Time now,
                                Duration extra) {
  forget_old(now);
  // A fault lasts for up to two time scales, and a lease may have to run out after it.
  recent_.push_back({fault, place_at(question), variant, now + (3 * time_scale_) + extra});
  if (records_[recent_.back().place].injections[fault]++ < needed_[fault]) turn_of_progress_ = turn_;
}

std::optional<int> RarePoints::lacks(std::size_t fault, const Question& question) const {
  const int made = records_.at(place_at(question)).injections.at(fault);
  return made < needed_[fault] ? std::optional(made) : std::nullopt;
}

std::vector<const RarePoints::Record*> RarePoints::unmet() const {
  std::vector<const Record*> unmet;
  const auto too_few = [this](const auto& entry) { return entry.second < needed_[entry.first]; };
  for (const auto& [place, record] : records_) {
    if (std::ranges::any_of(record.injections, too_few)) unmet.push_back(&record);
  }
  return unmet;
}

void RarePoints::choose_trigger(Time now) {
  // A fault on the servers has to wait until all is quiet.
  next_until_ = now + (3 * time_scale_);
  // One that has just worked is the likeliest to work again.
  if (turn_of_progress_ == turn_++ && next_) return;
  next_.reset();
  std::vector<const Record*> wanted = unmet();
  std::erase_if(wanted, [](const Record* record) { return record->triggers.empty(); });
  turns_for_all_ = 0;
  for (const Record* record : wanted)
    turns_for_all_ = std::max(turns_for_all_, record->triggers.size() * wanted.size());
  if (wanted.empty()) return;
  const std::vector<Injection>& triggers = wanted[choices_ % wanted.size()]->triggers;
  next_ = triggers[choices_ / wanted.size() % triggers.size()];
  ++choices_;
}

std::optional<int> RarePoints::take_trigger(std::size_t fault, const Question& question, Time now) {
  if (now >= next_until_) choose_trigger(now);
  if (!next_ || next_->fault != fault) return std::nullopt;
  // Its own point may not come by again.
  next_until_ = std::min(next_until_, now + (time_scale_ / 2));
  if (next_->place != place_at(question)) return std::nullopt;
  next_until_ = Time();
  return next_->variant;
}

std::vector<RarePoints::Place> RarePoints::missed_by(std::size_t fault) const {
  std::vector<Place> missed;
  for (const auto& [place, record] : records_) {
    const auto found = record.injections.find(fault);
    if (found != record.injections.end() && found->second == 0) missed.push_back(place);
  }
  return missed;
}

}  // namespace lockstep::inline workload
