#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "search/search.hpp"
#include "search/workers.hpp"

namespace lockstep::search {
namespace {

// Seeds of random numbers, and keys or quantities by the thousand, would drown everything else.
constexpr int most_options = 64;
constexpr std::size_t most_planned = 5'000'000;

// A trial, as its last unusual decision and the trial without it.
struct Node {
  std::shared_ptr<const Node> parent;
  Decision decision;
  std::size_t position = 0;  // of the first question after that decision
};
using Level = std::vector<std::shared_ptr<const Node>>;

Decisions decisions_of(const Node* node) {
  Decisions decisions;
  for (; node->parent; node = node->parent.get()) decisions.push_back(node->decision);
  return decisions;
}

class Enumeration {
 public:
  Enumeration(const RunSpec& spec, int jobs, const TrialSink& sink)
      : spec_(spec), jobs_(jobs), sink_(sink), depth_(spec.plan.exhaustive.value_or(0)) {}

  Coverage search() {
    const Settings& settings = spec_.plan.settings;
    Coverage coverage{.asked = depth_, .clients = settings.clients, .calls = settings.calls};
    Level level = {std::make_shared<const Node>()};
    for (bool whole = true; coverage.covered < depth_; ++coverage.covered) {
      Level next;
      const bool next_wanted = coverage.covered + 1 < depth_;
      truncated_ = false;
      if (!run_level(level, next_wanted ? &next : nullptr) || !whole) break;
      whole = !truncated_;
      level = std::move(next);
    }
    coverage.varied = {varied_.begin(), varied_.end()};
    coverage.not_varied = {not_varied_.begin(), not_varied_.end()};
    return coverage;
  }

 private:
  // False if the search was stopped before the level's end.
  bool run_level(const Level& level, Level* next) {
    const std::int64_t first = trials_run_;
    const auto room =
        std::min(static_cast<std::size_t>(spec_.plan.trials - first) - level.size(), most_planned);
    Workers workers(spec_, jobs_, std::ssize(level), [&](TrialRunner& runner, std::int64_t index) {
      Scripted script(decisions_of(level[static_cast<std::size_t>(index)].get()));
      // A fault that the scenario always injects is the usual course of things.
      FunctionChooser chooser([&](const Question& question) {
        return std::max(script.choose(question), question.fixed && question.chance >= 1 ? 1 : 0);
      });
      return next != nullptr ? runner.run_listening(first + index, chooser)
                             : runner.run(first + index, chooser);
    });
    for (const auto& node : level) {
      if (stopped_) return false;
      TrialResult result = workers.next().value();
      ++trials_run_;
      if (next != nullptr) branch(node, result.asked, room, *next);
      stopped_ = !sink_(std::move(result));
    }
    return true;
  }

  // Only later questions are varied, so that each set of decisions comes up once.
  void branch(const std::shared_ptr<const Node>& node, const std::vector<Asked>& asked, std::size_t room,
              Level& next) {
    for (std::size_t position = node->position; position < asked.size(); ++position) {
      const Asked& question = asked[position];
      if (question.chance <= 0 || question.options < 2) continue;
      (question.options > most_options ? not_varied_ : varied_).insert(question.decision.topic);
      if (question.options > most_options) continue;
      Decision decision = question.decision;
      while (++decision.value < question.options) {
        truncated_ = truncated_ || next.size() == room;
        if (!truncated_) next.push_back(std::make_shared<const Node>(Node{node, decision, position + 1}));
      }
    }
  }

  const RunSpec& spec_;
  int jobs_;
  const TrialSink& sink_;
  int depth_;
  std::int64_t trials_run_ = 0;
  bool stopped_ = false;
  bool truncated_ = false;  // the next level did not fit the budget
  std::set<std::string> varied_;
  std::set<std::string> not_varied_;
};

}  // namespace

Coverage search_exhaustively(const RunSpec& spec, int jobs, const TrialSink& sink) {
  return Enumeration(spec, jobs, sink).search();
}

std::string describe(const Coverage& coverage, std::int64_t trials) {
  const std::string size =
      fmt::format("{} of {} each", counted(coverage.clients, "client"), counted(coverage.calls, "iteration"));
  if (coverage.covered < coverage.asked) {
    return fmt::format(
        "the exhaustive search stopped after {}: for {} it covered at most {}, not {}; use fewer clients, "
        "calls or faults, or raise --trials or --duration",
        counted(trials, "trial"), size, counted(coverage.covered, "unusual decision"), coverage.asked);
  }
  std::string text = fmt::format("tried all {} with at most {}, for {}", counted(trials, "trial"),
                                 counted(coverage.asked, "unusual decision"), size);
  if (!coverage.varied.empty()) text += "; varied " + listed(coverage.varied);
  if (!coverage.not_varied.empty()) text += ", but not " + listed(coverage.not_varied);
  return text;
}

}  // namespace lockstep::search
