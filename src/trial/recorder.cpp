#include "trial/recorder.hpp"

#include "history/compact_log.hpp"
#include "history/digest.hpp"
#include "report/picture.hpp"
#include "report/timeline.hpp"

namespace lockstep {
namespace {

// Stories are told from the latest events, of which at least half this many are at hand.
constexpr std::size_t most_recent = 200'000;
// Each reader of events goes through this many at a time, which keeps its code and data in the cache.
constexpr std::size_t batch_size = 128;

}  // namespace

struct Recorder::State {
  State(Header header, const Policy& policy, HistoryWriter* writer)
      : played{.header = std::move(header)},
        history(writer),
        judge(played.header, policy, [this](const Findings& findings) { note_example(findings); }) {}

  void note_example(const Findings& findings) {
    played.stories[findings.kind->name] = tell(recent.events(), findings.example.value(), Telling::around);
    undrawn[findings.kind->name] = findings.example.value();
  }

  void draw() {
    if (undrawn.empty()) return;
    const std::vector<Event> events = recent.events();
    for (const auto& [check, violation] : std::exchange(undrawn, {}))
      played.pictures[check] = picture_json({events, played.header.rules, check, violation}, Telling::around);
  }

  void digest_batch() {
    if (recent.size() >= most_recent) {
      draw();
      recent.keep_last(most_recent / 2);
    }
    for (const Event& event : batch) recent.append(event);
    for (const Event& event : batch) played.hash = hash_event(played.hash, event);
    for (const Event& event : batch) {
      meter.feed(event);
      timeline.feed(event);
      played.tally.feed(event);
    }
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
    batch.clear();
  }

  Played played;
  HistoryWriter* history;
  Judge judge;
  LoadMeter meter;
  Timeline timeline;
  std::vector<Event> batch;
  CompactLog recent;
  // A picture waits as long as its events are at hand, so that it shows how the holds ended.
  std::map<std::string_view, Violation> undrawn;
};

Recorder::Recorder(Header header, const Policy& policy, HistoryWriter* history)
    : state_(std::make_unique<State>(std::move(header), policy, history)) {
  Played& played = state_->played;
  played.hash = mix(0, static_cast<std::uint64_t>(played.header.trial));
  if (history != nullptr) history->begin_trial(played.header);
}

// A run that ends on an error leaves its history up to that point.
Recorder::~Recorder() {
  try {
    state_->write_batch();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error is the one to tell
  }
}

void Recorder::feed(Event event) {
  state_->batch.push_back(std::move(event));
  if (state_->batch.size() == batch_size) state_->digest_batch();
}

Played Recorder::finish() {
  State& state = *state_;
  state.digest_batch();
  state.played.findings = state.judge.finish();
  state.played.demand_exceeded = state.judge.demand_exceeded();
  state.played.load = state.meter.load();
  state.draw();
  state.played.timeline_json = state.timeline.json();
  return std::move(state.played);
}

}  // namespace lockstep
