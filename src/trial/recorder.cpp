#include "trial/recorder.hpp"

#include "base/hash.hpp"
#include "history/compact_log.hpp"
#include "history/event.hpp"
#include "report/timeline.hpp"
#include "report/witness.hpp"

namespace lockstep::inline trial {

namespace {

// Stories are told from the latest events, of which at least half this many are at hand.
constexpr std::size_t most_recent = 200'000;
// Each reader of events goes through this many at a time, which keeps its code and data in the cache.
constexpr std::size_t batch_size = 128;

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
    for (const Event& event : batch) {
      meter_.feed(event);
      timeline_.feed(event);
    }
  }

  void note_example(const Findings& findings) {
    result_.stories[findings.kind->name] =
        report::tell(recent_.events(), findings.example.value(), report::StoryStyle::around);
    undrawn_[findings.kind] = findings.example.value();
  }

  void finish() {
    draw();
    result_.load = meter_.load();
    result_.timeline_json = timeline_.json();
  }

 private:
  void draw() {
    if (undrawn_.empty()) return;
    const std::vector<Event> events = recent_.events();
    for (const auto& [check, violation] : std::exchange(undrawn_, {}))
      result_.pictures[check->name] = report::picture_json({events, result_.header.rules, violation}, *check);
  }

  TrialResult& result_;
  LoadMeter meter_;
  report::Timeline timeline_;
  CompactLog recent_;
  // A picture waits as long as its events are at hand, so that it shows how the holds ended.
  std::map<const CheckKind*, Violation> undrawn_;
};

Recorder::Recorder(Header header, const CheckSuite& checks, const Policy& policy, Keeps keeps,
                   HistoryWriter* history)
    : result_{.header = std::move(header)},
      history_(history),
      judge_(result_.header, checks, policy, [this](const Findings& findings) {
        if (streaming_) streaming_->note_example(findings);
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
