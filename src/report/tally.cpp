#include "report/tally.hpp"

namespace lockstep {
namespace {

// A reason may hold an id, and so be new every time.
void count_reason(std::map<std::string, std::int64_t>& reasons, const std::string& reason,
                  std::int64_t count) {
  constexpr std::size_t most_reasons = 20;
  reasons[reasons.size() < most_reasons || reasons.contains(reason) ? reason : "(other)"] += count;
}

void note_doubt(std::vector<std::string>& doubts, const std::string& reason) {
  constexpr std::size_t most_doubts = 20;
  if (doubts.size() < most_doubts && !contains(doubts, reason)) doubts.push_back(reason);
}

}  // namespace

void Tally::feed(const Event& event) {
  if (event.as<Stall>() != nullptr) ++stalls;
  if (event.as<Interruption>() != nullptr) interrupted = true;
  if (const auto* doubt = event.as<Doubt>()) note_doubt(doubts, doubt->reason);
  if (event.process == Process::harness) return;
  if (event.as<Exchange>() != nullptr) ++commands;
  if (event.as<TaskFailed>() != nullptr) ++failed_tasks;
  const auto* done = event.as<Complete>();
  if (done == nullptr || done->call.op == Op::setup) return;

  ++by_outcome.at(number(done->outcome));
  if (done->cause == Cause::gave_up) count_reason(reasons, done->detail, 1);
  if (done->outcome == Outcome::info) ++unknown[done->cause];
  if (done->call.probe || done->call.warm_up) return;
  latency[done->call.op].add(event.time - done->started + done->call.late);
  if (is_success(*done)) ++successes;
}

void Tally::absorb(const Tally& other) {
  for (std::size_t outcome = 0; outcome < by_outcome.size(); ++outcome)
    by_outcome.at(outcome) += other.by_outcome.at(outcome);
  for (const auto& [reason, count] : other.reasons) count_reason(reasons, reason, count);
  for (const auto& [cause, count] : other.unknown) unknown[cause] += count;
  for (const auto& [op, times] : other.latency) latency[op].absorb(times);
  successes += other.successes;
  commands += other.commands;
  failed_tasks += other.failed_tasks;
  stalls += other.stalls;
  interrupted = interrupted || other.interrupted;
  for (const std::string& reason : other.doubts) note_doubt(doubts, reason);
}

}  // namespace lockstep
