// How many mutants of the sound built-in recipes their starters catch, in `sim` and for a sample in `live`.
//
// A mutant has one slip in its Lua or in a script: a flipped comparison, a dropped statement or `tonumber`,
// swapped arguments or a changed unit. It runs under its starter with nothing set, up to its first failure or
// for 300,000 commands. One that is refused as a bad recipe counts as caught. One that passes has changed
// behaviour if any call got another answer than in the original's run. Trials with a `ttl-expiry` are left
// out of that comparison, since it picks its victim by the TTLs. The sample for `live` is picked by hashes.
//
// Why the survivors that change behaviour keep their contract (model-labelled):
// - 18 pause less between attempts or renewals, which only sends more commands.
// - 12 of cache/leased cache less, or for another time. A cache that only misses is never stale.
// - 7 of leader/lease poll, renew or resign differently. The next leader still comes within `elect_within`.
// - 8 of lock/blocking mishandle the wake-up. A waiter looks again after a tenth of the TTL anyway.
// - 3 of lock/watchdog report a loss at another time, or never, but claim no lease that they do not have.
// - 3 send no UNWATCH. A later transaction may abort, and is tried again.
// - 2 change the timeout of WAIT, and the starter has no replica.
// - 5 others claim a shorter lease, give another reason for a refusal, remember an order for 86 s (the TTL is
//   30 s), give an idempotent attempt only 30 ms, or requeue a task late.

#include <atomic>
#include <iostream>
#include <thread>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "load/live_trial.hpp"
#include "options.hpp"
#include "os/cpu.hpp"
#include "search/search_chooser.hpp"
#include "search/trial_runner.hpp"
#include "starters.hpp"
#include "trial/totals.hpp"
#include "verdict/verdict.hpp"

