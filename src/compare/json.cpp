#include "compare/comparison.hpp"
#include "report/json_values.hpp"

namespace lockstep::compare {
namespace {

using report::Json;
using report::json_text;
using report::read_name;

Json to_json(const Measurements& measured) {
  Json json = Json::object();
  for (const auto& [measure, samples] : measured.figures) {
    json[std::string(name_of(measure))] = {{"median", samples.median()},
                                           {"min", samples.least()},
                                           {"max", samples.most()},
                                           {"samples", samples.values}};
  }
  return json;
}

Json to_json(const Survival& survival) {
  Json json = {{"outcome", name_of(survival.outcome)},
               {"mode", survival.live ? "live" : "sim"},
               {"broken", survival.broken},
               {"excused", survival.tolerated}};
  if (survival.run) {
    const Effort& effort = survival.effort;
    json["run"] = *survival.run;
    json["evidence"] = {{"trials", effort.trials},
                        {"ok", effort.ok},
                        {"refused", effort.refused},
                        {"unknown", effort.unknown},
                        {"faults", effort.faults}};
  }
  if (!survival.unjudged.empty()) json["unjudged"] = survival.unjudged;
  if (!survival.reason.empty()) json["reason"] = json_text(survival.reason);
  return json;
}

Json to_json(const Contender& contender, const std::vector<std::string>& columns) {
  Json json = {{"recipe", json_text(contender.recipe)}, {"safety", name_of(contender.safety)}};
  if (contender.place) json["place"] = *contender.place;
  json["best"] = Json::array();
  for (const Measure measure : contender.best) json["best"].push_back(name_of(measure));
  for (std::size_t column = 0; column < columns.size(); ++column)
    json["survival"][columns[column]] = to_json(contender.survival.at(column));
  json["figures"] = to_json(contender.measured);
  json["fell_behind"] = contender.fell_behind;
  json["missed_rounds"] = contender.measured.missed_rounds;
  for (const Measurements& point : contender.curve) {
    json["curve"].push_back(to_json(point));
    json["curve_missed_rounds"].push_back(point.missed_rounds);
  }
  return json;
}

Measurements read_measurements(const Json& json) {
  Measurements measured;
  for (const auto& [name, figure] : json.items()) {
    const Samples samples{figure.at("samples").get<std::vector<double>>()};
    if (samples.values.empty()) throw std::invalid_argument("it has a figure without samples");
    measured.figures[read_name<Measure>(name)] = samples;
  }
  return measured;
}

Effort read_effort(const Json& json) {
  const auto count = [&](const char* name) { return report::read_count(json.at(name)); };
  return {count("trials"), count("ok"), count("refused"), count("unknown"), count("faults")};
}

Survival read_survival(const Json& json, const std::vector<RunReport>& runs) {
  Survival survival{.outcome = read_name<Survival::Outcome>(json.at("outcome")),
                    .reason = json.value("reason", ""),
                    .live = json.at("mode") == "live",
                    .broken = json.at("broken"),
                    .tolerated = json.at("excused"),
                    .unjudged = json.value("unjudged", std::vector<std::string>())};
  if (json.contains("run")) survival.run = report::read_count(json["run"]);
  if (survival.run >= runs.size()) throw std::invalid_argument("its comparison names a run that it lacks");
  if (json.contains("evidence")) {
    survival.effort = read_effort(json["evidence"]);
  } else if (survival.run) {
    survival.effort.add(runs[*survival.run]);
  }
  return survival;
}

Contender read_contender(const Json& json, const Comparison& comparison, const std::vector<RunReport>& runs) {
  Contender contender{.recipe = json.at("recipe"),
                      .measured = read_measurements(json.at("figures")),
                      .safety = read_name<Safety>(json.at("safety")),
                      .fell_behind = json.value("fell_behind", false)};
  if (json.contains("missed_rounds"))
    contender.measured.missed_rounds = report::read_count(json["missed_rounds"]);
  if (json.contains("place")) contender.place = json["place"].get<int>();
  for (const Json& name : json.at("best")) contender.best.push_back(read_name<Measure>(name));
  for (const std::string& column : comparison.columns)
    contender.survival.push_back(read_survival(json.at("survival").at(column), runs));
  for (std::size_t point = 0; point < comparison.points.size(); ++point) {
    contender.curve.push_back(read_measurements(json.at("curve").at(point)));
    if (json.contains("curve_missed_rounds"))
      contender.curve.back().missed_rounds = report::read_count(json["curve_missed_rounds"].at(point));
  }
  return contender;
}

Comparison read_comparison(const Json& json, Verdict verdict, const std::vector<RunReport>& runs) {
  Comparison comparison{.scenario = json.at("scenario"),
                        .server = json.at("server"),
                        .load = json.at("load"),
                        .unit = json.at("unit"),
                        .repeats = json.at("repeats"),
                        .interrupted = json.at("interrupted"),
                        .columns = json.at("columns"),
                        .required = json.at("required"),
                        .notes = json.at("notes"),
                        .verdict = verdict,
                        .recommended = json.value("recommended", std::vector<std::string>()),
                        .conclusion = json.at("conclusion")};
  // An earlier release wrote no headline, but its conclusion opens with the winner.
  comparison.headline = json.contains("headline") ? json["headline"] : json["conclusion"].at(0);
  if (!json.contains("headline")) comparison.conclusion.erase(comparison.conclusion.begin());
  if (comparison.verdict == Verdict::skipped) throw std::invalid_argument("its verdict is \"skipped\"");
  if (json.contains("vary")) {
    comparison.varied = json["vary"].at("key");
    comparison.points = json["vary"].at("values").get<std::vector<std::int64_t>>();
  }
  for (const Json& recipe : json.at("recipes"))
    comparison.contenders.push_back(read_contender(recipe, comparison, runs));
  return comparison;
}

}  // namespace

report::Ranking ranking_of(const Comparison& comparison) {
  Json json = {{"scenario", json_text(comparison.scenario)},
               {"server", json_text(comparison.server)},
               {"load", json_text(comparison.load)},
               {"unit", comparison.unit},
               {"repeats", comparison.repeats},
               {"interrupted", comparison.interrupted},
               {"headline", json_text(comparison.headline)},
               {"recommended", report::json_texts(comparison.recommended)},
               {"conclusion", report::json_texts(comparison.conclusion)},
               {"notes", report::json_texts(comparison.notes)},
               {"required", comparison.required},
               {"columns", comparison.columns}};
  if (!comparison.points.empty()) json["vary"] = {{"key", comparison.varied}, {"values", comparison.points}};
  for (const Contender& contender : comparison.contenders)
    json["recipes"].push_back(to_json(contender, comparison.columns));
  return {comparison.verdict, json.dump()};
}

std::optional<Comparison> comparison_of(const report::Report& report) {
  if (!report.ranking) return std::nullopt;
  try {
    return read_comparison(Json::parse(report.ranking->json), report.ranking->verdict, report.runs);
  } catch (const std::exception& error) {
    throw report::damaged_report(report.ranking->file, error);
  }
}

}  // namespace lockstep::compare
