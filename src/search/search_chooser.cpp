#include "search/search_chooser.hpp"

#include "trial/decisions.hpp"
#include "workload/variation.hpp"

namespace lockstep::search {

SearchChooser::SearchChooser(const Plan& plan, std::int64_t trial, Techniques techniques)
    : seed_(mix(mix(0, plan.seed), static_cast<std::uint64_t>(trial))), as_written_(trial == 0) {
  // The first trial is the scenario as it was written, so that even the shortest run tries every part of it.
  if (as_written_) return;
  // Without faults nothing is tolerated, and with one client no reason either. The trial will get the same
  // answers.
  const std::optional<VariedPlan> varied = draw_settings(plan, *this);
  const bool alone = varied && varied->plan.settings.clients < plan.settings.clients;
  faultless_ = techniques.faultless && draw("faultless", 8) < (alone ? 6 : 1);
  // A tolerated fault may hide what another one did.
  if (techniques.one_fault && !plan.faults.empty() && draw("one-fault", 4) == 0) {
    const int index = draw("fault", static_cast<int>(plan.faults.size()));
    only_fault_ = plan.faults[static_cast<std::size_t>(index)].kind->name;
  }
}

SearchChooser::SearchChooser(const Plan& plan, std::int64_t trial, std::string_view only_fault)
    : seed_(mix(mix(mix(0, plan.seed), hash_text(only_fault)), static_cast<std::uint64_t>(trial))),
      as_written_(trial == 0),
      faultless_(only_fault.empty()),
      strict_(true),
      only_fault_(only_fault) {}

int SearchChooser::draw(std::string_view purpose, int bound) const {
  return static_cast<int>(mix(seed_, hash_text(purpose)) % static_cast<std::uint64_t>(bound));
}

int SearchChooser::choose(const Question& question) {
  const Topic& topic = question.topic;
  if (topic.nature == Nature::absence || (as_written_ && topic.nature == Nature::setting)) return 0;
  return answer_by_chance(seed_, question,
                          topic.nature == Nature::fault ? chance_of_fault(question) : question.chance);
}

double SearchChooser::chance_of_fault(const Question& question) const {
  // A fault that is injected nearly always lets no call get far enough to go wrong.
  constexpr double highest_chance = 0.6;
  constexpr double rate_alone = 5;
  // A second selector of one kind has a topic such as "delay#2".
  const std::string_view kind = question.topic.name.substr(0, question.topic.name.find('#'));
  if (strict_ && kind != only_fault_) return 0;
  if (question.chance >= 1) return 1;
  if (faultless_) return 0;
  if (only_fault_.empty() || (question.fixed && question.spot.site != Site::birth)) return question.chance;
  if (kind != only_fault_) return 0;
  return question.fixed ? question.chance
                        : std::max(question.chance, std::min(question.chance * rate_alone, highest_chance));
}

}  // namespace lockstep::search
