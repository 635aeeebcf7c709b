#include "check/table.hpp"
#include "report/json_values.hpp"

namespace lockstep {
namespace {

Json operations_json(const auto& operations) {
  Json names = Json::array();
  for (const Op op : operations) names.push_back(name_of(op));
  return names;
}

}  // namespace

Json terms_json(const Terms& terms) {
  Json json = {{"workload", name_of(terms.workload)},
               {"required", terms.policy.required},
               {"named", terms.policy.named},
               {"thresholds", Json::array()}};
  json["operations"] = operations_json(terms.operations);
  if (terms.expected) json["expected"] = *terms.expected;
  for (const auto& [figure, bound, op, percentile] : terms.thresholds) {
    json["thresholds"].push_back({{"figure", name_of(figure)},
                                  {"bound", bound},
                                  {"f", name_of(op)},
                                  {"percentile", name_of(percentile)}});
  }
  return json;
}

Terms read_terms(const Json& json) {
  Terms terms{.workload = read_name<Workload>(json.at("workload")),
              .policy = {.required = json.at("required"), .named = json.at("named")}};
  if (json.contains("expected")) terms.expected = json["expected"].get<std::vector<std::string>>();
  for (const Json& op : json.value("operations", Json::array()))
    terms.operations.push_back(read_name<Op>(op));
  for (const Json& threshold : json.at("thresholds")) {
    terms.thresholds.push_back({read_name<Threshold::Figure>(threshold.at("figure")), threshold.at("bound"),
                                read_name<Op>(threshold.at("f")),
                                read_name<Percentile>(threshold.at("percentile"))});
  }
  return terms;
}

Json evidence_json(const Evidence& evidence) {
  Json json = {{"successes", evidence.tally.successes},
               {"succeeded", operations_json(evidence.tally.succeeded)},
               {"demand_exceeded", evidence.demand_exceeded},
               {"gaps", json_texts(evidence.gaps)}};
  json["strikes"] = Json::array();
  json["checks"] = Json::object();
  json["latency"] = Json::object();
  for (const auto& [fault, count, complaint] : evidence.strikes)
    json["strikes"].push_back({{"fault", fault}, {"count", count}, {"complaint", complaint}});
  for (const Findings& findings : evidence.findings) {
    const auto& [result, reason, unjudged] = findings.conclusion;
    json["checks"][std::string(findings.kind->name)] = {{"result", name_of(result)},
                                                        {"reason", json_text(reason)},
                                                        {"unjudged", unjudged},
                                                        {"example_trial", findings.example_trial}};
  }
  for (const auto& [op, latency] : evidence.tally.latency) {
    json["latency"][std::string(name_of(op))] = {{"max", latency.max().count()}, {"bins", latency.bins()}};
  }
  return json;
}

Evidence read_evidence(const Json& json, const RunReport& run) {
  Evidence evidence{.trials = run.trials,
                    .digest = run.digest,
                    .tally = run.tally,
                    .demand_exceeded = json.at("demand_exceeded"),
                    .gaps = json.at("gaps")};
  evidence.tally.successes = read_count(json.at("successes"));
  for (const Json& op : json.value("succeeded", Json::array()))
    evidence.tally.succeeded.insert(read_name<Op>(op));
  for (const Json& strikes : json.at("strikes"))
    evidence.strikes.push_back(
        {strikes.at("fault"), read_count(strikes.at("count")), strikes.at("complaint")});
  for (const CheckReport& check : run.checks) {
    const Json& concluded = json.at("checks").at(check.name);
    Findings& findings = evidence.findings.emplace_back();
    findings = {.kind = find_check(check.name),
                .conclusion = {read_name<Result>(concluded.at("result")), concluded.at("reason"),
                               concluded.at("unjudged")},
                .violations = check.violations,
                .tolerated = check.tolerated,
                .example_trial = concluded.at("example_trial")};
    if (findings.kind == nullptr)
      throw std::invalid_argument("it has the unknown check \"" + check.name + '"');
    if (check.witness) findings.example = Violation{check.witness->summary};
  }
  for (const auto& [op, histogram] : json.at("latency").items()) {
    Latency::Bins bins;
    for (const Json& bin : histogram.at("bins"))
      bins.emplace_back(bin.at(0).get<int>(), read_count(bin.at(1)));
    evidence.tally.latency[read_name<Op>(op)] = Latency(bins, Duration(read_count(histogram.at("max"))));
  }
  return evidence;
}

}  // namespace lockstep
