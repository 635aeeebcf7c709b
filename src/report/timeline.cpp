#include "report/timeline.hpp"

#include <cassert>
#include <cmath>

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace lockstep::report {
namespace {

using Json = nlohmann::ordered_json;

// To the microsecond, which keeps the text short.
double rounded_ms(Duration duration) { return std::round(static_cast<double>(duration.count()) / 1e3) / 1e3; }

}  // namespace

void Timeline::feed(const Event& event) {
  if (const auto* done = event.as<Complete>()) {
    if (event.process == Process::harness || done->call.probe || done->call.op == Op::setup) return;
    if (event.time >= width_ * std::ssize(buckets_)) {
      widen_to(event.time);
      buckets_.resize(static_cast<std::size_t>(event.time / width_) + 1);
      assert(buckets_.size() <= most_buckets);
    }
    ++buckets_.back().by_outcome.at(number(done->outcome));
    buckets_.back().latency.add(event.time - done->started + done->call.late);
    end_ = event.time;
    warmed_up_ = warmed_up_ || done->call.warm_up;
  } else if (event.as<Reading>() != nullptr) {
    first_reading_ = std::min(first_reading_, event.time);
  } else if (const auto* start = event.as<FaultStart>()) {
    widen_to(event.time);
    ongoing_[start->id] = {start->name, event.process, event.time};
  } else if (const auto* end = event.as<FaultEnd>()) {
    const auto fault = ongoing_.extract(end->id);
    if (fault && !end->missed) add_period(periods_, fault.mapped().name, fault.mapped().since, event.time);
  } else if (const auto* stall = event.as<Stall>()) {
    add_period(periods_, "machine stall", stall->since, event.time);
  } else if (event.as<Crashed>() != nullptr) {
    // A skewed clock has no end but its client's.
    std::erase_if(ongoing_, [&](const auto& entry) {
      const Ongoing& fault = entry.second;
      if (fault.process == event.process) add_period(periods_, fault.name, fault.since, event.time);
      return fault.process == event.process;
    });
  }
}

void Timeline::widen_to(Time time) {
  while (time / width_ >= static_cast<std::int64_t>(most_buckets)) {
    width_ *= 2;
    std::vector<Bucket> wider((buckets_.size() + 1) / 2);
    for (std::size_t index = 0; index < buckets_.size(); ++index) {
      Bucket& both = wider[index / 2];
      both.latency.absorb(buckets_[index].latency);
      std::ranges::transform(both.by_outcome, buckets_[index].by_outcome, both.by_outcome.begin(),
                             std::plus());
    }
    buckets_ = std::move(wider);
    for (const auto& [name, periods] : std::exchange(periods_, {})) {
      for (const auto& [from, to] : periods) add_period(periods_, name, from, to);
    }
  }
}

// Periods come in the order of their ends. Those less than half a bucket apart are joined, which bounds them.
void Timeline::add_period(Periods& periods, const std::string& name, Time from, Time to) const {
  auto& list = periods[name];
  for (; !list.empty() && list.back().second + width_ / 2 >= from; list.pop_back())
    from = std::min(from, list.back().first);
  list.emplace_back(from, to);
}

std::string Timeline::json() const {
  if (buckets_.empty()) return "";
  Json json = {{"bucket_ms", rounded_ms(width_)}};
  for (const Bucket& bucket : buckets_) {
    for (const Outcome outcome : {Outcome::ok, Outcome::fail, Outcome::info})
      json[std::string(name_of(outcome))].push_back(bucket.by_outcome.at(number(outcome)));
    const bool idle = bucket.by_outcome == Bucket().by_outcome;
    const Percentiles latency = bucket.latency.percentiles();
    json["p50_ms"].push_back(idle ? Json() : Json(rounded_ms(latency.at(number(Percentile::p50)))));
    json["p99_ms"].push_back(idle ? Json() : Json(rounded_ms(latency.at(number(Percentile::p99)))));
  }
  Periods periods = periods_;
  for (const auto& [id, fault] : ongoing_) add_period(periods, fault.name, fault.since, never);
  if (warmed_up_) add_period(periods, "warm-up", Time(), first_reading_);
  json["faults"] = Json::object();
  for (const auto& [name, list] : periods) {
    for (const auto& [from, to] : list) {
      if (from <= end_)
        json["faults"][printable(name)].push_back({rounded_ms(from), rounded_ms(std::min(to, end_))});
    }
  }
  return json.dump();
}

std::string timeline_json(std::span<const Event> events) {
  Timeline timeline;
  for (const Event& event : events) timeline.feed(event);
  return timeline.json();
}

}  // namespace lockstep::report
