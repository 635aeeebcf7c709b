#include "cli/subcommands.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"

namespace lockstep {

const std::vector<Verb>& all_verbs() {
  static const std::vector<Verb> verbs = {run_verb(),        compare_verb(), replay_verb(), check_verb(),
                                          merge_verb(),      report_verb(),  list_verb(),   init_verb(),
                                          go_overlay_verb(), help_verb()};
  return verbs;
}

const Verb& verb_named(const std::string& name) {
  std::vector<std::string> names;
  for (const Verb& verb : all_verbs()) {
    if (verb.name == name) return verb;
    names.emplace_back(verb.name);
  }
  if (name.starts_with('-'))
    throw InputError("the verb comes first, and flags such as " + name + " after it; see `lockstep --help`");
  std::string advice = suggestion(name, names);
  if (name.ends_with(".toml")) advice = "; to run a scenario: lockstep run " + shell_word(name);
  if (name.ends_with(".lua"))
    advice = "; to run a lock's recipe: lockstep run lock --recipe " + shell_word(name);
  throw InputError("unknown verb \"" + name + "\"" + advice);
}

}  // namespace lockstep
