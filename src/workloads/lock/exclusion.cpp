#include <optional>

#include <fmt/format.h>

#include "check/lease/holds.hpp"
#include "check/picture.hpp"
#include "check/words.hpp"
#include "workloads/lock/lock.hpp"

namespace lockstep::inline workloads::lock {

void draw_overlaps(const Scene& scene, Span::Kind kind, Picture& picture) {
  std::multiset<std::pair<Time, bool>> edges;  // true: an end. Spans that touch did overlap, for an instant.
  for (const Span& span : picture.spans) {
    if (!span.culprit || span.kind != kind) continue;
    // What becomes of a lease after the last event is not known.
    const Time end = span.given_up.value_or(span.to);
    edges.insert({{span.from, false}, {end > scene.events.back().time ? never : end, true}});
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

namespace {

// What lease-exclusion and mutual-exclusion share: at most `permits` holds of a key count at any moment,
// unless they are all readers. The two differ in when a hold counts.
class Exclusion : public CheckBase, public Tracking<Holds>, private Holds::Listener {
 public:
  using CheckBase::CheckBase;

  Holds& tracker() final { return holds_; }

  void feed(const Event& event) final {
    holds_.feed(event);
    const auto* done = event.as<Complete>();
    if (done == nullptr) return;
    const Hold* hold = is_writer(done->call) ? holds_.find(done->call.subject) : nullptr;
    upgraded_ = upgraded_ || (hold != nullptr && is_reader(*hold));
    if (done->call.op != ops::release) return;
    for (const Item& item : done->call.items) {
      Lock& lock = locks_[item.key];
      lock.last_release = done->call.id;
      lock.last_release_ended = event.time;
    }
  }

 protected:
  struct Overlap {
    Key key{};
    Time at{};
    const Hold& newcomer;
    std::vector<const Hold*> rivals;  // `permits` of them, the earliest lease end first
  };

  // Must not turn false for a later `lease_end`, nor true for a later `now`.
  [[nodiscard]] virtual bool counts(Time lease_end, Time now) const = 0;
  [[nodiscard]] virtual std::string explain(const Overlap& overlap) const = 0;

  // "Clients 2 and 3 both held \"lock:0\"", to open a sentence.
  [[nodiscard]] std::string who_held(const Overlap& overlap) const {
    std::vector<Process> clients{overlap.newcomer.process};
    for (const Hold* rival : overlap.rivals) clients.push_back(rival->process);
    const std::string who = clients_text(clients, true);
    const std::string key = keys_text(rules_, {overlap.key});
    if (is_reader(overlap.newcomer) || is_reader(*overlap.rivals.front()))
      return fmt::format("{} both held {}, one of them to write,", who, key);
    if (rules_[permits] == 1) return fmt::format("{} both held {}", who, key);
    return fmt::format("{} all held {}, which has {} permits,", who, key, rules_[permits]);
  }

  [[nodiscard]] Conclusion conclude(const char* if_none_counted) const {
    if (upgraded_) return Conclusion::gave_up("a token was used both to read and to write");
    return any_counted_ ? Conclusion::held() : Conclusion::no_evidence(if_none_counted);
  }

 private:
  struct Place {
    std::pair<Time, std::int64_t> rank;  // lease end, token
    const Hold* hold = nullptr;
  };
  struct Lock {
    boost::container::small_vector<Place, 1> holders;  // by rank
    std::optional<CallId> last_release;
    Time last_release_ended{};
  };

  void began(const Hold& hold, Time now) final {
    judge(hold, now);
    enter(hold);
  }

  void lease_moved(const Hold& hold, Time former_end, Time now) final {
    leave(hold, former_end);
    // If it counted already, its overlaps have been reported.
    if (!counts(former_end, now)) judge(hold, now);
    enter(hold);
  }

  void ended(const Hold& hold) final { leave(hold, hold.lease_end()); }

  void enter(const Hold& hold) {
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

  void leave(const Hold& hold, Time lease_end) {
    for (const Key key : hold.keys) {
      auto& holders = locks_[key].holders;
      holders.erase(std::ranges::lower_bound(holders, std::pair(lease_end, hold.token), {}, &Place::rank));
    }
  }

  // Of more rivals than it takes, those with the latest leases are named: a paused client that also lingers
  // must not explain away an overlap of two that were not paused.
  void judge(const Hold& newcomer, Time now) {
    if (!counts(newcomer.lease_end(), now)) return;
    any_counted_ = true;
    const int places = rules_[permits];
    for (const Key key : newcomer.keys) {
      const auto& holders = locks_[key].holders;
      if (rules_[shared]) {
        // Readers never clash with each other, so each one's overlap with a writer is a violation of its own.
        for (const Place& place : holders) {
          if (counts(place.rank.first, now) && !(is_reader(newcomer) && is_reader(*place.hold)))
            report({key, now, newcomer, {place.hold}});
        }
      } else if (std::ssize(holders) >= places && counts((holders.end() - places)->rank.first, now)) {
        Overlap overlap{.key = key, .at = now, .newcomer = newcomer};
        for (auto place = holders.end() - places; place != holders.end(); ++place)
          overlap.rivals.push_back(place->hold);
        report(overlap);
      }
    }
  }

  void report(const Overlap& overlap) {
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
      // A stranger's release during the hold may be what freed the key. It is shown, but a fault on its
      // client explains nothing: a sound release never frees another's lock.
      if (lock.last_release && lock.last_release_ended > rival->granted) {
        violation.calls.push_back(*lock.last_release);
      }
    }
    context_.report(without_repeats(std::move(violation)));
  }

  Holds holds_{rules_, *this};
  PerKey<Lock> locks_{rules_};
  bool any_counted_ = false;
  bool upgraded_ = false;  // only another program writes such a history
};

class LeaseExclusion final : public Exclusion {
 public:
  using Exclusion::Exclusion;

  Conclusion finish() override {
    return conclude(
        "no acquire returned with time left on its lease; a recipe that waits must return lease_ms");
  }

 private:
  // Only a lease's end by time is blurred. Its start, and the end of its hold, are events in a known order.
  [[nodiscard]] bool counts(Time lease_end, Time now) const override { return now + clock_slack < lease_end; }

  [[nodiscard]] std::string explain(const Overlap& overlap) const override {
    const Hold& rival = *overlap.rivals.front();
    return fmt::format("{} under valid leases. {} {} at {}, while {}'s lease ran until {}.",
                       who_held(overlap), clients_text({overlap.newcomer.process}, true),
                       overlap.newcomer.granted == overlap.at ? "was granted it" : "renewed a lapsed lease",
                       show_time(overlap.at), clients_text({rival.process}), show_time(rival.lease_end()));
  }
};

class MutualExclusion final : public Exclusion {
 public:
  using Exclusion::Exclusion;

  Conclusion finish() override { return conclude("no lock was granted"); }

 private:
  [[nodiscard]] bool counts(Time /*lease_end*/, Time /*now*/) const override { return true; }

  [[nodiscard]] std::string explain(const Overlap& overlap) const override {
    const Hold& rival = *overlap.rivals.front();
    std::string text =
        fmt::format("{} at {}. {} had held it since {}.", who_held(overlap), show_time(overlap.at),
                    clients_text({rival.process}, true), show_time(rival.granted));
    const Hold& first_out = overlap.newcomer.lease_end() < rival.lease_end() ? overlap.newcomer : rival;
    if (first_out.lease_end() <= overlap.at + clock_slack) {
      text += fmt::format(" {}'s lease ran out at {}.{}", clients_text({first_out.process}, true),
                          show_time(first_out.lease_end()),
                          rules_[renews] ? " It was not renewed in time, and no loss was reported." : "");
    }
    return text;
  }
};

}  // namespace

CheckKind lease_exclusion() {
  return {
      .name = "lease-exclusion",
      .summary = "No more clients than there are permits hold a key under valid leases",
      .required_by_default = true,
      .make = make_check<LeaseExclusion>,
      .draw = [](const Scene& scene, Picture& picture) { draw_overlaps(scene, Span::Kind::lease, picture); }};
}

CheckKind mutual_exclusion() {
  return {
      .name = "mutual-exclusion",
      .summary = "No more clients than there are permits believe that they hold a key, lease or no lease",
      .timing = Timing::timely_holds,
      .make = make_check<MutualExclusion>,
      .draw = [](const Scene& scene, Picture& picture) { draw_overlaps(scene, Span::Kind::hold, picture); }};
}

}  // namespace lockstep::inline workloads::lock
