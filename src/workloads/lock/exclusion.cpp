#include "workloads/lock/exclusion.hpp"

#include <fmt/format.h>

#include "check/words.hpp"

namespace lockstep::inline workloads::lock {

Exclusion::Exclusion(CheckContext context)
    : context_(context), holds_(context.header.rules, *this), locks_(context.header.rules) {}

void Exclusion::feed(const Event& event) {
  holds_.feed(event);
  const auto* done = event.as<Complete>();
  if (done == nullptr || done->call.op != ops::release) return;
  for (const Item& item : done->call.items) {
    Lock& lock = locks_[item.key];
    lock.last_release = done->call.id;
    lock.last_release_ended = event.time;
  }
}

std::string Exclusion::who_held(const Overlap& overlap) const {
  const Rules& rules = context_.header.rules;
  std::vector<Process> clients{overlap.newcomer.process};
  for (const Hold* rival : overlap.rivals) clients.push_back(rival->process);
  const std::string who = clients_text(clients, true);
  const std::string key = keys_text(rules, {overlap.key});
  if (is_reader(overlap.newcomer) || is_reader(*overlap.rivals.front()))
    return fmt::format("{} both held {}, one of them to write,", who, key);
  if (rules[permits] == 1) return fmt::format("{} both held {}", who, key);
  return fmt::format("{} all held {}, which has {} permits,", who, key, rules[permits]);
}

void Exclusion::began(const Hold& hold, Time now) {
  judge(hold, now);
  enter(hold);
}

void Exclusion::lease_moved(const Hold& hold, Time former_end, Time now) {
  leave(hold, former_end);
  // If it counted already, its overlaps have been reported.
  if (!counts(former_end, now)) judge(hold, now);
  enter(hold);
}

void Exclusion::ended(const Hold& hold) { leave(hold, hold.lease_end()); }

void Exclusion::enter(const Hold& hold) {
  const Place place{.rank = {hold.lease_end(), hold.token}, .hold = &hold};
  for (const Key key : hold.keys) {
    auto& holders = locks_[key].holders;
    if (holders.empty()) {
      holders.push_back(place);
    } else {
      holders.insert(std::ranges::lower_bound(holders, place.rank, {}, &Place::rank), place);
    }
  }
}

void Exclusion::leave(const Hold& hold, Time lease_end) {
  for (const Key key : hold.keys) {
    auto& holders = locks_[key].holders;
    holders.erase(std::ranges::lower_bound(holders, std::pair(lease_end, hold.token), {}, &Place::rank));
  }
}

// Of more rivals than it takes, those with the latest leases are named: a paused client that also lingers
// must not explain away an overlap of two that were not paused.
void Exclusion::judge(const Hold& newcomer, Time now) {
  if (!counts(newcomer.lease_end(), now)) return;
  any_counted_ = true;
  const auto is_rival = [&](const Place& place) { return !is_reader(newcomer) || !is_reader(*place.hold); };
  const int places = rules()[permits];
  for (const Key key : newcomer.keys) {
    const auto& holders = locks_[key].holders;
    const auto last = std::find_if(holders.rbegin(), holders.rend(), is_rival).base();
    if (last - holders.begin() < places) continue;
    const auto first = last - places;
    if (!counts(first->rank.first, now)) continue;
    Overlap overlap{.key = key, .at = now, .newcomer = newcomer};
    for (auto place = first; place != last; ++place) overlap.rivals.push_back(place->hold);
    report(overlap);
  }
}

void Exclusion::report(const Overlap& overlap) {
  Violation violation{.summary = explain(overlap), .since = never, .at = overlap.at, .keys = {overlap.key}};
  const Lock& lock = locks_[overlap.key];
  const auto name = [&](const Hold& hold) {
    hold.join(violation);
    violation.calls.push_back(hold.last_promise);
    note_overrun(violation, hold.process, overlap.at - hold.lease_end());
  };
  name(overlap.newcomer);
  for (const Hold* rival : overlap.rivals) {
    name(*rival);
    // A stranger's release during the hold may be what freed the key. It is shown, but a fault on its client
    // explains nothing: a sound release never frees another's lock.
    if (lock.last_release && lock.last_release_ended > rival->granted) {
      violation.calls.push_back(*lock.last_release);
    }
  }
  context_.report(without_repeats(std::move(violation)));
}

void draw_overlaps(const Scene& scene, Span::Kind kind, Picture& picture) {
  std::multiset<std::pair<Time, bool>> edges;  // true: an end. Spans that touch did overlap, for an instant.
  for (const Span& span : picture.spans) {
    if (span.culprit && span.kind == kind) edges.insert({{span.from, false}, {span.to, true}});
  }
  const int too_many = scene.rules[permits] + 1;
  int holders = 0;
  for (const auto& [time, is_end] : edges) {
    if (is_end && holders == too_many) picture.overlaps.back().to = time;
    holders += is_end ? -1 : 1;
    if (!is_end && holders == too_many) picture.overlaps.push_back({time});
  }
  if (picture.overlaps.empty()) return;
  Duration total{};
  for (const auto& [from, to] : picture.overlaps) total += std::min(to, scene.events.back().time) - from;
  picture.damage.push_back({total == Duration::zero() ? "an instant" : show_duration(total),
                            fmt::format("{}with {} {}", picture.overlaps.back().to == never ? "or more " : "",
                                        too_many == 2 ? "two" : std::to_string(too_many),
                                        kind == Span::Kind::lease ? "valid leases" : "holders")});
}

}  // namespace lockstep::inline workloads::lock
