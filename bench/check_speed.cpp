// Each check's events per second, on one long history that a real server took part in.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "check/table.hpp"
#include "run/cpu.hpp"
#include "run/player.hpp"
#include "subjects.hpp"

namespace lockstep::bench {
namespace {

// Faults are as rare as in a soak. Every other question gets its asker's chance.
class Soak final : public Chooser {
 public:
  int choose(const Question& question) override {
    const bool rare = question.topic.nature == Nature::fault && !question.fixed;
    return answer_by_chance(1, question, question.chance * (rare ? 0.02 : 1));
  }
};

Played play_long_trial(Workload workload) {
  Overrides overrides{.clients = "16", .sets = {"calls=2000"}};
  if (workload == Workload::stock)
    overrides.sets.insert(overrides.sets.end(), {"stock.initial=40000", "stock.users=20000"});
  const Assignment assignment = sound_recipe(workload, overrides);
  const CpuPin pin(0);
  Soak chooser;
  Played played = Player(assignment).play(0, chooser);
  // The judge keeps these from the checks, so counting them would flatter the rate.
  std::erase_if(played.events, [](const Event& event) { return event.as<Exchange>() != nullptr; });
  return played;
}

const Played& long_trial(Workload workload) {
  static std::map<Workload, Played> trials;
  if (!trials.contains(workload)) trials.emplace(workload, play_long_trial(workload));
  return trials.at(workload);
}

void time_check(benchmark::State& state, Workload workload, const CheckKind* kind) {
  const Played& played = long_trial(workload);
  std::int64_t violations = 0;
  const std::function<void(Violation)> report = [&](const Violation&) { ++violations; };
  Conclusion conclusion;
  while (state.KeepRunning()) {
    violations = 0;
    const std::unique_ptr<Check> check = kind->make({played.header, report});
    for (const Event& event : played.events) check->feed(event);
    conclusion = check->finish();
  }
  const auto events = static_cast<double>(played.events.size());
  state.counters["events"] = events;
  state.counters["rate"] = {events, benchmark::Counter::kIsIterationInvariantRate};
  // A check that skipped the history or gave up on it is fast for the wrong reason.
  state.SetLabel(std::string(name_of(violations > 0 ? Result::violated : conclusion.result)));
}

[[maybe_unused]] const bool registered = [] {
  for (const Workload workload : workloads) {
    for (const CheckKind& kind : all_checks()) {
      if (!kind.applies_to(workload) || kind.name == checks::verify().name) continue;
      const std::string name = fmt::format("check/{}/{}", name_of(workload), kind.name);
      benchmark::RegisterBenchmark(name.c_str(), time_check, workload, &kind)->Unit(benchmark::kMillisecond);
    }
  }
  return true;
}();

}  // namespace
}  // namespace lockstep::bench
