#include <utility>

#include <boost/container/static_vector.hpp>
#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "check/check.hpp"
#include "check/lingering.hpp"
#include "check/party.hpp"
#include "check/per_key.hpp"
#include "check/suite.hpp"
#include "check/words.hpp"

namespace lockstep::inline check {
namespace {

// The few calls that most likely left a key unusable.
class Trail {
 public:
  // Where several clients are served at once, successes go on after the damage is done, so they clear nobody.
  void served(Party party, Time now, bool clears_unknown_calls) {
    const auto over_before = [&](const Entry& entry) { return entry.ended < party.started; };
    successes_.erase(std::remove_if(successes_.begin(), successes_.end(), over_before), successes_.end());
    if (clears_unknown_calls) std::erase_if(unknown_, over_before);
    keep_last(unknown_, most_unknown / 2);
    refusals_.clear();
    succeeded(party, now);
  }

  void succeeded(Party party, Time now) {
    keep_last(successes_, most_successes - 1);
    successes_.push_back({party, now});
  }

  // The first ones after a success are the likeliest cause, so room is made among the latest.
  void unknown(Party party, Time ended) {
    if (unknown_.size() == most_unknown) unknown_.erase(unknown_.end() - most_unknown / 4);
    unknown_.push_back({party, ended});
  }

  void quiet(CallId call, Time now) {
    for (Entry& entry : unknown_) {
      if (entry.party.call == call) entry.ended = now;
    }
  }

  // A refused call on several keys may have kept some of them.
  void refused_jointly(Party party) {
    if (refusals_.size() < most_refusals) refusals_.push_back(party);
  }

  void join(Violation& violation) const {
    for (const Entry& entry : successes_) entry.party.join(violation);
    for (const Entry& entry : unknown_) entry.party.join(violation);
    for (const Party& party : refusals_) party.show_in(violation);
  }

 private:
  struct Entry {
    Party party;
    Time ended{};
  };
  static constexpr std::size_t most_successes = 4;
  static constexpr std::size_t most_unknown = 16;
  static constexpr std::size_t most_refusals = 4;

  template <typename Entries>
  static void keep_last(Entries& entries, std::size_t count) {
    if (entries.size() > count)
      entries.erase(entries.begin(), entries.end() - static_cast<std::ptrdiff_t>(count));
  }

  boost::container::static_vector<Entry, most_successes> successes_;
  std::vector<Entry> unknown_;
  std::vector<Party> refusals_;
};

// What one probe's calls have got so far.
class Attempts {
 public:
  void add(Party party, const Complete& done) {
    if (!first_) first_ = party;
    last_ = party;
    if (done.outcome == Outcome::ok) return;
    if (done.outcome == Outcome::fail && done.cause == Cause::none &&
        done.call.op->hold != OpSpec::Hold::closes) {
      ++refusals_;
      return;
    }
    std::string error = done.detail.empty() ? std::string(name_of(done.cause)) : done.detail;
    if (done.call.op->hold == OpSpec::Hold::closes) {
      release_error_ = std::move(error);
    } else {
      ++errors_;
      last_error_ = std::move(error);
    }
  }

  void join(Violation& violation) const {
    if (!first_) return;
    first_->join(violation);
    last_.join(violation);
  }

  [[nodiscard]] std::string text() const {
    std::vector<std::string> parts;
    if (refusals_ > 0) parts.push_back("it was refused " + counted(refusals_, "time"));
    if (errors_ > 0) {
      parts.push_back(fmt::format("{} failed ({}{})", counted(errors_, "attempt"),
                                  errors_ > 1 ? "the last: " : "", printable(last_error_)));
    }
    if (release_error_) parts.push_back(fmt::format("its release failed ({})", printable(*release_error_)));
    return parts.empty() ? "" : ": " + listed(parts);
  }

 private:
  std::optional<Party> first_;
  Party last_;
  std::int64_t refusals_ = 0;
  std::int64_t errors_ = 0;
  std::string last_error_;
  std::optional<std::string> release_error_;
};

class Progress final : public CheckBase {
 public:
  Progress(CheckContext context, bool one_at_a_time) : CheckBase(context), one_at_a_time_(one_at_a_time) {}

