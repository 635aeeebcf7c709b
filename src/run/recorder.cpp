#include "run/recorder.hpp"

#include "history/digest.hpp"
#include "report/picture.hpp"
#include "report/timeline.hpp"

namespace lockstep {
namespace {

// Stories are told from the latest events, of which at least half this many are at hand.
constexpr std::size_t most_recent = 200'000;

}  // namespace

struct Recorder::State {
  State(Header header, const Policy& policy, HistoryWriter* writer)
      : played{.header = std::move(header)},
        history(writer),
        judge(played.header, policy, [this](const Findings& findings) { note_example(findings); }) {}

  void note_example(const Findings& findings) {
    played.stories[findings.kind->name] = tell(recent, findings.example.value(), Telling::around);
    undrawn[findings.kind->name] = findings.example.value();
  }

  void draw() {
    for (const auto& [check, violation] : std::exchange(undrawn, {}))
      played.pictures[check] = picture_json({recent, played.header.rules, check, violation}, Telling::around);
  }

  Played played;
  HistoryWriter* history;
  Judge judge;
  LoadMeter meter;
  Timeline timeline;
  std::vector<Event> recent;
  // A picture waits as long as its events are at hand, so that it shows how the holds ended.
  std::map<std::string_view, Violation> undrawn;
};

Recorder::Recorder(Header header, const Policy& policy, HistoryWriter* history)
    : state_(std::make_unique<State>(std::move(header), policy, history)) {
  Played& played = state_->played;
  played.hash = mix(0, static_cast<std::uint64_t>(played.header.trial));
  if (history != nullptr) history->begin_trial(played.header);
}

Recorder::~Recorder() = default;

void Recorder::feed(const Event& event) {
  State& state = *state_;
  if (state.history != nullptr) state.history->write(event);
  if (state.recent.size() == most_recent) {
    state.draw();
    state.recent.erase(state.recent.begin(), state.recent.begin() + most_recent / 2);
  }
  state.recent.push_back(event);
  state.meter.feed(event);
  state.timeline.feed(event);
  state.played.hash = hash_event(state.played.hash, event);
  state.played.tally.feed(event);
  state.judge.feed(event);
}

Played Recorder::finish() {
  State& state = *state_;
  state.played.findings = state.judge.finish();
  state.played.demand_exceeded = state.judge.demand_exceeded();
  state.played.load = state.meter.load();
  state.draw();
  state.played.timeline_json = state.timeline.json();
  return std::move(state.played);
}

}  // namespace lockstep
