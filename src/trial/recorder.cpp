#include "trial/recorder.hpp"

#include "base/hash.hpp"
#include "history/compact_log.hpp"
#include "history/event.hpp"
#include "history/reported.hpp"
#include "report/timeline.hpp"
#include "report/witness.hpp"

namespace lockstep::inline trial {

namespace {

// Stories are told from the latest events, of which at least half this many are at hand.
constexpr std::size_t most_recent = 200'000;
// A finding of `verify` may name any call of its round, so this many logs of `most_recent` are kept for it.
constexpr std::size_t most_archived_logs = 15;
// Each reader of events goes through this many at a time, which keeps its code and data in the cache.
constexpr std::size_t batch_size = 128;

bool is_of_story(const Event& event, const std::set<CallId>& calls) {
  if (const auto reported = Reported::of(event)) return calls.contains(reported->call);
  return std::visit(
      [&](const auto& body) {
        if constexpr (requires { body.call.id; }) {
          return calls.contains(body.call.id);
        } else if constexpr (requires { body.call; }) {
          return calls.contains(body.call);
        } else {
          return event.as<FaultStart>() != nullptr || event.as<FaultEnd>() != nullptr;
        }
      },
      event.body);
}

}  // namespace

// Takes from the events what could not be had once they are gone.
class Recorder::Streaming {
 public:
  explicit Streaming(TrialResult& result) : result_(result) {}

  void feed(const std::vector<Event>& batch) {
    if (recent_.size() >= most_recent) {
      draw();
      recent_.keep_last(most_recent / 2);
    }
    for (const Event& event : batch) recent_.append(event);
    if (result_.header.rules.verifies) archive(batch);
    for (const Event& event : batch) {
      meter_.feed(event);
      timeline_.feed(event);
    }
  }

  void note_example(const Findings& findings) {
    const Violation& violation = findings.example.value();
    const std::vector<Event> events = events_for(violation);
    report::Told told =
        report::tell_story({events, result_.header.rules, violation}, findings.kind->name, *result_.checks);
    result_.witnesses[findings.kind->name] = {.summary = violation.summary,
                                              .trial = result_.header.trial,
                                              .story = std::move(told.story),
                                              .tolerated_by = violation.tolerated_by,
                                              .fix = std::move(told.fix)};
    undrawn_[findings.kind] = violation;
  }

  void finish() {
    draw();
    result_.load = meter_.load();
    result_.timeline_json = timeline_.json();
  }

 private:
  void draw() {
    for (const auto& [check, violation] : std::exchange(undrawn_, {})) {
      const std::vector<Event> events = events_for(violation);
      result_.witnesses[check->name].picture_json =
          report::picture_json({events, result_.header.rules, violation}, *check);
    }
  }

  void archive(const std::vector<Event>& batch) {
    if (archive_.empty() || archive_.back().size() >= most_recent) archive_.emplace_back();
    if (archive_.size() > most_archived_logs) archive_.pop_front();
    for (const Event& event : batch) archive_.back().append(event);
  }

  // The latest events. Before those, if the violation is older: its calls, and the faults.
  [[nodiscard]] std::vector<Event> events_for(const Violation& violation) const {
    std::vector<Event> recent = recent_.events();
    if (archive_.empty() || recent.empty() || recent.front().time < violation.since) return recent;
    std::size_t older = 0;
    for (const CompactLog& log : archive_) older += log.size();
    older -= std::min(older, recent.size());
    const std::set<CallId> calls(violation.calls.begin(), violation.calls.end());
    std::vector<Event> events;
    for (auto log = archive_.begin(); older > 0; ++log) {
      std::vector<Event> some = log->events();
      some.resize(std::min(some.size(), older));
      older -= some.size();
      for (Event& event : some) {
        if (events.size() < most_recent && is_of_story(event, calls)) events.push_back(std::move(event));
      }
    }
    std::ranges::move(recent, std::back_inserter(events));
    return events;
  }

  TrialResult& result_;
  LoadMeter meter_;
  report::Timeline timeline_;
  CompactLog recent_;
  std::deque<CompactLog> archive_;
  // A picture waits as long as its events are at hand, so that it shows how the holds ended.
  std::map<const CheckKind*, Violation> undrawn_;
};

Recorder::Recorder(Header header, const CheckSuite& checks, const Policy& policy, Keeps keeps,
                   HistoryWriter* history)
    : result_{.header = std::move(header), .checks = &checks},
      history_(history),
      judge_(result_.header, checks, policy, [this](const Findings& findings) {
        if (streaming_) streaming_->note_example(findings);
        if (on_example) on_example(findings);
      }) {
  result_.hash = mix(0, static_cast<std::uint64_t>(result_.header.trial));
  batch_.reserve(2 * batch_size);
  if (keeps == Keeps::latest) streaming_ = std::make_unique<Streaming>(result_);
  if (history != nullptr) history->begin_trial(result_.header);
}

// A run that ends on an error leaves its history up to that point.
Recorder::~Recorder() {
  try {
    write_batch();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error is the one to tell
  }
}

void Recorder::feed(Event&& event) {
  batch_.push_back(std::move(event));
  if (streaming_ && batch_.size() == batch_size) digest_batch();
}

TrialResult Recorder::finish() {
  digest_batch();
  result_.findings = judge_.finish();
  result_.tally.counts = judge_.counts();
  result_.demand_exceeded = judge_.demand_exceeded();
  if (streaming_) streaming_->finish();
  return std::move(result_);
}

void Recorder::digest_batch() {
  if (streaming_) streaming_->feed(batch_);
  for (const Event& event : batch_) result_.hash = hash_event(result_.hash, event);
  for (const Event& event : batch_) result_.tally.feed(event);
  for (const Event& event : batch_) judge_.feed(event);
  write_batch();
}

void Recorder::write_batch() {
  if (history_ != nullptr) {
    // After an error nothing more is written, so that the history has no event twice.
    HistoryWriter* writer = std::exchange(history_, nullptr);
    for (const Event& event : batch_) writer->write(event);
    history_ = writer;
  }
  if (!streaming_) result_.events = std::move(batch_);
  batch_.clear();
}

}  // namespace lockstep::inline trial
