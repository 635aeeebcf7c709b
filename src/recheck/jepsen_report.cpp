#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "check/jepsen/judgement.hpp"
#include "check/jepsen/reader.hpp"
#include "recheck/recheck.hpp"
#include "report/witness.hpp"
#include "verdict/result.hpp"

namespace lockstep::recheck {
namespace {

using jepsen::CallList;
using jepsen::History;
using jepsen::Judgement;
using Json = nlohmann::ordered_json;
using jepsen::ModelName;
using linear::Answer;

constexpr std::size_t most_told = 40;

// The most telling first: the culprit, the last call before it, and the latest in flight.
CallList by_bearing(const Judgement& judgement) {
  CallList calls = {judgement.culprit};
  if (!judgement.before.empty()) calls.push_back(judgement.before.back());
  calls.insert(calls.end(), judgement.in_flight.rbegin(), judgement.in_flight.rend());
  if (!judgement.before.empty())
    calls.insert(calls.end(), judgement.before.rbegin() + 1, judgement.before.rend());
  return calls;
}

Story story_of(const History& history, const Judgement& judgement, CallList calls) {
  Story story{.unit = std::string(history.unit())};
  if (calls.size() > most_told) {
    story.omitted = static_cast<int>(calls.size() - most_told);
    calls.resize(most_told);
  }
  std::ranges::sort(calls);
  for (const std::uint32_t index : calls) {
    const jepsen::Call& call = history.calls[index];
    const std::string result = reply_text(history, call);
    std::string reply = "unknown";
    if (call.outcome == Outcome::ok)
      reply = fmt::format("{} at {}", result.empty() ? "ok" : result, history.show(call.completed));
    story.lines.push_back({.kind = StoryLine::Kind::command,
                           .time = Time(history.position(call.invoked)),
                           .process = Process{call.process},
                           .text = request_text(history, call),
                           .reply = reply + (index == judgement.culprit ? "  <- cannot be explained" : "")});
  }
  return story;
}

std::string picture_of(const History& history, const Judgement& judgement, const CallList& calls) {
  const jepsen::Call& culprit = history.calls[judgement.culprit];
  const std::int64_t at = history.position(culprit.completed);
  std::map<std::int32_t, Json> lanes;
  std::size_t drawn = 0;
  for (const std::uint32_t index : calls) {
    const jepsen::Call& call = history.calls[index];
    if (drawn + 1 == report::most_spans ||
        (lanes.size() == report::most_lanes && !lanes.contains(call.process)))
      continue;
    ++drawn;
    const std::string result = reply_text(history, call);
    const bool goes_on = call.outcome != Outcome::ok;
    Json& span = lanes[call.process].emplace_back(
        Json{{"kind", "call"},
             {"from", history.position(call.invoked)},
             {"to", goes_on ? at : history.position(call.completed)},
             {"label", request_text(history, call) + (result.empty() ? "" : " = " + result)},
             {"outcome", name_of(call.outcome)}});
    if (index == judgement.culprit) span["culprit"] = true;
    if (goes_on) span["goes_on"] = true;
  }
  if (!judgement.possible.empty()) {
    lanes[culprit.process].push_back({{"kind", "mark"},
                                      {"from", history.position(culprit.invoked)},
                                      {"to", at},
                                      {"label", "possible: " + joined(judgement.possible, ", ")}});
  }
  Json picture = {{"at", at}, {"damage", Json::array()}, {"overlaps", Json::array()}};
  for (auto& [process, spans] : lanes) {
    std::stable_sort(spans.begin(), spans.end(),
                     [](const Json& one, const Json& other) { return one["from"] < other["from"]; });
    picture["lanes"].push_back({{"process", process}, {"spans", spans}});
  }
  picture["omitted_spans"] = calls.size() - drawn;
  return picture.dump();
}

// The calls around a violation, as a story and as swim lanes. Places in the file stand in for instants.
Witness jepsen_witness(const History& history, const Judgement& judgement) {
  const CallList calls = by_bearing(judgement);
  return {.summary = judgement.summary,
          .story = story_of(history, judgement, calls),
          .picture_json = picture_of(history, judgement, calls)};
}

jepsen::Start start_of(const JepsenModel& model, History& history) {
  if (!model.initial_value) return {.total = model.total_amount};
  if (const auto value = jepsen::read_value(*model.initial_value, history)) return {.value = value};
  const bool json = history.format == jepsen::Format::json;
  throw InputError(fmt::format(
      R"(--initial-value {}: write one value in {}, as the history does, such as 0, {} or '"text"')",
      *model.initial_value, json ? "JSON" : "EDN", json ? "null" : "nil"));
}

Judgement read_and_judge(TextSource& source, History& history, const JepsenModel& model, jepsen::Start& start,
                         linear::Budget& budget, Duration time_limit) {
  try {
    budget.restart_clock(never);
    jepsen::read(source, history);
    start = start_of(model, history);
    budget.restart_clock(time_limit);
    return jepsen::judge(history, model.name, budget, start);
  } catch (const linear::OutOfBudget& limit) {
    return {Answer::unknown,
            fmt::format("{} before the search, with {} read, up to {}", limit.what(),
                        counted(std::ssize(history.calls), "call"), history.show(history.last()))};
  }
}

bool only_writes(const History& history, const jepsen::Start& start) {
  return std::ranges::none_of(history.calls, [&](const jepsen::Call& call) {
    const std::string_view f = history.values.name(call.f);
    if (call.outcome != Outcome::ok) return false;
    return f == "txn" ? txn_observes(history, call, start.value)
                      : f != "write" && f != "put" && f != "append";
  });
}

// Why a history without a violation proves nothing.
std::vector<std::string> doubts_of(const History& history, const jepsen::Start& start,
                                   const Judgement& judgement, const Tally& tally) {
  std::vector<std::string> doubts;
  if (judgement.answer == Answer::unknown) {
    doubts.push_back(judgement.summary);
  } else if (tally.calls(Outcome::ok) == 0) {
    doubts.emplace_back(history.calls.empty() ? "the history has no calls" : "no call succeeded");
  } else if (judgement.answer != Answer::violated && only_writes(history, start)) {
    doubts.emplace_back("only writes succeeded, and those fit any order");
  }
  if (!history.cut_off.empty())
    doubts.push_back(
        fmt::format("the history is cut off in {}, and was checked up to there", history.cut_off));
  return doubts;
}

}  // namespace

RunReport check_jepsen_history(TextSource& source, const JepsenModel& model, linear::Limits limits) {
  const auto began = std::chrono::steady_clock::now();
  linear::Budget budget(limits);
  History history(source.name(), budget);
  jepsen::Start start;
  const Judgement judgement = read_and_judge(source, history, model, start, budget, limits.time);

  RunReport report{.scenario = source.name(),
                   .recipe = std::string(name_of(model.name)),
                   .mode = "jepsen",
                   .server = "unknown",
                   .trials = 1,
                   .elapsed = std::chrono::steady_clock::now() - began};
  for (const jepsen::Call& call : history.calls) ++report.tally.by_outcome.at(number(call.outcome));
  CheckReport& check = report.checks.emplace_back(
      CheckReport{.name = model.name == ModelName::bank ? "bank" : "linearizable", .required = true});
  const std::vector<std::string> doubts = doubts_of(history, start, judgement, report.tally);
  if (judgement.answer == Answer::violated) {
    report.verdict = Verdict::fail;
    report.notes = doubts;
    check.result = Result::violated;
    check.violations = 1;
    check.witness = jepsen_witness(history, judgement);
  } else if (!doubts.empty()) {
    report.verdict = Verdict::inconclusive;
    report.reasons = doubts;
    check.result = Result::unknown;
    check.reason = doubts.front();
  }
  if (history.skipped() > 0)
    report.notes.push_back(
        fmt::format("entries left out, as their process is no integer: {}", history.skipped()));
  return report;
}

}  // namespace lockstep::recheck
