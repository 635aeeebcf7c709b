
#include "verdict/evidence.hpp"

#include "base/names.hpp"
#include "base/text.hpp"

namespace lockstep::inline verdict {
namespace {

constexpr std::size_t most_reasons = 20;
constexpr std::size_t most_errors = 200;

// A text may hold an id, and so be new every time.
void count_text(std::map<std::string, std::int64_t>& counts, const std::string& text, std::int64_t count,
                std::size_t most) {
  counts[counts.size() < most || counts.contains(text) ? text : "(other)"] += count;
}

void count_error(Tally& tally, Cause cause, const std::string& text) {
  constexpr std::size_t longest = 500;
  count_text(tally.errors, text.empty() ? std::string(name_of(cause)) : printable(text.substr(0, longest)), 1,
             most_errors);
}

void note_doubt(std::vector<std::string>& doubts, const std::string& reason) {
  constexpr std::size_t most_doubts = 20;
  if (doubts.size() < most_doubts) add_once(doubts, reason);
}

}  // namespace

void Tally::feed(const Event& event) {
  if (event.as<Stall>() != nullptr) ++stalls;
  if (event.as<Interruption>() != nullptr) interrupted = true;
  if (const auto* doubt = event.as<Doubt>()) note_doubt(doubts, doubt->reason);
  const auto* done = event.as<Complete>();
  if (done != nullptr &&
      contains(std::array{Cause::server, Cause::connection, Cause::timeout, Cause::raised}, done->cause))
    count_error(*this, done->cause, done->detail);
  if (const auto* task = event.as<TaskFailed>()) count_error(*this, task->cause, task->detail);
  if (event.process == Process::harness) return;
  if (event.as<Exchange>() != nullptr) ++commands;
  if (event.as<TaskFailed>() != nullptr) ++failed_tasks;
  if (const auto* note = event.as<Note>(); note != nullptr && note->spec->success) ++successes;
  if (done == nullptr || done->call.op == Op::setup) return;

  ++by_outcome.at(number(done->outcome));
  if (done->cause == Cause::gave_up) count_text(reasons, done->detail, 1, most_reasons);
  const std::string_view op = done->call.op->name;
  if (done->outcome == Outcome::ok && !succeeded.contains(op)) succeeded.emplace(op);
  if (done->outcome == Outcome::info) ++unknown[done->cause];
  if (done->call.probe || done->call.warm_up) return;
  auto times = latency.find(op);
  if (times == latency.end()) times = latency.emplace(op, Latency()).first;
  times->second.add(event.time - done->started + done->call.late);
  if (done->outcome == Outcome::ok && done->call.op->success) ++successes;
}

void Tally::absorb(const Tally& other) {
  for (std::size_t outcome = 0; outcome < by_outcome.size(); ++outcome)
    by_outcome.at(outcome) += other.by_outcome.at(outcome);
  for (const auto& [reason, count] : other.reasons) count_text(reasons, reason, count, most_reasons);
  for (const auto& [error, count] : other.errors) count_text(errors, error, count, most_errors);
  succeeded.insert(other.succeeded.begin(), other.succeeded.end());
  for (const auto& [cause, count] : other.unknown) unknown[cause] += count;
  for (const auto& [op, times] : other.latency) latency[op].absorb(times);
  for (const auto& [name, count] : other.counts) counts[name] += count;
  successes += other.successes;
  commands += other.commands;
  failed_tasks += other.failed_tasks;
  stalls += other.stalls;
  interrupted = interrupted || other.interrupted;
  for (const std::string& reason : other.doubts) note_doubt(doubts, reason);
}

std::vector<std::string_view> Evidence::absorb(const Evidence& other) {
  trials += other.trials;
  digest += other.digest;
  tally.absorb(other.tally);
  demand_exceeded = demand_exceeded || other.demand_exceeded;
  for (std::size_t fault = 0; fault < other.injections.size(); ++fault) {
    if (fault == injections.size())
      injections.push_back({other.injections[fault].fault, 0, other.injections[fault].complaint});
    injections[fault].count += other.injections[fault].count;
  }
  for (const std::string& gap : other.gaps) add_once(gaps, gap);

  std::vector<std::string_view> taken;
  for (const Findings& theirs : other.findings) {
    // In the order of the suite, and not by place: the summary in an older history lacks the newer
    // checks.
    auto ours = std::ranges::lower_bound(findings, theirs.kind, {}, &Findings::kind);
    if (ours == findings.end() || ours->kind != theirs.kind) ours = findings.emplace(ours);
    if (ours->absorb(theirs)) taken.push_back(ours->kind->name);
  }
  return taken;
}

}  // namespace lockstep::inline verdict
