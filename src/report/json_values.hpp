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

// For whole documents, be they reports or replay files:

// Throws std::runtime_error, with the cause alone.
Json parse_document(std::string_view text);

// Throws InputError.
void refuse_other_format(const Json& format, int known, const std::string& file);

// Of the content, not the layout or the order of the fields: a formatter does no harm.
std::string checksum_of(const Json& json);

Json percentiles_json(const Percentiles& percentiles);
Percentiles read_percentiles(const Json& json);
// A number of units.
Duration read_time(const Json& json, Duration unit);

// "calls_per_s", "fairness" and "load" of a run.
void write_load(const Load& load, Json& run);
Load read_load(const Json& run);

}  // namespace lockstep::report
