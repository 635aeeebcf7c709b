#include "report/json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace lockstep {
namespace {

using Json = nlohmann::ordered_json;

// JSON cannot hold bytes that are not UTF-8, and a reader may print what it finds.
std::string text(std::string_view bytes) { return printable(bytes, true); }

Json texts(const std::vector<std::string>& lines) {
  Json list = Json::array();
  for (const std::string& line : lines) list.push_back(text(line));
  return list;
}

double milliseconds(Duration duration) { return std::chrono::duration<double, std::milli>(duration).count(); }

Json to_json(const StoryLine& line) {
  Json json = {{"time", line.time.count()},
               {"process", number(line.process)},
               {"kind", name_of(line.kind)},
               {"text", text(line.text)}};
  if (line.kind == StoryLine::Kind::command) {
    json["f"] = line.op;
    json["reply"] = text(line.reply);
  }
  if (line.repeats > 1) json["repeats"] = line.repeats;
  return json;
}

Json to_json(const Witness& witness) {
  Json json = {{"summary", text(witness.summary)}, {"trial", witness.trial}};
  if (!witness.replay.empty()) json["replay"] = witness.replay;
  json["commands"] = witness.story.count(StoryLine::Kind::command);
  json["faults"] = witness.story.count(StoryLine::Kind::fault);
  json["story"] = Json::array();
  for (const StoryLine& line : witness.story.lines) json["story"].push_back(to_json(line));
  json["omitted_lines"] = witness.story.omitted;
  return json;
}

Json to_json(const CheckReport& check) {
  Json json = {{"result", name_of(check.result)},
               {"required", check.required},
               {"expected", check.expected},
               {"violations", check.violations},
               {"tolerated", check.tolerated}};
  if (!check.reason.empty()) json["reason"] = text(check.reason);
  if (check.witness) json["witness"] = to_json(*check.witness);
  return json;
}

Json to_json(const Coverage& coverage) {
  return {{"decisions", coverage.asked},
          {"complete", coverage.covered == coverage.asked},
          {"covered_decisions", coverage.covered},
          {"clients", coverage.clients},
          {"calls", coverage.calls},
          {"varied", coverage.varied},
          {"not_varied", coverage.not_varied}};
}

void add_tally(Json& json, const Tally& tally, Duration elapsed) {
  for (const Outcome outcome : {Outcome::ok, Outcome::fail, Outcome::info}) {
    json["calls"][std::string(name_of(outcome))] = tally.calls(outcome);
  }
  json["fail_reasons"] = json["info_causes"] = json["latency_ms"] = Json::object();
  for (const auto& [reason, count] : tally.reasons) json["fail_reasons"][text(reason)] = count;
  for (const auto& [cause, count] : tally.unknown) json["info_causes"][std::string(name_of(cause))] = count;
  for (const auto& [op, latency] : tally.latency) {
    json["latency_ms"][std::string(name_of(op))] = {{"p50", milliseconds(latency.percentile(0.5))},
                                                    {"p99", milliseconds(latency.percentile(0.99))},
                                                    {"max", milliseconds(latency.max())}};
  }
  const double seconds = milliseconds(elapsed) / 1000;
  json["seconds"] = seconds;
  json["commands"] = tally.commands;
  json["commands_per_s"] = seconds > 0 ? static_cast<double>(tally.commands) / seconds : 0.0;
  json["failed_tasks"] = tally.failed_tasks;
  json["stalls"] = tally.stalls;
}

Json to_json(const RunReport& run) {
  Json json = {{"scenario", text(run.scenario)},
               {"recipe", text(run.recipe)},
               {"mode", run.mode},
               {"server", text(run.server)},
               {"verdict", name_of(run.verdict)},
               {"reasons", texts(run.reasons)},
               {"notes", texts(run.notes)},
               {"seed", run.seed},
               {"trials", run.trials},
               {"digest", fmt::format("{:016x}", run.digest)}};
  if (!run.history.empty()) json["history"] = run.history;
  if (run.reruns > 0) json["determinism"] = {{"reruns", run.reruns}, {"repeats", run.difference.empty()}};
  if (!run.difference.empty()) json["determinism"]["difference"] = text(run.difference);
  if (run.coverage) json["exhaustive"] = to_json(*run.coverage);
  add_tally(json, run.tally, run.elapsed);
  json["faults"] = run.faults;
  json["checks"] = Json::object();
  for (const CheckReport& check : run.checks) json["checks"][check.name] = to_json(check);
  return json;
}

}  // namespace

std::string report_json(const std::vector<RunReport>& runs) {
  Json json = {
      {"format", report_format}, {"verdict", name_of(overall_verdict(runs))}, {"runs", Json::array()}};
  for (const RunReport& run : runs) json["runs"].push_back(to_json(run));
  return json.dump(2) + "\n";
}

}  // namespace lockstep
