#include "report/json.hpp"

#include <fmt/format.h>

#include "report/json_values.hpp"

namespace lockstep::report {
namespace {

Json to_json(const StoryLine& line) {
  Json json = {{"time", line.time.count()},
               {"process", number(line.process)},
               {"kind", name_of(line.kind)},
               {"text", json_text(line.text)}};
  if (line.kind == StoryLine::Kind::command) {
    json["f"] = line.op;
    json["reply"] = json_text(line.reply);
  }
  if (line.repeats > 1) json["repeats"] = line.repeats;
  if (line.omitted > 0) json["omitted"] = line.omitted;
  return json;
}

Json to_json(const Witness& witness) {
  Json json = {{"summary", json_text(witness.summary)}, {"trial", witness.trial}};
  if (!witness.replay.empty()) json["replay"] = witness.replay;
  if (witness.causes) json["causes"] = *witness.causes;
  if (!witness.tolerated_by.empty()) json["tolerated_by"] = witness.tolerated_by;
  if (!witness.fix.empty()) json["fix"] = json_text(witness.fix);
  json["commands"] = witness.story.count(StoryLine::Kind::command);
  json["faults"] = witness.story.count(StoryLine::Kind::fault);
  json["story"] = Json::array();
  for (const StoryLine& line : witness.story.lines) json["story"].push_back(to_json(line));
  json["omitted_lines"] = witness.story.omitted;
  if (!witness.story.unit.empty()) json["unit"] = witness.story.unit;
  if (!witness.picture_json.empty()) json["picture"] = Json::parse(witness.picture_json);
  return json;
}

Json to_json(const CheckReport& check) {
  Json json = {{"result", name_of(check.result)},
               {"required", check.required},
               {"expected", check.expected},
               {"violations", check.violations},
               {"tolerated", check.tolerated}};
  json["fails"] = check.fails();
  if (!check.tolerated_by.empty()) json["tolerated_by"] = check.tolerated_by;
  if (!check.allowed_by.empty()) json["allowed_by"] = json_text(check.allowed_by);
  if (check.change) json["change"] = name_of(*check.change);
  if (!check.reason.empty()) json["reason"] = json_text(check.reason);
  if (!check.rule.empty()) json["rule"] = json_text(check.rule);
  if (check.witness) json["witness"] = to_json(*check.witness);
  for (const Witness& other : check.other_witnesses) json["other_witnesses"].push_back(to_json(other));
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

void write_figures(const RunReport& run, Json& json) {
  write_counts(run.tally, json);
  const double seconds = std::chrono::duration<double, std::milli>(run.elapsed).count() / 1000;
  json["seconds"] = seconds;
  json["commands_per_s"] = seconds > 0 ? static_cast<double>(run.tally.commands) / seconds : 0.0;
  write_load(run.load, json);
  if (run.mode == "live") json["load_detail"] = name_of(run.load_detail);
  json["latency_ms"] = Json::object();
  for (const auto& [op, percentiles] : run.latency) json["latency_ms"][op] = percentiles_json(percentiles);
}

Json to_json(const RunReport& run) {
  Json json = {{"scenario", json_text(run.scenario)},
               {"recipe", json_text(run.recipe)},
               {"mode", run.mode},
               {"server", json_text(run.server)},
               {"verdict", name_of(run.verdict)},
               {"reasons", json_texts(run.reasons)},
               {"notes", json_texts(run.notes)},
               {"not_tested", json_texts(run.not_tested)},
               {"seed", run.seed},
               {"trials", run.trials},
               {"digest", hex_digits(run.digest)}};
  if (run.interrupted) json["interrupted"] = true;
  if (!run.history.empty()) json["history"] = run.history;
  if (run.reruns > 0) json["determinism"] = {{"reruns", run.reruns}, {"repeats", run.difference.empty()}};
  if (!run.difference.empty()) json["determinism"]["difference"] = json_text(run.difference);
  if (run.coverage) json["exhaustive"] = to_json(*run.coverage);
  write_figures(run, json);
  json["faults"] = run.faults;
  json["checks"] = Json::object();
  for (const CheckReport& check : run.checks) json["checks"][check.name] = to_json(check);
  json["gates"] = Json::object();
  for (const GateReport& gate : run.gates)
    json["gates"][gate.name] = {{"result", name_of(gate.result)}, {"summary", gate.summary}};
  if (!run.timeline_json.empty()) json["timeline"] = Json::parse(run.timeline_json);
  return json;
}

// Adds "shard" to a report that is otherwise whole, with a checksum over all of it.
void write_shard(const Report& report, Json& json) {
  const Shard shard = report.shard.value();
  Json runs = Json::array();
  for (const auto& [identity, terms, evidence] : report.shard_runs) {
    runs.push_back({{"identity", hex_digits(identity)},
                    {"terms", terms_json(terms)},
                    {"evidence", evidence_json(evidence)}});
  }
  json["shard"] = {{"index", shard.index}, {"count", shard.count}, {"runs", runs}};
  const std::string checksum = checksum_of(json);
  json["shard"]["checksum"] = checksum;
}

}  // namespace

Json json_texts(const std::vector<std::string>& lines) {
  Json list = Json::array();
  for (const std::string& line : lines) list.push_back(json_text(line));
  return list;
}

std::string hex_digits(std::uint64_t bits) { return fmt::format("{:016x}", bits); }

void write_counts(const Tally& tally, Json& run) {
  for (const Outcome outcome : {Outcome::ok, Outcome::fail, Outcome::info})
    run["calls"][std::string(name_of(outcome))] = tally.calls(outcome);
  run["fail_reasons"] = Json::object();
  for (const auto& [reason, count] : tally.reasons) run["fail_reasons"][json_text(reason)] = count;
  run["info_causes"] = Json::object();
  for (const auto& [cause, count] : tally.unknown) run["info_causes"][std::string(name_of(cause))] = count;
  run["errors"] = Json::object();
  for (const auto& [error, count] : tally.errors) run["errors"][json_text(error)] = count;
  if (!tally.counts.empty()) run["counts"] = tally.counts;
  run["failed_tasks"] = tally.failed_tasks;
  run["stalls"] = tally.stalls;
  run["commands"] = tally.commands;
}

std::string report_json(const Report& report) {
  Json json = {{"format", report_format}, {"verdict", name_of(report.verdict())}, {"runs", Json::array()}};
  if (std::ranges::any_of(report.runs, &RunReport::interrupted)) json["interrupted"] = true;
  for (const RunReport& run : report.runs) json["runs"].push_back(to_json(run));
  if (report.ranking) json["comparison"] = Json::parse(report.ranking->json);
  if (report.shard) write_shard(report, json);
  return json.dump(1) + "\n";
}

}  // namespace lockstep::report
