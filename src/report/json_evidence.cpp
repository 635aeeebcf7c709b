#include "report/json_values.hpp"
#include "workloads/table.hpp"

namespace lockstep::report {

Json terms_json(const Terms& terms) {
  Json json = {{"workload", terms.workload->name()},
               {"required", terms.policy.required},
               {"named", terms.policy.named},
               {"thresholds", Json::array()}};
  if (const auto& file = terms.workload->file)
    json["workload_file"] = {{"file", json_text(file->stored_name())}, {"text", file->text}};
  json["operations"] = terms.operations;
  if (terms.expected) json["expected"] = *terms.expected;
  for (const auto& [figure, bound, op, percentile] : terms.thresholds) {
    json["thresholds"].push_back(
        {{"figure", name_of(figure)}, {"bound", bound}, {"f", op}, {"percentile", name_of(percentile)}});
  }
  return json;
}

Terms read_terms(const Json& json) {
  Terms terms{.workload = find_workload(json.at("workload").get<std::string>()),
              .policy = {.required = json.at("required"), .named = json.at("named")}};
  if (const auto file = json.find("workload_file"); file != json.end())
    terms.workload = &load_workload({file->at("file"), file->at("text")});
  if (terms.workload == nullptr)
    throw std::invalid_argument("it has the unknown workload " + json["workload"].dump());
  if (json.contains("expected")) terms.expected = json["expected"].get<std::vector<std::string>>();
  json.value("operations", Json::array()).get_to(terms.operations);
  for (const Json& threshold : json.at("thresholds")) {
    terms.thresholds.push_back({read_name<Threshold::Figure>(threshold.at("figure")), threshold.at("bound"),
                                threshold.at("f"), read_name<Percentile>(threshold.at("percentile"))});
  }
  return terms;
}

Json evidence_json(const Evidence& evidence) {
  Json json = {{"successes", evidence.tally.successes},
               {"succeeded", evidence.tally.succeeded},
               {"demand_exceeded", evidence.demand_exceeded},
               {"gaps", json_texts(evidence.gaps)}};
  json["strikes"] = Json::array();
  json["checks"] = Json::object();
  json["latency"] = Json::object();
  for (const auto& [fault, count, complaint] : evidence.injections)
    json["strikes"].push_back({{"fault", fault}, {"count", count}, {"complaint", complaint}});
  for (const Findings& findings : evidence.findings) {
    const auto& [result, reason, unjudged] = findings.conclusion;
    json["checks"][std::string(findings.kind->name)] = {{"result", name_of(result)},
                                                        {"reason", json_text(reason)},
                                                        {"unjudged", unjudged},
                                                        {"example_trial", findings.example_trial}};
  }
  for (const auto& [op, latency] : evidence.tally.latency) {
    json["latency"][op] = {{"max", latency.max().count()}, {"bins", latency.bins()}};
  }
  return json;
}

Evidence read_evidence(const Json& json, const RunReport& run, const Workload& workload) {
  Evidence evidence{.trials = run.trials,
                    .digest = run.digest,
                    .tally = run.tally,
                    .demand_exceeded = json.at("demand_exceeded"),
                    .gaps = json.at("gaps")};
  evidence.tally.successes = read_count(json.at("successes"));
  for (const Json& op : json.value("succeeded", Json::array()))
    evidence.tally.succeeded.insert(op.get<std::string>());
  for (const Json& injections : json.at("strikes"))
    evidence.injections.push_back(
        {injections.at("fault"), read_count(injections.at("count")), injections.at("complaint")});
  for (const CheckReport& check : run.checks) {
    const Json& concluded = json.at("checks").at(check.name);
    Findings& findings = evidence.findings.emplace_back();
    findings = {.kind = workload.checks.find(check.name),
                .conclusion = {read_name<Result>(concluded.at("result")), concluded.at("reason"),
                               concluded.at("unjudged")},
                .violations = check.violations,
                .tolerated = check.tolerated,
                .tolerated_by = check.tolerated_by,
                .example_trial = concluded.at("example_trial")};
    if (findings.kind == nullptr)
      throw std::invalid_argument("it has the unknown check \"" + check.name + '"');
    if (check.witness) findings.example = Violation{check.witness->summary};
  }
  std::ranges::sort(evidence.findings, {}, &Findings::kind);
  for (const auto& [op, histogram] : json.at("latency").items()) {
    Latency::Bins bins;
    for (const Json& bin : histogram.at("bins"))
      bins.emplace_back(bin.at(0).get<int>(), read_count(bin.at(1)));
    evidence.tally.latency[op] = Latency(bins, Duration(read_count(histogram.at("max"))));
  }
  return evidence;
}

}  // namespace lockstep::report
