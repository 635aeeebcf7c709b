// A Report and its stored form, report.json, from which the terminal, HTML, JUnit and Markdown forms can all
// be drawn again. They show what checks found without knowing any check by name. Old files stay readable.
#pragma once

#include <filesystem>

#include "base/text.hpp"
#include "verdict/evidence.hpp"
#include "verdict/result.hpp"

namespace lockstep::report {

inline constexpr int report_format = 1;

// Trial t belongs to shard t % count + 1.
struct Shard {
  int index = 1;
  int count = 1;
};

// What `merge` needs of one run of a shard.
struct ShardRun {
  std::uint64_t identity = 0;  // of all that decides its trials and its verdict
  Terms terms;
  Evidence evidence;
};

// What `compare` adds to a report, and alone can read.
struct Ranking {
  Verdict verdict{};
  std::string json;
  std::string file;  // from which it was read
};

struct Report {
  std::vector<RunReport> runs;
  std::optional<Shard> shard;
  std::vector<ShardRun> shard_runs;  // of a shard, one for each run
  std::optional<Ranking> ranking;

  [[nodiscard]] Verdict verdict() const { return ranking ? ranking->verdict : overall_verdict(runs); }
};

// The text of report.json.
std::string report_json(const Report& report);

// A report.json, or the folder that holds one.
std::filesystem::path report_file(const std::filesystem::path& file_or_folder);
std::string read_report_text(const std::filesystem::path& file_or_folder);
// Throws InputError, naming the file, if it is damaged or of a newer format.
Report read_report(const std::filesystem::path& file_or_folder);

InputError damaged_report(const std::string& file, const std::exception& error);

// As report.json holds it: JSON cannot hold bytes that are not UTF-8, and a reader may print what it finds.
inline std::string json_text(std::string_view bytes) { return printable(bytes, true); }

}  // namespace lockstep::report
