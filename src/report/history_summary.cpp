#include "report/history_summary.hpp"

#include "base/names.hpp"
#include "report/json_values.hpp"

namespace lockstep::report {

void RunSummary::absorb(const RunSummary& other) {
  left_out.absorb(other.left_out);
  for (std::size_t fault = 0; fault < other.left_out.injections.size(); ++fault) {
    if (other.left_out.injections[fault].complaint.empty()) left_out.injections[fault].complaint.clear();
  }
  for (const std::string& note : other.notes) add_once(notes, note);
  for (const int shard : other.shards) add_once(shards, shard);
  interrupted = interrupted || other.interrupted;
}

std::string run_facts_json(const RunFacts& facts) {
  return Json{{"server", json_text(facts.server)}, {"terms", terms_json(facts.terms)}}.dump();
}

RunFacts read_run_facts(const std::string& json) {
  const Json facts = Json::parse(json);
  return {facts.at("server"), read_terms(facts.at("terms"))};
}

std::string run_summary_json(const RunSummary& summary) {
  const Evidence& evidence = summary.left_out;
  Json left_out = {{"trials", evidence.trials}, {"digest", hex_digits(evidence.digest)}};
  write_counts(evidence.tally, left_out);
  left_out["violations"] = Json::object();
  for (const Findings& findings : evidence.findings) {
    const std::string name(findings.kind->name);
    left_out["violations"][name] = {findings.violations, findings.tolerated};
    if (findings.tolerated > 0) left_out["tolerated_by"][name] = findings.tolerated_by;
  }
  left_out["evidence"] = evidence_json(evidence);
  return Json{{"notes", json_texts(summary.notes)},
              {"not_tested", json_texts(summary.not_tested)},
              {"shards", summary.shards},
              {"shard_count", summary.shard_count},
              {"interrupted", summary.interrupted},
              {"left_out", left_out},
              {"load_detail", name_of(summary.load_detail)},
              {"sources", summary.sources}}
      .dump();
}

RunSummary read_run_summary(const std::string& json, const Workload& workload) {
  const Json summary = Json::parse(json);
  const Json& left_out = summary.at("left_out");
  RunReport counts{.trials = read_count(left_out.at("trials")),
                   .digest = read_hex(left_out.at("digest")),
                   .tally = read_counts(left_out)};
  const Json causes = left_out.value("tolerated_by", Json::object());
  for (const auto& [name, found] : left_out.at("violations").items()) {
    counts.checks.push_back({.name = name,
                             .violations = read_count(found.at(0)),
                             .tolerated = read_count(found.at(1)),
                             .tolerated_by = causes.value(name, Json::object())});
  }
  return {read_evidence(left_out.at("evidence"), counts, workload),
          summary.at("notes"),
          summary.at("interrupted"),
          summary.at("shard_count"),
          summary.at("shards"),
          summary.value("not_tested", Json::array()),
          read_name<LoadDetail>(summary.value("load_detail", Json("full"))),
          summary.value("sources", Json::object())};
}

}  // namespace lockstep::report
