#include "report/json_document.hpp"

namespace lockstep::report {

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

void read_shard(const Json& json, Report& report) {
  const Json& shard = json.at("shard");
  Json summed = json;
  summed["shard"].erase("checksum");
  if (shard.at("checksum") != checksum_of(summed)) throw std::invalid_argument("its checksum does not match");

  report.shard = {shard.at("index"), shard.at("count")};
  for (const RunReport& run : report.runs) {
    const Json& part = shard.at("runs").at(report.shard_runs.size());
    const Terms terms = read_terms(part.at("terms"));
    report.shard_runs.push_back(
        {read_hex(part.at("identity")), terms, read_evidence(part.at("evidence"), run, *terms.workload)});
  }
}

}  // namespace lockstep::report
