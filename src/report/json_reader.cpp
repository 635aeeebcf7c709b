#include <charconv>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/json_limits.hpp"
#include "base/typed.hpp"
#include "os/files.hpp"
#include "report/json_values.hpp"
#include "workloads/table.hpp"

namespace lockstep::report {
namespace {

constexpr std::size_t largest_report = std::size_t{256} << 20U;

// `merge` opens these files, so a report must not point outside its folder.
std::string read_path(const Json& json, const char* field) {
  const std::filesystem::path path = json.value(field, "");
  if (path.is_absolute() || contains(path, ".."))
    throw std::invalid_argument("it has a path outside its folder");
  return path;
}

Witness read_witness(const Json& json) {
  Witness witness{.summary = json.at("summary"),
                  .trial = json.at("trial"),
                  .replay = read_path(json, "replay"),
                  .tolerated_by = json.value("tolerated_by", ""),
                  .fix = json.value("fix", "")};
  if (json.contains("causes")) witness.causes = json["causes"].get<std::vector<std::string>>();
  for (const Json& line : json.at("story")) {
    witness.story.lines.push_back({read_name<StoryLine::Kind>(line.at("kind")),
                                   Time(read_count(line.at("time"))), Process{line.at("process").get<int>()},
                                   line.value("f", ""), line.at("text"), line.value("reply", ""),
                                   line.value("repeats", 1), line.value("omitted", 0)});
  }
  witness.story.omitted = json.at("omitted_lines");
  witness.story.unit = json.value("unit", "");
  if (json.contains("picture")) witness.picture_json = json["picture"].dump();
  return witness;
}

CheckReport read_check(const std::string& name, const Json& json) {
  CheckReport check{.name = name,
                    .result = read_name<Result>(json.at("result")),
                    .reason = json.value("reason", ""),
                    .rule = json.value("rule", ""),
                    .required = json.at("required"),
                    .expected = json.at("expected"),
                    .violations = read_count(json.at("violations")),
                    .tolerated = read_count(json.at("tolerated")),
                    .tolerated_by = json.value("tolerated_by", Json::object()),
                    .allowed_by = json.value("allowed_by", "")};
  if (check.violations > 0) check.witness = read_witness(json.at("witness"));
  for (const Json& other : json.value("other_witnesses", Json::array()))
    check.other_witnesses.push_back(read_witness(other));
  if (json.contains("change")) check.change = read_name<Change>(json["change"]);
  return check;
}

void read_figures(const Json& json, RunReport& run) {
  run.tally = read_counts(json);
  run.elapsed = read_time(json.at("seconds"), std::chrono::seconds(1));
  run.faults = json.at("faults");
  for (const auto& [op, figures] : json.at("latency_ms").items()) run.latency[op] = read_percentiles(figures);
  run.load = read_load(json);
  if (run.mode == "live") run.load_detail = read_name<LoadDetail>(json.value("load_detail", Json("full")));
  run.interrupted = run.tally.interrupted = json.value("interrupted", false);
  if (json.contains("timeline")) run.timeline_json = json["timeline"].dump();
}

RunReport read_run(const Json& json) {
  RunReport run{.scenario = json.at("scenario"),
                .recipe = json.at("recipe"),
                .mode = json.at("mode"),
                .server = json.at("server"),
                .seed = json.at("seed"),
                .verdict = read_name<Verdict>(json.at("verdict")),
                .reasons = json.at("reasons"),
                .notes = json.at("notes"),
                .not_tested = json.value("not_tested", Json::array()),
                .trials = read_count(json.at("trials")),
                .digest = read_hex(json.at("digest")),
                .history = read_path(json, "history")};
  if (json.contains("determinism")) {
    run.reruns = read_count(json["determinism"].at("reruns"));
    run.difference = json["determinism"].value("difference", "");
  }
  if (json.contains("exhaustive")) {
    const Json& covered = json["exhaustive"];
    run.coverage = {covered.at("decisions"), covered.at("covered_decisions"),
                    covered.at("clients"),   covered.at("calls"),
                    covered.at("varied"),    covered.at("not_varied")};
  }
  read_figures(json, run);
  for (const auto& [name, check] : json.at("checks").items()) run.checks.push_back(read_check(name, check));
  // Shards' checks are added up by position, and a formatter may have sorted them by name.
  std::ranges::stable_sort(run.checks, {}, [](const CheckReport& check) {
    return std::ranges::find(all_checks(), check.name, &CheckKind::name);
  });
  for (const auto& [name, gate] : json.at("gates").items())
    run.gates.push_back({name, read_name<Result>(gate.at("result")), gate.at("summary")});
  return run;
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

}  // namespace

Json parse_document(std::string_view text) {
  const auto invalid_at = [&](std::size_t byte) {
    const auto line = 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, byte), '\n'));
    return std::runtime_error(
        fmt::format("it is not valid JSON in line {}{}", line, hidden_cause(line_of(text, line))));
  };
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) throw invalid_at(zero);
  refuse_oversized_json(text, {.depth = 32, .values = 8'000'000});
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    if (error.byte > text.size()) throw std::runtime_error("it is cut short");
    throw invalid_at(error.byte - 1);
  } catch (const Json::out_of_range&) {
    throw std::runtime_error("it has a number that is too large");
  }
}

