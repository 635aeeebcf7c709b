// Finds and shrinks every expected violation of the catalogue, and replays each in fresh processes.
//
// Each is found under seed 1, shrunk on one core, and replayed ten times. A witness's count of commands
// is of those that it shows, and not of the polls and probes that it marks as left out.

#include "run/witnesses.hpp"

#include <cstdlib>

#include <fmt/format.h>
#include <unistd.h>

#include "base/text.hpp"
#include "catalogue.hpp"
#include "os/cpu.hpp"
#include "os/files.hpp"
#include "search/replay_file.hpp"
#include "search/search.hpp"
#include "search/search_chooser.hpp"

namespace lockstep::bench {
namespace {

constexpr int replays = 10;
constexpr std::int64_t most_trials = 20'000;

struct Measured {
  double commands = 0;
  double seconds = 0;
  int recurred = 0;
};

TrialResult first_failure(search::TrialRunner& runner, const std::string& check) {
  for (std::int64_t trial = 0; trial < most_trials; ++trial) {
    search::SearchChooser chooser(runner.plan(), trial);
    TrialResult trial_result = runner.run(trial, chooser);
    if (trial_result.findings_of(check)->untolerated()) return trial_result;
  }
  throw std::runtime_error(fmt::format("{}: {} was never violated", row_name(runner.plan()), check));
}

int recurrences(const search::Replay& replay) {
  const auto file =
      std::filesystem::temp_directory_path() / fmt::format("lockstep-witness-{}.json", getpid());
  search::write_replay(file, replay);
  const std::string command =
      fmt::format("{} replay {} | grep -qF {}", shell_word((installation_root() / "bin/lockstep").string()),
                  shell_word(file.string()), shell_word(replay.summary));
  int recurred = 0;
  for (int attempt = 0; attempt < replays; ++attempt) recurred += std::system(command.c_str()) == 0 ? 1 : 0;
  std::filesystem::remove(file);
  return recurred;
}

Measured measure(const RunSpec& row, search::TrialRunner& runner, const std::string& check) {
  const TrialResult failure = first_failure(runner, check);
  const auto start = std::chrono::steady_clock::now();
  const TrialResult smallest = search::shrink(runner, failure, check).value();
  const double took = in_seconds(std::chrono::steady_clock::now() - start);
  const Story story = run::witness_of(smallest, check, true).story;
  const Measured measured{static_cast<double>(story.count(StoryLine::Kind::command)), took,
                          recurrences(run::replay_of(smallest, check, row))};
  fmt::print("| {} | {} | {} | {} | {} | {:.2f} | {}/{} |\n", row_name(row.plan), check,
             failure.tally.commands, measured.commands, story.count(StoryLine::Kind::fault), measured.seconds,
             measured.recurred, replays);
  return measured;
}

int measure_all(const std::vector<std::string>& parts) {
  const CpuPin pin(0);
  std::vector<double> commands;
  std::vector<double> seconds;
  int flaky = 0;
  fmt::print(
      "| Row | Check | Commands in the trial | In the witness | Faults | Seconds | Replayed "
      "|\n|---|---|---|---|---|---|---|\n");
  for (const RunSpec& row : broken_rows("catalogue", parts)) {
    search::TrialRunner runner(row);
    for (const std::string& check : row.plan.expected.value()) {
      const Measured measured = measure(row, runner, check);
      commands.push_back(measured.commands);
      seconds.push_back(measured.seconds);
      flaky += measured.recurred == replays ? 0 : 1;
    }
  }
  if (commands.empty()) throw std::runtime_error("no row has such a name");
  fmt::print(
      "\n{} witnesses. Commands: median {}, most {}. Shrinking: median {:.2f} s, most {:.2f} s. {} did not "
      "replay every time.\n",
      commands.size(), median(commands), std::ranges::max(commands), median(seconds),
      std::ranges::max(seconds), flaky);
  return flaky == 0 ? 0 : 1;
}

}  // namespace
}  // namespace lockstep::bench

// Arguments choose the rows whose names have one of them.
int main(int count, char** words) try {
  return lockstep::bench::measure_all({words + 1, words + count});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
