#include <algorithm>
#include <bit>
#include <set>

#include "os/interrupt.hpp"
#include "runtime/scheduler/scheduled_process.hpp"
#include "search/search.hpp"
#include "trial/trial_result.hpp"

namespace lockstep::search {
namespace {

struct Iteration {
  Label label;
  Time start{};
  Time first_command = never;
};

// A trial in the form that is easy to cut down.
struct ShrinkCandidate {
  std::vector<Iteration> iterations;  // those that are taken, by start
  Decisions decisions;                // all but who runs which iteration when
  bool pinned = false;                // iterations wait for their `start`
};

bool is_fault(const Decision& decision) { return decision.nature == Nature::fault; }

// The trial must have come from run_listening. `hop` is its world's.
ShrinkCandidate candidate_of(const TrialResult& result, bool pinned, Duration hop) {
  ShrinkCandidate candidate{.pinned = pinned};
  for (const Asked& asked : result.asked) {
    const Decision& decision = asked.decision;
    if (decision.topic == topics::start.name) {
      candidate.iterations.push_back({decision.label, std::max(asked.time, hop * (decision.value - 1))});
    } else if (decision.value != 0 && decision.nature != Nature::absence) {
      candidate.decisions.push_back(decision);
    }
    if (decision.nature != Nature::lag || decision.label != Label{decision.label.client, decision.label.call})
      continue;
    const auto iteration = std::ranges::find(candidate.iterations.rbegin(), candidate.iterations.rend(),
                                             decision.label, &Iteration::label);
    if (iteration != candidate.iterations.rend()) iteration->first_command = asked.time;
  }
  std::ranges::stable_sort(candidate.iterations, {}, &Iteration::start);
  return candidate;
}

// The decisions that run the candidate.
Decisions decisions_of(const ShrinkCandidate& candidate, int slots, Duration hop) {
  Decisions decisions = candidate.decisions;
  std::vector<int> next_iteration(static_cast<std::size_t>(slots) + 1);
  const auto add = [&](int slot, int iteration, const Topic& topic, std::int64_t value) {
    if (value < INT32_MAX)
      decisions.push_back(
          {{slot, iteration}, std::string(topic.name), static_cast<int>(value), topic.nature});
  };
  for (const auto& [label, start, first_command] : candidate.iterations) {
    int& next = next_iteration.at(static_cast<std::size_t>(label.client));
    while (next < label.call) add(label.client, next++, topics::skip, 1);
    next = std::max(next, label.call + 1);
    if (candidate.pinned && start >= hop) add(label.client, label.call, topics::start, start / hop + 1);
  }
  for (int slot = 1; slot <= slots; ++slot)
    add(slot, next_iteration[static_cast<std::size_t>(slot)], topics::leave, 1);
  return decisions;
}

// A trial costs about as much as this many commands, before it sends any.
constexpr std::int64_t cost_of_a_trial = 10;
constexpr std::int64_t cost_of_an_adapters_trial = 200;
constexpr std::int64_t budget_in_commands = 40'000;
// An adapter's trials are costly, so what decides nothing gets fewer.
constexpr std::int64_t budget_of_side_finding = 8'000;

class Shrinker {
 public:
  Shrinker(TrialRunner& runner, const TrialResult& failure, std::string_view check, bool decisive)
      : runner_(runner),
        check_(check),
        trial_(failure.header.trial),
        slots_(std::max(runner.plan().settings.clients, failure.clients)),
        untolerated_(failure.findings_of(check)->untolerated()),
        budget_(decisive || !runner.plan().adapter ? budget_in_commands : budget_of_side_finding) {}

  std::optional<TrialResult> shrink(const Decisions& decisions) {
    try {
      TrialResult again = run_trial_with(decisions);
      if (!fails(again)) return std::nullopt;
      keep(std::move(again), false);
      drop_the_future();
      pin();
      for (auto before = Size(); before != size_ && budget_ > 0;) {
        before = size_;
        drop_the_future();
        drop_kinds();
        drop_clients();
        start_late();
        drop_some(&ShrinkCandidate::iterations);
        drop_some(&ShrinkCandidate::decisions);
        if (before == size_) hold_instead();
        if (before == size_) simplify_values();
        if (before == size_) close_gaps();
      }
    } catch (const Interrupted&) {
      budget_ = 0;
    } catch (const scheduler::Unschedulable&) {
      budget_ = 0;
    }
    return std::move(best_);
  }

 private:
  // Compared in this order.
  struct Size {
    std::int64_t iterations_and_faults = 0;
    std::int64_t commands = 0;
    std::size_t decisions = 0;
    Time at{};
    std::int64_t values = 0;
    auto operator<=>(const Size&) const = default;
  };

