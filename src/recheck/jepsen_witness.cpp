#include "recheck/jepsen_witness.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/picture.hpp"

namespace lockstep::recheck {
namespace {

using jepsen::CallList;
using jepsen::History;
using jepsen::Judgement;
using Json = nlohmann::ordered_json;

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

}  // namespace

Witness jepsen_witness(const History& history, const Judgement& judgement) {
  const CallList calls = by_bearing(judgement);
  return {.summary = judgement.summary,
          .story = story_of(history, judgement, calls),
          .picture_json = picture_of(history, judgement, calls)};
}

}  // namespace lockstep::recheck
