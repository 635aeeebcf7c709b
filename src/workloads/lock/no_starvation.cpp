#include <fmt/format.h>

#include "base/text.hpp"
#include "check/fault_hits.hpp"
#include "check/per_key.hpp"
#include "check/suite.hpp"
#include "check/words.hpp"
#include "workloads/lock/lock.hpp"
#include "workloads/lock/takers.hpp"

namespace lockstep::inline workloads::lock {
namespace {

// A writer starves if new readers still get in after it has had time to announce itself: nothing then bounds
// its wait. That time starts anew when another writer leaves, since a lock may let readers in between
// writers.
class NoStarvation final : public CheckBase, public Tracking<Takers>, private Takers::Listener {
 public:
  explicit NoStarvation(CheckContext context) : CheckBase(context), takers_(rules_, *this), locks_(rules_) {}
  Takers& tracker() override { return takers_; }

  void feed(const Event& event) override {
    if (!shared_) return;
    // A flush costs a writer one more round trip, and not its place.
    const auto* fault = event.as<FaultStart>();
    if (fault == nullptr || !fault->effects.only_flushes_scripts) hits_.feed(event);
    takers_.advance(event.time);
    takers_.feed(event);
  }

  Conclusion finish() override {
    if (!shared_) return Conclusion::skipped("the lock does not declare `shared`");
    if (takers_.overflowed()) return too_many_lingered();
    if (tested_) return Conclusion::held();
    if (!waits_)
      return Conclusion::skipped(
          "the lock does not declare `waits`; use the starter `lock` for one that never waits");
    return Conclusion::no_evidence(
        "no reader came after a writer of one key had waited for grant_within, with both free of faults; "
        "lock.wait must be over twice grant_within");
  }

 private:
  struct Writer {
    const Taker* taker = nullptr;
    bool followed = false;  // by a late reader, which met no fault
    std::optional<Party> passed_by;
    Time passed_at{};
  };
  struct Lock {
    std::vector<Writer> waiting;
    std::vector<const Taker*> waiting_readers;
    int writing = 0;  // possibly
    Time writer_left = -never;
  };

  void asked(const Taker& taker) override {
    if (!shared_) return;
    for (const Key key : taker.keys) {
      if (is_writer(taker)) locks_[key].waiting.push_back({&taker});
      if (is_reader(taker)) locks_[key].waiting_readers.push_back(&taker);
    }
  }

  bool is_hit(const Taker& taker, Key key) { return hits_.on_call(taker.process, key, taker.started); }

  bool is_late(const Taker& reader, const Writer& writer, Key key) {
    const Lock& lock = locks_[key];
    return is_reader(reader) && lock.writing == 0 &&
           reader.started > std::max(writer.taker->started, lock.writer_left) + reaction_time(rules_) &&
           !is_hit(*writer.taker, key);
  }

  void answered(const Taker& taker, const Complete& done, Time now) override {
    if (!shared_) return;
    waits_ = waits_ || done.call.wait;
    for (const Key key : taker.keys) {
      Lock& lock = locks_[key];
      std::erase(lock.waiting_readers, &taker);
      for (Writer& writer : lock.waiting) {
        if (writer.taker == &taker) judge(writer, key, done, now);
        if (!is_late(taker, writer, key)) continue;
        writer.followed = writer.followed || (done.outcome != Outcome::info && !is_hit(taker, key));
        if (writer.passed_by || !taker.granted) continue;
        writer.passed_by = taker.party();
        writer.passed_at = now;
      }
      if (std::erase_if(lock.waiting, [&](const Writer& writer) { return writer.taker == &taker; }) == 0)
        continue;
      lock.writer_left = now;
      if (done.outcome != Outcome::fail) ++lock.writing;
    }
  }

  void gone(const Taker& taker, Time at) override {
    if (!is_writer(taker)) return;
    for (const Key key : taker.keys) {
      --locks_[key].writing;
      locks_[key].writer_left = at;
    }
  }

  void judge(const Writer& writer, Key key, const Complete& done, Time now) {
    const Taker& taker = *writer.taker;
    // A joint writer may be waiting for another of its keys, and not yet for this one.
    // One that `sim` slowed may have renewed its mark too late.
    if (taker.keys.size() > 1 || done.slowed > Duration::zero()) return;
    // One that is not granted may have withdrawn some time before it says so, and long before under a fault.
    if (!taker.granted && (done.outcome == Outcome::info || is_hit(taker, key) ||
                           (writer.passed_by && writer.passed_at + reaction_time(rules_) >= now)))
      return;
    // A reader that a fault held up, or that has only just asked, shows nothing by still being out.
    const auto is_kept_out = [&](const Taker* reader) {
      return is_late(*reader, writer, key) && !is_hit(*reader, key) &&
             reader->started + (3 * rules_.round_trip) + clock_slack < now;
    };
    tested_ = tested_ || writer.followed || writer.passed_by ||
              std::ranges::any_of(locks_[key].waiting_readers, is_kept_out);
    if (!writer.passed_by) return;
    const Party& reader = *writer.passed_by;
    Violation violation = violation_at(
        now, {key},
        fmt::format(
            "{} waited {} to write {}, and {}. Readers can starve it: {} asked to read {} after it, and "
            "was let in at {}, before any fault had hit the writer; grant_within is {}.",
            clients_text({taker.process}, true), show_duration(now - taker.started), keys_text(rules_, {key}),
            taker.granted ? "was then granted" : "gave up", clients_text({reader.process}),
            show_duration(reader.started - taker.started), show_time(writer.passed_at),
            show_duration(rules_.grant_within)));
    taker.join(violation);
    reader.join(violation);
    context_.report(without_repeats(std::move(violation)));
  }

  Takers takers_;
  PerKey<Lock> locks_;
  FaultHits hits_;
  bool shared_ = rules_[shared];
  bool waits_ = rules_[waits];
  bool tested_ = false;
};

}  // namespace

CheckKind no_starvation() {
  return {.name = "no-starvation",
          .summary = "No new reader passes a writer that has waited for grant_within",
          .timing = Timing::timely_waits,
          .make = make_check<NoStarvation>};
}

}  // namespace lockstep::inline workloads::lock
