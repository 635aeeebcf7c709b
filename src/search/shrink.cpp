#include "search/shrink.hpp"

#include <bit>
#include <set>

#include "os/interrupt.hpp"
#include "search/shrink_candidate.hpp"
#include "runtime/scheduler/scheduled_process.hpp"

namespace lockstep {
namespace {

// A trial costs about as much as this many commands, before it sends any.
constexpr std::int64_t cost_of_a_trial = 10;
constexpr std::int64_t cost_of_an_adapters_trial = 200;
constexpr std::int64_t budget_in_commands = 40'000;
// An adapter's trials are dear, so what decides nothing gets fewer.
constexpr std::int64_t budget_of_side_finding = 8'000;

class Shrinker {
 public:
  Shrinker(Player& player, const Played& failure, std::string_view check, bool decisive)
      : player_(player),
        check_(check),
        trial_(failure.header.trial),
        seats_(std::max(player.plan().settings.clients, failure.clients)),
        unexcused_(failure.findings_of(check)->unexcused()),
        budget_(decisive || !player.plan().adapter ? budget_in_commands : budget_of_side_finding) {}

  std::optional<Played> shrink(const Decisions& decisions) {
    try {
      Played again = play(decisions);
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
        drop_some(&Sketch::turns);
        drop_some(&Sketch::decisions);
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
    std::int64_t turns_and_faults = 0;
    std::int64_t commands = 0;
    std::size_t decisions = 0;
    Time at{};
    std::int64_t values = 0;
    auto operator<=>(const Size&) const = default;
  };

  [[nodiscard]] Duration hop() const { return player_.world().hop(); }
  [[nodiscard]] Time violated_at(const Played& played) const {
    return played.findings_of(check_)->example.value().at;
  }

  Played play(const Decisions& decisions) {
    stop_if_interrupted();
    Scripted chooser(decisions);
    Played played = player_.play_listening(trial_, chooser);
    // However much an adapter sends, it gets some attempts.
    budget_ -= player_.plan().adapter
                   ? cost_of_an_adapters_trial + std::min(played.tally.commands, budget_in_commands / 50)
                   : cost_of_a_trial + played.tally.commands;
    // A call that never ends may have slept many thousand times, which no count of commands shows.
    if (played.tally.unknown.contains(Cause::stuck)) budget_ -= budget_in_commands / 40;
    return played;
  }

  [[nodiscard]] bool fails(const Played& played) const {
    const Findings& findings = *played.findings_of(check_);
    return unexcused_ ? findings.unexcused() : findings.violations > 0;
  }

  [[nodiscard]] Size size_of(const Played& played, const Sketch& sketch) const {
    Size size{std::ssize(sketch.turns) + std::ranges::count_if(sketch.decisions, is_fault),
              played.tally.commands, sketch.decisions.size(), violated_at(played)};
    for (const Decision& decision : sketch.decisions) size.values += decision.value;
    return size;
  }

  void keep(Played played, bool pinned) {
    sketch_ = sketch_of(played, pinned, hop());
    size_ = size_of(played, sketch_);
    best_ = std::move(played);
  }

  // Takes the sketch if it still fails and is smaller.
  bool attempt(const Sketch& sketch) {
    if (budget_ <= 0) return false;
    Played played = play(decisions_of(sketch, seats_, hop()));
    seats_ = std::max(seats_, played.clients);
    if (!fails(played)) return false;
    const bool newly_pinned = sketch.pinned && !sketch_.pinned;
    if (!newly_pinned && size_of(played, sketch_of(played, sketch.pinned, hop())) >= size_) return false;
    keep(std::move(played), sketch.pinned);
    return true;
  }

  template <typename Part, typename Predicate>
  bool attempt_without(std::vector<Part> Sketch::* parts, Predicate unwanted) {
    Sketch sketch = sketch_;
    return std::erase_if(sketch.*parts, unwanted) > 0 && attempt(sketch);
  }

  void drop_the_future() {
    attempt_without(&Sketch::turns,
                    [at = violated_at(best_.value())](const Sketch::Turn& turn) { return turn.start > at; });
  }

  // Pins take the place of think times, unless that changes the order of turns that start together.
  void pin() {
    Sketch sketch = sketch_;
    sketch.pinned = true;
    Sketch thoughtless = sketch;
    std::erase_if(thoughtless.decisions,
                  [](const Decision& decision) { return decision.topic == topics::think.name; });
    if (!attempt(thoughtless)) attempt(sketch);
  }

  void drop_kinds() {
    std::set<std::string> kinds;
    for (const Decision& decision : sketch_.decisions) kinds.insert(decision.topic);
    for (const std::string& kind : kinds) {
      attempt_without(&Sketch::decisions, [&](const Decision& decision) { return decision.topic == kind; });
    }
  }

  void drop_clients() {
    std::set<int> seats;
    for (const Sketch::Turn& turn : sketch_.turns) seats.insert(turn.label.client);
    for (const int seat : seats) {
      attempt_without(&Sketch::turns, [&](const Sketch::Turn& turn) { return turn.label.client == seat; });
    }
  }

  // A pause before a turn's first command does nothing that a later start would not.
  void start_late() {
    for (const Sketch::Turn& turn : std::vector(sketch_.turns)) {
      if (!sketch_.pinned || turn.first_command == never || turn.first_command <= turn.start) continue;
      Sketch sketch = sketch_;
      const auto same = std::ranges::find(sketch.turns, turn.label, &Sketch::Turn::label);
      if (same == sketch.turns.end()) continue;
      same->start = turn.first_command;
      std::ranges::stable_sort(sketch.turns, {}, &Sketch::Turn::start);
      std::erase_if(sketch.decisions, [&](const Decision& decision) {
        const Label& label = decision.label;
        return is_fault(decision) && label.client == turn.label.client && label.call == turn.label.call &&
               label <= turn.label;
      });
      attempt(sketch);
    }
  }

  // Runs of neighbours, from halves down to single ones. Pairs start at every place, since an acquire often
  // matters only together with the turn that it refused, and an order with its refund.
  template <typename Part>
  void drop_some(std::vector<Part> Sketch::* parts) {
    for (auto run = std::bit_floor((sketch_.*parts).size()); run > 0; run /= 2) {
      for (std::size_t first = 0; first < (sketch_.*parts).size() && budget_ > 0;) {
        Sketch sketch = sketch_;
        auto& list = sketch.*parts;
        list.erase(list.begin() + static_cast<std::ptrdiff_t>(first),
                   list.begin() + static_cast<std::ptrdiff_t>(std::min(first + run, list.size())));
        if (!attempt(sketch)) first += run == 2 ? 1 : run;
      }
    }
  }

  // When the server ran each command up to the violation, the latest first.
  [[nodiscard]] std::vector<Time> command_times() const {
    const Played& best = best_.value();
    std::vector<Time> times;
    for (const Event& event : best.events) {
      if (event.as<Exchange>() != nullptr && event.time <= violated_at(best)) times.push_back(event.time);
    }
    std::ranges::reverse(times);
    return times;
  }

  // A fault may only keep a holder there for some later command, which a turn taken just before that does
  // too.
  void hold_instead() {
    constexpr std::size_t commands_tried = 5;
    constexpr int working_step = 1;
    std::vector<Time> times = command_times();
    times.resize(std::min(times.size(), commands_tried));
    for (const Decision& fault : Decisions(sketch_.decisions)) {
      const Label label{fault.label.client, fault.label.call};
      for (const Time time : times) {
        Sketch sketch = sketch_;
        const auto turn = std::ranges::find(sketch.turns, label, &Sketch::Turn::label);
        if (!sketch.pinned || !is_fault(fault) || turn == sketch.turns.end() ||
            std::erase(sketch.decisions, fault) == 0)
          break;
        turn->start = std::max(turn->start, time - 4 * hop());
        std::ranges::stable_sort(sketch.turns, {}, &Sketch::Turn::start);
        sketch.decisions.push_back(
            {{label.client, label.call, working_step}, std::string(topics::hold.name), 1, Nature::pause});
        attempt(sketch);
      }
    }
  }

  // Other lengths for pauses and holds, and the first of the keys, users and quantities.
  void simplify_values() {
    constexpr int values_tried = 10;
    for (std::size_t index = 0; index < sketch_.decisions.size(); ++index) {
      for (int value = 1; value <= values_tried && index < sketch_.decisions.size(); ++value) {
        Sketch sketch = sketch_;
        Decision& decision = sketch.decisions[index];
        if (value == decision.value ||
            (value > decision.value && !is_fault(decision) && decision.nature != Nature::pause))
          continue;
        decision.value = value;
        attempt(sketch);
      }
    }
  }

  // Moves each turn, and all after it, up to the turn or the command before; failing that, by whole spans.
  void close_gaps() {
    const Duration span = player_.plan().settings.rules.span();
    for (std::size_t index = 0; sketch_.pinned && index < sketch_.turns.size(); ++index) {
      const Duration gap =
          sketch_.turns[index].start - (index == 0 ? Time::zero() : sketch_.turns[index - 1].start);
      const Duration breath = index == 0 ? Duration::zero() : 4 * hop();
      const Time start = sketch_.turns[index].start;
      const std::vector<Time> times = command_times();
      const auto last = std::ranges::find_if(times, [&](Time time) { return time < start; });
      const Duration lull = last == times.end() ? Duration::zero() : std::min(gap, start - *last);
      for (const Duration shift : {gap - breath, lull - breath, gap - span - breath, gap / span * span}) {
        if (shift <= Duration::zero()) continue;
        Sketch sketch = sketch_;
        for (std::size_t later = index; later < sketch.turns.size(); ++later)
          sketch.turns[later].start -= shift;
        if (attempt(sketch)) break;
      }
    }
  }

  Player& player_;
  std::string_view check_;
  std::int64_t trial_;
  int seats_;  // with or without its drawn settings
  bool unexcused_;
  std::int64_t budget_;
  std::optional<Played> best_;
  Sketch sketch_;
  Size size_;
};

}  // namespace

std::optional<Played> shrink(Player& player, const Played& failure, std::string_view check, bool decisive) {
  return Shrinker(player, failure, check, decisive).shrink(failure.decisions);
}

}  // namespace lockstep
