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

// Takes from the events what could not be had once they are gone.
class Streaming {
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

}  // namespace

struct Recorder::State {
  State(Header header, const CheckSuite& checks, const Policy& policy, HistoryWriter* writer)
      : result{.header = std::move(header)},
        history(writer),
        judge(result.header, checks, policy, [this](const Findings& findings) {
          if (streaming) streaming->note_example(findings);
        }) {}

  void digest_batch() {
    if (streaming) streaming->feed(batch);
    for (const Event& event : batch) result.hash = hash_event(result.hash, event);
    for (const Event& event : batch) result.tally.feed(event);
    for (const Event& event : batch) judge.feed(event);
    write_batch();
  }

  void write_batch() {
    if (history != nullptr) {
      // After an error nothing more is written, so that the history has no event twice.
      HistoryWriter* writer = std::exchange(history, nullptr);
      for (const Event& event : batch) writer->write(event);
      history = writer;
    }
    if (!streaming) result.events = std::move(batch);
    batch.clear();
  }

  TrialResult result;
  HistoryWriter* history;
  Judge judge;
  std::vector<Event> batch;
  std::optional<Streaming> streaming;
};

Recorder::Recorder(Header header, const CheckSuite& checks, const Policy& policy, Keeps keeps,
                   HistoryWriter* history)
    : state_(std::make_unique<State>(std::move(header), checks, policy, history)) {
  TrialResult& result = state_->result;
  result.hash = mix(0, static_cast<std::uint64_t>(result.header.trial));
  state_->batch.reserve(2 * batch_size);
  if (keeps == Keeps::latest) state_->streaming.emplace(result);
  if (history != nullptr) history->begin_trial(result.header);
}

// A run that ends on an error leaves its history up to that point.
Recorder::~Recorder() {
  try {
    state_->write_batch();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error is the one to tell
  }
}

void Recorder::feed(Event&& event) {
  state_->batch.push_back(std::move(event));
  if (state_->streaming && state_->batch.size() == batch_size) state_->digest_batch();
}

TrialResult Recorder::finish() {
  State& state = *state_;
  state.digest_batch();
  state.result.findings = state.judge.finish();
  state.result.demand_exceeded = state.judge.demand_exceeded();
  if (state.streaming) state.streaming->finish();
  return std::move(state.result);
}

}  // namespace lockstep::inline trial
