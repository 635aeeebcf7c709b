#include <fmt/format.h>
#include <unistd.h>

#include "base/text.hpp"
#include "check/table.hpp"
#include "cli/flags.hpp"
#include "targets/lua/lua_recipe.hpp"
#include "faults/table.hpp"
#include "report/columns.hpp"
#include "scenario/library.hpp"

namespace lockstep {
namespace {

using Rows = std::vector<std::vector<Cell>>;

constexpr std::string_view list_description = R"(Shows what is built in, each with its summary.)";

Rows recipes() {
  Rows rows;
  for (const BuiltIn& recipe : built_in_recipes()) {
    rows.push_back({{recipe.name}, {LuaRecipe(RecipeFiles::read(recipe.file)).traits().summary}});
  }
  return rows;
}

template <typename Kind>
Rows kinds(const std::vector<Kind>& table) {
  Rows rows;
  for (const Kind& kind : table) {
    std::vector<std::string> workloads;
    workloads.reserve(kind.workloads.size());
    for (const Workload workload : kind.workloads) workloads.emplace_back(name_of(workload));
    rows.push_back({{std::string(kind.name)},
                    {workloads.empty() ? "all" : joined(workloads, ", "), Ink::dim},
                    {std::string(kind.summary)}});
  }
  return rows;
}

Rows toml_files(const std::vector<BuiltIn>& files) {
  Rows rows;
  for (const BuiltIn& file : files) rows.push_back({{file.name}, {summary_of(file.file)}});
  return rows;
}

struct Section {
  std::string_view name;
  std::string_view heading;
  Rows (*rows)();
};

constexpr std::array sections = {
    Section{"recipes", "Recipes", recipes},
    Section{"faults", "Faults", [] { return kinds(all_faults()); }},
    Section{"profiles", "Fault profiles", [] { return toml_files(built_in_profiles()); }},
    Section{"checks", "Checks", [] { return kinds(all_checks()); }},
    Section{"scenarios", "Scenarios", [] { return toml_files(built_in_scenarios()); }},
};

std::vector<std::string> section_names() {
  std::vector<std::string> names;
  names.reserve(sections.size());
  for (const Section& section : sections) names.emplace_back(section.name);
  return names;
}

Exit perform_list(const Flags& flags) {
  const std::vector<std::string> names = section_names();
  for (const std::string& wanted : flags.operands()) {
    if (!contains(names, wanted))
      throw InputError(fmt::format("there is no list of \"{}\"{}", wanted, suggestion(wanted, names)));
  }

  const Pen pen = Pen::for_descriptor(STDOUT_FILENO);
  std::vector<std::string> parts;
  for (const Section& section : sections) {
    if (!flags.operands().empty() && !contains(flags.operands(), section.name)) continue;
    parts.push_back(pen(section.heading, Ink::bold) + "\n" + in_columns(section.rows(), 2, pen));
  }
  print(joined(parts, "\n"));
  return Exit::pass;
}

}  // namespace

Verb list_verb() {
  return {.name = "list",
          .summary = "Show the built-in recipes, faults, checks and scenarios",
          .operands = "[" + joined(section_names(), "|") + "]...",
          .description = list_description,
          .examples = {{"Everything", "list"}, {"The names that --faults takes", "list faults profiles"}},
          .perform = perform_list};
}

}  // namespace lockstep