namespace lockstep::bench {
namespace {

// About twice a default run of a simple lock. A mutant that spins would take minutes over all its trials.
constexpr std::int64_t most_commands = 300'000;

enum class Fate : std::uint8_t { violation, bad_recipe, inconclusive, survived, unchanged };
constexpr auto names_of(Fate) {
  return name_list("violates a check", "is refused as a bad recipe", "is inconclusive",
                   "passes, with other answers", "passes, with the same answers");
}

struct Judged {
  Fate fate{};
  std::uint64_t answers = 0;  // a hash of what all the calls returned
};

struct Row {
  const RunSpec* original = nullptr;
  Mutant mutant;
  Fate fate{};
};

void in_parallel(std::size_t count, int threads, const std::function<void(std::size_t, int)>& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> workers;
  workers.reserve(static_cast<std::size_t>(threads));
  for (int thread = 0; thread < threads; ++thread) {
    workers.emplace_back([&, thread] {
      for (std::size_t index = next++; index < count; index = next++) work(index, thread);
    });
  }
}

Fate fate_of(const Totals& totals, const Plan& plan) {
  RunReport report;
  decide(totals.evidence, terms_of(plan), {}, report);
  if (report.verdict == Verdict::fail) return Fate::violation;
  return report.verdict == Verdict::pass ? Fate::survived : Fate::inconclusive;
}

std::uint64_t hash_answers(std::uint64_t hash, const TrialResult& trial_result) {
  // It picks its victim by the TTLs, so a longer life for a key that is no longer needed would change the
  // trial.
  if (std::ranges::find(trial_result.decisions, "ttl-expiry", &Decision::topic) !=
      trial_result.decisions.end())
    return hash;
  for (const Event& event : trial_result.events) {
    const auto* done = event.as<Complete>();
    if (done == nullptr) continue;
    for (const std::int64_t part : {std::int64_t{number(event.process)}, std::int64_t{number(done->outcome)},
                                    done->value.value_or(0), done->fence.value_or(0)})
      hash = mix(hash, static_cast<std::uint64_t>(part));
    hash = mix(hash, hash_text(done->answer.text));
  }
  return hash;
}

// As `lockstep run` would, but up to the first failure, and without shrinking.
Judged judge_in_sim(const RunSpec& run_spec) try {
  const RunSpec fitted = fitted_for_sim(run_spec);
  search::TrialRunner runner(fitted);
  Totals totals(fitted.plan);
  Judged judged;
  const auto goes_on = [&] { return !totals.failed() && totals.evidence.tally.commands < most_commands; };
  for (std::int64_t trial = 0; trial < fitted.plan.trials && goes_on(); ++trial) {
    search::SearchChooser chooser(fitted.plan, trial);
    const auto trial_result = std::make_shared<const TrialResult>(runner.run(trial, chooser));
    judged.answers = hash_answers(judged.answers, *trial_result);
    totals.add(trial_result);
  }
  judged.fate = fate_of(totals, fitted.plan);
  return judged;
} catch (const InputError&) {
  return {Fate::bad_recipe};
}

Fate judge_live(const RunSpec& run_spec) try {
  Totals totals(run_spec.plan);
  totals.add(std::make_shared<const TrialResult>(load::run_live(run_spec, {.on_time = [](Time) {}})));
  return fate_of(totals, run_spec.plan);
} catch (const InputError&) {
  return Fate::bad_recipe;
}

bool is_caught(const Row& row) { return row.fate == Fate::violation || row.fate == Fate::bad_recipe; }

void print_fates(std::string_view mode, const std::vector<Row>& rows) {
  fmt::print("\n| Not caught in {} | It |\n|---|---|\n", mode);
  for (const Row& row : rows) {
    if (!is_caught(row))
      fmt::print("| {} | {} |\n", with_mutant(*row.original, row.mutant).plan.recipe, name_of(row.fate));
  }
  fmt::print("\n| In {}, a mutant that | Mutants |\n|---|--:|\n", mode);
  for (const std::string& fate : all_names<Fate>())
    fmt::print("| {} | {} |\n", fate, std::ranges::count(rows, named<Fate>(fate), &Row::fate));
  const auto caught = std::ranges::count_if(rows, is_caught);
  const auto changed = std::ssize(rows) - std::ranges::count(rows, Fate::unchanged, &Row::fate);
  fmt::print("\n{} caught {} of {}: {:.1f}%\n", mode, caught, changed,
             100 * static_cast<double>(caught) / static_cast<double>(changed));
  std::cout << std::flush;
}

std::vector<Row> measure_sim(const std::vector<RunSpec>& originals) {
  const auto threads = static_cast<int>(std::thread::hardware_concurrency());
  std::vector<Row> rows;
  for (const RunSpec& original : originals) {
    for (Mutant& mutant : mutants_of(original.files.text)) rows.push_back({&original, std::move(mutant)});
  }
  std::vector<Judged> sound(originals.size());
  in_parallel(originals.size(), threads, [&](std::size_t index, int thread) {
    const CpuPin pin(thread);
    sound[index] = judge_in_sim(originals[index]);
  });
  for (std::size_t index = 0; index < sound.size(); ++index) {
    if (sound[index].fate != Fate::survived)
      throw std::runtime_error(originals[index].plan.recipe + " does not pass");
  }
  in_parallel(rows.size(), threads, [&](std::size_t index, int thread) {
    const CpuPin pin(thread);
    if (index % 50 == 0) fmt::print(stderr, "mutant {} of {}\n", index + 1, rows.size());
    Row& row = rows[index];
    const Judged judged = judge_in_sim(with_mutant(*row.original, row.mutant));
    const bool same =
        judged.answers == sound[static_cast<std::size_t>(row.original - originals.data())].answers;
    row.fate = judged.fate == Fate::survived && same ? Fate::unchanged : judged.fate;
  });
  return rows;
}

// A run in real time mostly waits, so several share a core.
std::vector<Row> measure_live(std::vector<Row> rows, const std::vector<RunSpec>& in_sim,
                              const std::vector<RunSpec>& in_live, std::size_t sample) {
  constexpr int runs_per_core = 3;
  std::erase_if(rows, [](const Row& row) { return row.fate != Fate::violation; });
  std::ranges::sort(rows, {}, [](const Row& row) { return hash_text(row.mutant.text); });
  rows.resize(std::min(rows.size(), sample));
  in_parallel(rows.size(), runs_per_core * static_cast<int>(std::thread::hardware_concurrency()),
              [&](std::size_t index, int /*thread*/) {
                Row& row = rows[index];
                row.fate = judge_live(with_mutant(
                    in_live.at(static_cast<std::size_t>(row.original - in_sim.data())), row.mutant));
              });
  return rows;
}

}  // namespace
}  // namespace lockstep::bench

int main(int count, char** words) try {
  using namespace lockstep::bench;
  namespace po = boost::program_options;
  std::vector<std::string> recipes;
  std::size_t sample = 0;
  po::options_description options("Options");
  auto add = options.add_options();
  add("recipes", po::value(&recipes)->multitoken(), "only the recipes with one of these in their name");
  add("live", po::value(&sample)->default_value(0), "run so many of the mutants that sim caught in live too");
  if (!read_options(count, words, options)) return 0;

  const std::vector<lockstep::RunSpec> originals = under_starters(sound_recipes(), recipes);
  const std::vector<Row> rows = measure_sim(originals);
  print_fates("sim", rows);
  if (sample == 0) return 0;
  const std::vector<lockstep::RunSpec> live = under_starters(sound_recipes(), recipes, lockstep::Mode::live);
  print_fates("live", measure_live(rows, originals, live, sample));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
