#include "cli/subcommands.hpp"

#include <cstdio>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <fmt/ostream.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "cli/run_flags.hpp"

namespace lockstep::cli {
namespace {

namespace po = boost::program_options;

po::options_description described(const std::vector<Flag>& known) {
  constexpr unsigned help_width = 100;
  po::options_description description("Flags", help_width);
  for (const Flag& flag : known) {
    if (flag.value.empty()) {
      description.add_options()(flag.name.c_str(), flag.help.c_str());
    } else {
      description.add_options()(flag.name.c_str(), po::value<std::string>()->value_name(flag.value),
                                flag.help.c_str());
    }
  }
  description.add_options()("help,h", "show this help");
  return description;
}

std::string advice_on(const std::string& unknown, const Subcommand& subcommand) {
  std::vector<std::string> names = {"--help"};
  for (const Flag& flag : subcommand.flags) {
    // As in --live, for --mode live.
    if (unknown.starts_with("--") && contains_text(flag.value, "|") &&
        contains_text(fmt::format("|{}|", flag.value), fmt::format("|{}|", unknown.substr(2))))
      return fmt::format("did you mean \"--{} {}\"?", flag.name, unknown.substr(2));
    names.push_back("--" + flag.name);
  }
  if (const auto close = nearest(unknown, names)) return fmt::format("did you mean \"{}\"?", *close);
  return fmt::format("`lockstep help {}` shows the flags", subcommand.name);
}

}  // namespace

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
  if (name.ends_with(".lua")) advice = "; to run a recipe: " + command_for_recipe(name);
  throw InputError("unknown subcommand \"" + name + "\"" + advice);
}

std::string help_of(const Subcommand& subcommand) {
  std::string examples;
  for (const Example& example : subcommand.examples)
    examples += fmt::format("  # {}\n  lockstep {}\n", example.purpose, example.arguments);
  return fmt::format("Usage: lockstep {} {}{}\n\n{}\n\nExamples:\n{}\n{}", subcommand.name,
                     subcommand.operands, subcommand.flags.empty() ? "" : " [FLAG...]",
                     subcommand.description, examples, fmt::streamed(described(subcommand.flags)));
}

Flags::Flags(const Arguments& arguments, const Subcommand& subcommand) {
  const po::options_description description = described(subcommand.flags);
  // No abbreviations: a later flag could make one ambiguous, and break a user's script.
  const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  try {
    for (const po::option& option :
         po::command_line_parser(arguments).options(description).style(style).run().options) {
      auto& values = option.string_key.empty() ? operands_ : values_[option.string_key];
      values.insert(values.end(), option.value.begin(), option.value.end());
    }
  } catch (const po::unknown_option& error) {
    const std::string name = error.get_option_name().substr(0, error.get_option_name().find('='));
    throw InputError(fmt::format("unknown flag {}; {}", name, advice_on(name, subcommand)));
  } catch (const po::error& error) {
    throw InputError(error.what());
  }
  for (const Flag& flag : subcommand.flags) {
    if (!flag.repeats && values(flag.name).size() > 1)
      throw InputError(fmt::format("--{} may be given only once", flag.name));
  }
}

std::vector<std::string> Flags::values(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>();
}

std::optional<std::string> Flags::value(const std::string& name) const {
  return has(name) ? std::optional(values_.at(name).front()) : std::nullopt;
}

std::optional<int> Flags::integer(const std::string& name, int least, int most) const {
  const auto text = value(name);
  if (!text) return std::nullopt;
  const auto parsed = parse_integer(*text);
  if (parsed && *parsed >= least && *parsed <= most) return static_cast<int>(*parsed);
  throw InputError(fmt::format("--{}: \"{}\" is not a whole number from {} to {}", name, *text, least, most));
}

void print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void print_line(std::string_view text, report::Color color) {
  print(report::Painter::for_stdout().line(text, color));
}

}  // namespace lockstep::cli
