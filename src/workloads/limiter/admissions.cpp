#include "workloads/limiter/admissions.hpp"

#include <cassert>

namespace lockstep::inline workloads::limiter {

void Admissions::add(const Entry& entry, Time now) {
  // The questions that follow look at places far apart. Fetched together, they cost one wait for memory.
  for (const std::size_t place : places_) {
    if (place + 2 >= sorted_) continue;
    __builtin_prefetch(&entries_[place].run.cost);
    __builtin_prefetch(&entries_[place + 1].run.cost);
  }
  // Just before the list would grow, and only if that frees a quarter of it, so that entries move seldom.
  if (const std::size_t quarter = entries_.size() / 4;
      quarter > 0 && entries_.size() == entries_.capacity()) {
    sort();
    const Time out_of_view = now - ((windows_in_view + 1) * (*rules_)[window]) - (*rules_)[resolution];
    if (entries_[quarter - 1].started < out_of_view) forget(entries_.size() - since(out_of_view).size());
  }
  if (entry.started < forgotten_.started || entry.cost <= 0) return;
  const bool in_order = sorted_ == entries_.size() && entry.started >= latest_start_;
  latest_start_ = std::max(latest_start_, entry.started);
  entries_.push_back(entry);
  if (in_order) {
    entries_.back().run = sorted_run_ = extended(sorted_run_, entry);
    ++sorted_;
    return;
  }
  newcomers_ = {newcomers_.cost + entry.cost, std::min(newcomers_.earliest, entry.started)};
  // Sorting more at once would leave the cache.
  constexpr std::size_t most_newcomers = 4096;
  if (entries_.size() - sorted_ == most_newcomers) sort();
}

void Admissions::forget_before(Time time) {
  forget(entries_.size() - since(time).size());
  if (entries_.size() < entries_.capacity() / 4) entries_.shrink_to_fit();
}

Admissions::Run Admissions::last_run() {
  sort();
  return sorted_run_;
}

std::span<const Admissions::Entry> Admissions::since(Time time) {
  sort();
  return {std::ranges::lower_bound(entries_, time, {}, &Entry::started), entries_.end()};
}

std::uint32_t Admissions::search(std::int64_t cost, std::size_t near) const {
  constexpr std::size_t reach = 16;
  const auto short_of = [&](const Entry& entry) { return entry.run.cost < cost; };
  std::span<const Entry> range(entries_.data(), sorted_);
  if (near >= reach && near + reach < sorted_ && short_of(range[near - reach]) &&
      !short_of(range[near + reach]))
    range = range.subspan(near - reach, (2 * reach) + 1);
  return static_cast<std::uint32_t>(&*std::ranges::partition_point(range, short_of) - entries_.data());
}

// Calls that started together stay in the order of their ends.
void Admissions::sort() {
  if (sorted_ == entries_.size()) return;
  constexpr std::size_t few = 16;
  const std::span<Entry> fresh = std::span(entries_).subspan(sorted_);
  boost::container::small_vector<Entry, few> newcomers(fresh.begin(), fresh.end());
  boost::container::small_vector<std::pair<Time, std::size_t>, few> order;
  order.reserve(fresh.size());
  for (const Entry& entry : fresh) order.emplace_back(entry.started, order.size());
  std::sort(order.begin(), order.end());

  // Merges from the back, so that only the calls that were overtaken move.
  std::size_t unmoved = sorted_;
  for (std::size_t left = order.size(); left > 0; --left) {
    const auto [started, index] = order[left - 1];
    for (; unmoved > 0 && entries_[unmoved - 1].started > started; --unmoved)
      entries_[unmoved - 1 + left] = entries_[unmoved - 1];
    entries_[unmoved + left - 1] = newcomers[index];
  }
  Run run = unmoved == 0 ? forgotten_.run : entries_[unmoved - 1].run;
  for (Entry& entry : std::span(entries_).subspan(unmoved)) entry.run = run = extended(run, entry);
  sorted_run_ = run;
  sorted_ = entries_.size();
  newcomers_ = {};
}

void Admissions::forget(std::size_t count) {
  assert(sorted_ == entries_.size());
  if (count == 0) return;
  forgotten_ = {entries_[count - 1].started, entries_[count - 1].run};
  entries_.erase(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(count));
  sorted_ -= count;
  for (std::uint32_t& place : places_)
    place -= static_cast<std::uint32_t>(std::min<std::size_t>(place, count));
}

Admissions::Run Admissions::extended(Run run, const Entry& entry) const {
  const bool caught_up =
      run.cost == 0 || ((*rules_)[contract] == Contract::bucket &&
                        bucket_refill(*rules_, entry.started - run.since) > static_cast<double>(run.cost));
  return caught_up ? Run{entry.started, entry.cost} : Run{run.since, run.cost + entry.cost};
}

}  // namespace lockstep::inline workloads::limiter