void refuse_other_format(const Json& format, int known, const std::string& file) {
  if (format == known) return;
  if (!format.is_number_integer()) throw InputError(file + ": it is damaged: its format is no whole number");
  throw InputError(
      fmt::format("{}: its format is {}, but this lockstep reads format {}; use a newer lockstep", file,
                  format.dump(), known));
}

std::string checksum_of(const Json& json) {
  return hex_digits(hash_text(nlohmann::json::parse(json.dump()).dump()));
}

std::uint64_t read_hex(const Json& digits) {
  const auto& text = digits.get_ref<const std::string&>();
  std::uint64_t bits = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), bits, 16);
  if (error != std::errc() || end != text.data() + text.size())
    throw std::invalid_argument("it has a digest that is no hash");
  return bits;
}

std::int64_t read_count(const Json& count) {
  if (!count.is_number_unsigned() || count > never.count())
    throw std::invalid_argument("it has " + count.dump() + " for a count");
  return count;
}

Tally read_counts(const Json& run) {
  Tally tally{.reasons = run.at("fail_reasons"),
              .errors = run.value("errors", Json::object()),
              .commands = read_count(run.at("commands")),
              .failed_tasks = read_count(run.at("failed_tasks")),
              .stalls = read_count(run.at("stalls"))};
  for (const auto& [outcome, count] : run.at("calls").items())
    tally.by_outcome.at(number(read_name<Outcome>(outcome))) = read_count(count);
  for (const auto& [cause, count] : run.at("info_causes").items())
    tally.unknown[read_name<Cause>(cause)] = read_count(count);
  const Json counts = run.value("counts", Json::object());
  for (const auto& [name, count] : counts.items()) tally.counts[name] = read_count(count);
  return tally;
}

std::filesystem::path report_file(const std::filesystem::path& file_or_folder) {
  std::error_code ignored;
  return std::filesystem::is_directory(file_or_folder, ignored) ? file_or_folder / "report.json"
                                                                : file_or_folder;
}

std::string read_report_text(const std::filesystem::path& file_or_folder) {
  return read_text_file(report_file(file_or_folder), largest_report);
}

Report read_report(const std::filesystem::path& file_or_folder) {
  const std::string file = report_file(file_or_folder);
  const std::string text = read_report_text(file);
  try {
    const Json json = parse_document(text);
    if (!json.is_object() || !json.contains("runs")) throw std::invalid_argument("it has no \"runs\"");
    refuse_other_format(json.at("format"), report_format, file);
    Report report;
    for (const Json& run : json["runs"]) report.runs.push_back(read_run(run));
    if (report.runs.empty()) throw std::invalid_argument("it has no runs");
    if (json.contains("comparison"))
      report.ranking = {read_name<Verdict>(json.at("verdict")), json["comparison"].dump(), file};
    if (json.contains("shard")) read_shard(json, report);
    return report;
  } catch (const InputError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw damaged_report(file, error);
  }
}

InputError damaged_report(const std::string& file, const std::exception& error) {
  const std::string_view cause = error.what();
  // The library opens its messages with a code in brackets.
  return InputError(fmt::format("{}: this is no report.json of lockstep, or a damaged one: {}", file,
                                cause.starts_with('[') ? cause.substr(cause.find("] ") + 2) : cause));
}

}  // namespace lockstep::report