  [[nodiscard]] Duration hop() const { return runner_.world().hop(); }
  [[nodiscard]] Time violated_at(const TrialResult& result) const {
    return result.findings_of(check_)->example.value().at;
  }

  TrialResult run_trial_with(const Decisions& decisions) {
    stop_if_interrupted();
    Scripted chooser(decisions);
    TrialResult result = runner_.run_listening(trial_, chooser);
    // However much an adapter sends, it gets some attempts.
    budget_ -= runner_.plan().adapter
                   ? cost_of_an_adapters_trial + std::min(result.tally.commands, budget_in_commands / 50)
                   : cost_of_a_trial + result.tally.commands;
    // A call that never ends may have slept many thousand times, which no count of commands shows.
    if (result.tally.unknown.contains(Cause::stuck)) budget_ -= budget_in_commands / 40;
    return result;
  }

  [[nodiscard]] bool fails(const TrialResult& result) const {
    const Findings& findings = *result.findings_of(check_);
    return untolerated_ ? findings.untolerated() : findings.violations > 0;
  }

  [[nodiscard]] Size size_of(const TrialResult& result, const ShrinkCandidate& candidate) const {
    Size size{std::ssize(candidate.iterations) + std::ranges::count_if(candidate.decisions, is_fault),
              result.tally.commands, candidate.decisions.size(), violated_at(result)};
    for (const Decision& decision : candidate.decisions) size.values += decision.value;
    return size;
  }

  void keep(TrialResult result, bool pinned) {
    candidate_ = candidate_of(result, pinned, hop());
    size_ = size_of(result, candidate_);
    best_ = std::move(result);
  }

  // Takes the candidate if it still fails and is smaller.
  bool attempt(const ShrinkCandidate& candidate) {
    if (budget_ <= 0) return false;
    TrialResult result = run_trial_with(decisions_of(candidate, slots_, hop()));
    slots_ = std::max(slots_, result.clients);
    if (!fails(result)) return false;
    const bool newly_pinned = candidate.pinned && !candidate_.pinned;
    if (!newly_pinned && size_of(result, candidate_of(result, candidate.pinned, hop())) >= size_)
      return false;
    keep(std::move(result), candidate.pinned);
    return true;
  }

  template <typename Part, typename Predicate>
  bool attempt_without(std::vector<Part> ShrinkCandidate::* parts, Predicate unwanted) {
    ShrinkCandidate candidate = candidate_;
    return std::erase_if(candidate.*parts, unwanted) > 0 && attempt(candidate);
  }

  void drop_the_future() {
    attempt_without(
        &ShrinkCandidate::iterations,
        [at = violated_at(best_.value())](const Iteration& iteration) { return iteration.start > at; });
  }

  // Pins take the place of think times, unless that changes the order of iterations that start together.
  void pin() {
    ShrinkCandidate candidate = candidate_;
    candidate.pinned = true;
    ShrinkCandidate without_think_times = candidate;
    std::erase_if(without_think_times.decisions,
                  [](const Decision& decision) { return decision.topic == topics::think.name; });
    if (!attempt(without_think_times)) attempt(candidate);
  }

  void drop_kinds() {
    std::set<std::string> kinds;
    for (const Decision& decision : candidate_.decisions) kinds.insert(decision.topic);
    for (const std::string& kind : kinds) {
      attempt_without(&ShrinkCandidate::decisions,
                      [&](const Decision& decision) { return decision.topic == kind; });
    }
  }

  void drop_clients() {
    std::set<int> slots;
    for (const Iteration& iteration : candidate_.iterations) slots.insert(iteration.label.client);
    for (const int slot : slots) {
      attempt_without(&ShrinkCandidate::iterations,
                      [&](const Iteration& iteration) { return iteration.label.client == slot; });
    }
  }

  // A pause before an iteration's first command does nothing that a later start would not.
  void start_late() {
    for (const Iteration& iteration : std::vector(candidate_.iterations)) {
      if (!candidate_.pinned || iteration.first_command == never ||
          iteration.first_command <= iteration.start)
        continue;
      ShrinkCandidate candidate = candidate_;
      const auto same = std::ranges::find(candidate.iterations, iteration.label, &Iteration::label);
      if (same == candidate.iterations.end()) continue;
      same->start = iteration.first_command;
      std::ranges::stable_sort(candidate.iterations, {}, &Iteration::start);
      std::erase_if(candidate.decisions, [&](const Decision& decision) {
        const Label& label = decision.label;
        return is_fault(decision) && label.client == iteration.label.client &&
               label.call == iteration.label.call && label <= iteration.label;
      });
      attempt(candidate);
    }
  }

