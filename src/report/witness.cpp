#include "report/witness.hpp"

#include "report/story_draft.hpp"

namespace lockstep::report {
namespace {

Symptoms::Command symptom_of(const Draft& draft) {
  return {draft.line.process, op_of(*draft.span, draft.command->background), draft.title,
          draft.command->words, draft.changed};
}

// The same order or task went out in two calls of one operation.
bool shows_call_twice(const Drafts& drafts, const LineChoice& choice) {
  std::map<std::pair<std::string_view, std::int64_t>, const CallSpan*> calls;
  for (std::size_t index = 0; index < drafts.size(); ++index) {
    const CallSpan* span = drafts[index].span;
    if (!choice.shown[index] || span == nullptr || span->call->subject == 0 || span->refused) continue;
    if (calls.try_emplace({name_of(span->call->op), span->call->subject}, span).first->second != span)
      return true;
  }
  return false;
}

std::optional<Told> tell(const Scene& scene, std::string_view check, const CheckSuite& suite) {
  const StoryScope scope(scene.events, scene.violation, scene.whole);
  Drafts drafts = drafts_of(scene, scope);
  const std::optional<RaceDrafts> race = weigh_race(drafts, scene);
  if (!scene.whole && !race && !scope.focused() && scope.names_many()) clear_suspects(drafts);
  weigh_rare_writes(drafts, scope);
  weigh_faults(drafts, scope);
  if (!scene.whole && !scope.focused()) weigh_counted_keys(drafts, scene.violation);
  if (!scene.whole) clear_other_keys(drafts);
  if (!scene.whole) weigh_context(drafts, scope);
  weigh_transactions(drafts);
  weigh_repeats(drafts);
  const LineChoice choice = choose_lines(drafts, scene.whole, race && scope.names_many());
  if (scene.whole && !choice.complete) return std::nullopt;

  Symptoms symptoms{.check = check,
                    .violation = scene.violation,
                    .rules = scene.rules,
                    .resent = scope.any_resent() || shows_call_twice(drafts, choice),
                    .guessed = scope.any_guessed()};
  for (std::size_t index = 0; index < drafts.size(); ++index) {
    const Draft& draft = drafts[index];
    if (!choice.shown[index]) continue;
    if (draft.command != nullptr) symptoms.commands.push_back(symptom_of(draft));
    if (draft.fault != nullptr) add_once(symptoms.faults, draft.fault->name);
  }
  if (race) {
    const Draft& write = drafts[race->write];
    // Named, since GCC 12 miscompiles a braced list that is assigned to a conditional expression.
    const Symptoms::Race found{symptom_of(drafts[race->read]), symptom_of(drafts[race->rival]),
                               symptom_of(write), *write.key};
    (write.effect == redis::Effect::script ? symptoms.race_into_script : symptoms.race) = found;
  }
  return Told{story_of(drafts, choice), suite.usual_fix == nullptr ? "" : suite.usual_fix(symptoms),
              scene.whole};
}

}  // namespace

Told tell_story(Scene scene, std::string_view check, const CheckSuite& suite) {
  if (std::optional<Told> told = scene.whole ? tell(scene, check, suite) : std::nullopt)
    return std::move(*told);
  const Violation wider = with_earlier_calls(scene.events, scene.violation);
  return tell({scene.events, scene.rules, wider, false, scene.remarks}, check, suite).value();
}

}  // namespace lockstep::report
