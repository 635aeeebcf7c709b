#pragma once

#include <nlohmann/json.hpp>

#include "report/json.hpp"

// What the files that write and read report.json share. Readers throw std::exception.
namespace lockstep::report {

using Json = nlohmann::ordered_json;

Json json_texts(const std::vector<std::string>& lines);
std::string hex_digits(std::uint64_t bits);
std::uint64_t read_hex(const Json& digits);
std::int64_t read_count(const Json& count);

template <typename Enum>
Enum read_name(const std::string& name) {
  if (const auto value = named<Enum>(name)) return *value;
  throw std::invalid_argument("it has the unknown name \"" + name + '"');
}

// The counts that every report has.
void write_counts(const Tally& tally, Json& run);
Tally read_counts(const Json& run);

// Histories hold these too, so what was once written must stay readable. Of the evidence, they take only what
// the run's own fields do not tell.
Json terms_json(const Terms& terms);
Terms read_terms(const Json& json);
Json evidence_json(const Evidence& evidence);
Evidence read_evidence(const Json& json, const RunReport& run, const Workload& workload);

// Adds "shard" to a report that is otherwise whole, with a checksum over all of it.
void write_shard(const Report& report, Json& json);
void read_shard(const Json& json, Report& report);

}  // namespace lockstep::report