  // Runs of neighbours, from halves down to single ones. Pairs start at every place, since an acquire often
  // matters only together with the iteration that it refused, and an order with its refund.
  template <typename Part>
  void drop_some(std::vector<Part> ShrinkCandidate::* parts) {
    for (auto run = std::bit_floor((candidate_.*parts).size()); run > 0; run /= 2) {
      for (std::size_t first = 0; first < (candidate_.*parts).size() && budget_ > 0;) {
        ShrinkCandidate candidate = candidate_;
        auto& list = candidate.*parts;
        list.erase(list.begin() + static_cast<std::ptrdiff_t>(first),
                   list.begin() + static_cast<std::ptrdiff_t>(std::min(first + run, list.size())));
        if (!attempt(candidate)) first += run == 2 ? 1 : run;
      }
    }
  }

  // When the server ran each command up to the violation, the latest first.
  [[nodiscard]] std::vector<Time> command_times() const {
    const TrialResult& best = best_.value();
    std::vector<Time> times;
    for (const Event& event : best.events) {
      if (event.as<Exchange>() != nullptr && event.time <= violated_at(best)) times.push_back(event.time);
    }
    std::ranges::reverse(times);
    return times;
  }

  // A fault may only keep a holder there for some later command, which an iteration begun just before that
  // does too.
  void hold_instead() {
    constexpr std::size_t commands_tried = 5;
    constexpr int working_step = 1;
    std::vector<Time> times = command_times();
    times.resize(std::min(times.size(), commands_tried));
    for (const Decision& fault : Decisions(candidate_.decisions)) {
      const Label label{fault.label.client, fault.label.call};
      for (const Time time : times) {
        ShrinkCandidate candidate = candidate_;
        const auto iteration = std::ranges::find(candidate.iterations, label, &Iteration::label);
        if (!candidate.pinned || !is_fault(fault) || iteration == candidate.iterations.end() ||
            std::erase(candidate.decisions, fault) == 0)
          break;
        iteration->start = std::max(iteration->start, time - 4 * hop());
        std::ranges::stable_sort(candidate.iterations, {}, &Iteration::start);
        candidate.decisions.push_back(
            {{label.client, label.call, working_step}, std::string(topics::hold.name), 1, Nature::pause});
        attempt(candidate);
      }
    }
  }

  // Other lengths for pauses and holds, and the first of the keys, users and quantities.
  void simplify_values() {
    constexpr int values_tried = 10;
    for (std::size_t index = 0; index < candidate_.decisions.size(); ++index) {
      for (int value = 1; value <= values_tried && index < candidate_.decisions.size(); ++value) {
        ShrinkCandidate candidate = candidate_;
        Decision& decision = candidate.decisions[index];
        if (value == decision.value ||
            (value > decision.value && !is_fault(decision) && decision.nature != Nature::pause))
          continue;
        decision.value = value;
        attempt(candidate);
      }
    }
  }

  // Moves each iteration, and all after it, up to the iteration or the command before; failing that, by whole
  // time scales.
  void close_gaps() {
    const Duration scale = runner_.plan().settings.rules.time_scale();
    for (std::size_t index = 0; candidate_.pinned && index < candidate_.iterations.size(); ++index) {
      const Duration gap = candidate_.iterations[index].start -
                           (index == 0 ? Time::zero() : candidate_.iterations[index - 1].start);
      const Duration margin = index == 0 ? Duration::zero() : 4 * hop();
      const Time start = candidate_.iterations[index].start;
      const std::vector<Time> times = command_times();
      const auto last = std::ranges::find_if(times, [&](Time time) { return time < start; });
      const Duration idle = last == times.end() ? Duration::zero() : std::min(gap, start - *last);
      for (const Duration shift : {gap - margin, idle - margin, gap - scale - margin, gap / scale * scale}) {
        if (shift <= Duration::zero()) continue;
        ShrinkCandidate candidate = candidate_;
        for (std::size_t later = index; later < candidate.iterations.size(); ++later)
          candidate.iterations[later].start -= shift;
        if (attempt(candidate)) break;
      }
    }
  }

  TrialRunner& runner_;
  std::string_view check_;
  std::int64_t trial_;
  int slots_;  // with or without its drawn settings
  bool untolerated_;
  std::int64_t budget_;
  std::optional<TrialResult> best_;
  ShrinkCandidate candidate_;
  Size size_;
};

}  // namespace

std::optional<TrialResult> shrink(TrialRunner& runner, const TrialResult& failure, std::string_view check,
                                  bool decisive) {
  return Shrinker(runner, failure, check, decisive).shrink(failure.decisions);
}

}  // namespace lockstep::search