  void feed(const Event& event) override {
    if (const auto* done = event.as<Complete>()) {
      completed(event, *done);
    } else if (const auto* probed = event.as<Probed>()) {
      probe_ended(event, *probed);
    } else if (const auto* quiet = event.as<Quiet>()) {
      if (const auto call = lingering_.take(quiet->call)) {
        for (const Item& item : *call) trails_[item.key].quiet(quiet->call, event.time);
      }
    }
  }

  Conclusion finish() override {
    if (!works_) return Conclusion::no_evidence("no call ever succeeded");
    return probe_served_ ? Conclusion::held() : Conclusion::no_evidence("no probe was served");
  }

 private:
  void completed(const Event& event, const Complete& done) {
    const Party party = Party::of(event, done);
    if (done.cause == Cause::stuck) report_stuck(event, done);
    if (done.call.probe) attempts_[event.process].add(party, done);
    leave_trail(party, done, event.time);
    if (!works_ && done.outcome == Outcome::ok && done.call.op->service) {
      works_ = true;
      for (Violation& violation : std::exchange(unserved_, {})) context_.report(std::move(violation));
    }
  }

  void leave_trail(Party party, const Complete& done, Time now) {
    const Call& call = done.call;

    if (done.outcome == Outcome::info && done.lingers) lingering_.add(call.id, call.items);
    for (const Item& item : call.items) {
      if (done.outcome == Outcome::info) {
        trails_[item.key].unknown(party, done.lingers ? never : now);
      } else if (done.outcome == Outcome::fail) {
        if (call.items.size() > 1 && !call.probe) trails_[item.key].refused_jointly(party);
      } else if (call.op->service) {
        trails_[item.key].served(party, now, one_at_a_time_);
      } else if (call.op->hold == OpSpec::Hold::closes) {
        trails_[item.key].succeeded(party, now);
      }
    }
  }

  void report_stuck(const Event& event, const Complete& done) {
    const std::vector<Key> keys = keys_of(done.call);
    Violation violation = traced(
        event, keys,
        fmt::format(
            "{}'s {}{} never ended: it began at {} and was still running {} later, with no fault left.",
            clients_text({event.process}, true), name_of(done.call.op),
            keys.empty() ? "" : " of " + keys_text(rules_, keys), show_time(done.started),
            show_duration(event.time - done.started)));
    Party::of(event, done).join(violation);
    violation.of_waiting = true;
    context_.report(std::move(violation));
  }

  void probe_ended(const Event& event, const Probed& probed) {
    const Attempts attempts = std::exchange(attempts_[event.process], {});
    probe_served_ = probe_served_ || probed.served;
    if (probed.served) return;
    Violation violation =
        traced(event, probed.keys,
               fmt::format("After the faults had ended, {} tried {} for {} and was not served{}.",
                           clients_text({event.process}), keys_text(rules_, probed.keys),
                           show_duration(event.time - probed.since), attempts.text()));
    violation.since = std::min(violation.since, probed.since);
    attempts.join(violation);
    add_once(violation.processes, event.process);
    if (works_) {
      context_.report(std::move(violation));
    } else {
      unserved_.push_back(std::move(violation));
    }
  }

  Violation traced(const Event& event, const std::vector<Key>& keys, std::string summary) {
    Violation violation = violation_at(event.time, keys, std::move(summary));
    for (const Key key : keys) trails_[key].join(violation);
    return violation;
  }

  bool one_at_a_time_;
  PerKey<Trail> trails_{rules_};
  Lingering<Items> lingering_;  // one that finds no room merely stays a suspect
  IdMap<Process, Attempts> attempts_;
  // Held back until a call succeeds: a recipe that never serves anybody proves nothing.
  std::vector<Violation> unserved_;
  bool works_ = false;
  bool probe_served_ = false;
};

}  // namespace

CheckKind progress(OneAtATime one_at_a_time) {
  return {.name = "progress",
          .summary = "Every call ends, and once the faults have ended every probe is served",
          .required_by_default = true,
          .make = [one_at_a_time](CheckContext context) {
            return std::make_unique<Progress>(context, one_at_a_time(context.header.rules));
          }};
}

}  // namespace lockstep::inline check
