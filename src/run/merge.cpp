#include "run/merge.hpp"

#include <cassert>
#include <fstream>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/names.hpp"
#include "os/files.hpp"
#include "search/replay_file.hpp"

namespace lockstep::run {
namespace fs = std::filesystem;
namespace {

// JSON Lines and zstd frames can both be laid end to end.
void concatenate(const std::vector<fs::path>& parts, const fs::path& whole) {
  write_file(whole, [&](std::ostream& out) {
    for (const fs::path& part : parts) {
      std::ifstream in(part, std::ios::binary);
      if (in.peek() != std::ifstream::traits_type::eof()) out << in.rdbuf();
    }
  });
}

// A shard's terms do not say where its scenario allows a violation, but its checks do. The baseline is the
// merge's own.
void add_source(const CheckReport& check, Policy& policy) {
  if (check.allowed_by.empty() || (check.decisive() && !check.expected)) return;
  // Another shard may only have tolerated what this one found as expected.
  if (check.decisive()) policy.sources.erase(check.name);
  policy.sources.emplace(check.name, check.allowed_by);
}

}  // namespace

Shards::Shards(const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    report::Report report = report::read_report(folder);
    if (!report.shard)
      throw InputError(report::report_file(folder).string() +
                       ": this is no shard; it was made without --shard");
    const report::Shard shard = *report.shard;
    Part part{report::report_file(folder).parent_path(), std::move(report), shard};
    refuse_foreign(part);
    parts_.push_back(std::move(part));
  }
  std::ranges::sort(parts_, {}, [](const Part& part) { return part.shard.index; });
  refuse_missing();
}

void Shards::refuse_foreign(const Part& part) const {
  if (parts_.empty()) return;
  const Part& first = parts_.front();
  const auto refusal = [&](const Part& other, const std::string& problem) {
    return InputError(fmt::format("{} and {} {}", report::report_file(other.folder).string(),
                                  report::report_file(part.folder).string(), problem));
  };
  if (part.shard.count != first.shard.count) {
    throw refusal(first, fmt::format("are shards of different runs: of {} and of {}", first.shard.count,
                                     part.shard.count));
  }
  if (!std::ranges::equal(part.report.shard_runs, first.report.shard_runs, {}, &report::ShardRun::identity,
                          &report::ShardRun::identity)) {
    throw refusal(first,
                  "are shards of different runs: their scenarios, recipes, seeds, flags, servers or versions "
                  "of lockstep differ");
  }
  for (const Part& other : parts_) {
    if (other.shard.index == part.shard.index)
      throw refusal(other, fmt::format("are both shard {}/{}", part.shard.index, part.shard.count));
  }
}

void Shards::refuse_missing() const {
  assert(!parts_.empty());
  constexpr std::size_t most_named = 10;
  const int count = parts_.front().shard.count;
  std::vector<std::string> missing;
  for (int index = 1; index <= count && missing.size() < most_named; ++index) {
    const auto is_it = [&](const Part& part) { return part.shard.index == index; };
    if (std::ranges::none_of(parts_, is_it)) missing.push_back(fmt::format("{}/{}", index, count));
  }
  if (missing.empty()) return;
  throw InputError(
      fmt::format("{} of {} shards given; missing: {}", parts_.size(), count, joined(missing, ", ")));
}

bool Shards::includes(const fs::path& folder) const {
  std::error_code ignored;
  return std::ranges::any_of(
      parts_, [&](const Part& part) { return fs::equivalent(part.folder / ".", folder, ignored); });
}

report::Report Shards::merge(const Baseline* baseline, const Output& output) const {
  report::Report report;
  for (std::size_t run = 0; run < parts_.front().report.runs.size(); ++run)
    report.runs.push_back(merge_run(run, baseline, output));
  return report;
}

RunReport Shards::merge_run(std::size_t run, const Baseline* baseline, const Output& output) const {
  const RunReport& first = parts_.front().report.runs[run];
  if (first.verdict == Verdict::skipped) return first;
  RunReport merged{.scenario = first.scenario,
                   .recipe = first.recipe,
                   .mode = first.mode,
                   .server = first.server,
                   .seed = first.seed,
                   .not_tested = first.not_tested,
                   .timeline_json = first.timeline_json};
  Terms terms = parts_.front().report.shard_runs[run].terms;
  Evidence evidence;
  std::map<std::string_view, const Part*> witnessed;  // by check
  std::vector<fs::path> histories;
  for (const Part& part : parts_) {
    const RunReport& own = part.report.runs[run];
    for (const std::string_view check : evidence.absorb(part.report.shard_runs[run].evidence))
      witnessed[check] = &part;
    for (const CheckReport& check : own.checks) add_source(check, terms.policy);
    merged.elapsed += own.elapsed;
    merged.reruns += own.reruns;
    if (merged.difference.empty()) merged.difference = own.difference;
    for (const std::string& note : own.notes) add_once(merged.notes, note);
    std::erase_if(merged.not_tested, [&](const std::string& gap) { return !contains(own.not_tested, gap); });
    if (own.history == first.history && fs::is_regular_file(part.folder / own.history))
      histories.push_back(part.folder / own.history);
  }
  decide(evidence, terms, {.baseline = baseline}, merged);

  for (CheckReport& check : merged.checks) {
    if (check.violations == 0) continue;
    const Part& part = *witnessed.at(check.name);
    const CheckReport& theirs = *part.report.runs[run].find_check(check.name);
    check.witness = theirs.witness;
    check.other_witnesses = theirs.other_witnesses;
    const auto copy_replay = [&](const Witness& witness) {
      search::write_replay(output.place(witness.replay), search::read_replay(part.folder / witness.replay));
    };
    copy_replay(check.witness.value());
    std::ranges::for_each(check.other_witnesses, copy_replay);
  }
  // A job may well leave the histories out of what it uploads.
  if (histories.size() == parts_.size()) {
    merged.history = first.history;
    concatenate(histories, output.place(merged.history));
  }
  return merged;
}

}  // namespace lockstep::run
