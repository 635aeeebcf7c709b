#include "cli/subcommands.hpp"

#include "base/errors.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace lockstep::cli {

const std::vector<Subcommand>& all_subcommands() {
  static const std::vector<Subcommand> subcommands = {
      run_command(),    compare_command(), replay_command(), check_command(),      merge_command(),
      report_command(), list_command(),    init_command(),   go_overlay_command(), help_command()};
  return subcommands;
}

const Subcommand& subcommand_named(const std::string& name) {
  const auto found = std::ranges::find(all_subcommands(), name, &Subcommand::name);
  if (found != all_subcommands().end()) return *found;
  if (name.starts_with('-'))
    throw InputError("the subcommand comes first, and flags such as " + name +
                     " after it; see `lockstep --help`");
  std::string advice = suggestion(name, each_name(all_subcommands()));
  if (name.ends_with(".toml")) advice = "; to run a scenario: lockstep run " + shell_word(name);
  if (name.ends_with(".lua"))
    advice = "; to run a lock's recipe: lockstep run lock --recipe " + shell_word(name);
  throw InputError("unknown subcommand \"" + name + "\"" + advice);
}

}  // namespace lockstep::cli
