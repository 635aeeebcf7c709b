#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/subcommands.hpp"
#include "faults/table.hpp"
#include "report/columns.hpp"
#include "scenario/library.hpp"
#include "targets/lua/lua_recipe.hpp"
#include "workloads/table.hpp"

namespace lockstep::cli {
namespace {

using report::Rows;

Rows recipes() {
  Rows rows;
  for (const scenario::BuiltIn& recipe : scenario::built_in_recipes()) {
    rows.push_back({{recipe.name}, {lua::LuaRecipe(lua::RecipeFiles::read(recipe.file)).traits().summary}});
  }
  return rows;
}

std::vector<report::Cell> row_of(const auto& kind, const auto& applies_to) {
  std::vector<std::string> workloads;
  for (const Workload* workload : all_workloads()) {
    if (applies_to(*workload)) workloads.emplace_back(workload->name());
  }
  return {{std::string(kind.name)},
          {workloads.size() == all_workloads().size() ? "all" : joined(workloads, ", "), report::Color::dim},
          {std::string(kind.summary)}};
}

Rows fault_rows() {
  Rows rows;
  for (const FaultKind& kind : all_faults())
    rows.push_back(row_of(kind, [&](const Workload& workload) { return kind.applies_to(*workload.schema); }));
  return rows;
}

Rows check_rows() {
  Rows rows;
  for (const CheckKind* kind : all_checks())
    rows.push_back(
        row_of(*kind, [&](const Workload& workload) { return workload.checks.find(kind->name) != nullptr; }));
  return rows;
}

Rows toml_files(const std::vector<scenario::BuiltIn>& files) {
  Rows rows;
  for (const scenario::BuiltIn& file : files)
    rows.push_back({{file.name}, {scenario::summary_of(file.file)}});
  return rows;
}

struct Section {
  std::string_view name;
  std::string_view heading;
  Rows (*rows)();
};

constexpr std::array sections = {
    Section{"recipes", "Recipes", recipes},
    Section{"faults", "Faults", fault_rows},
    Section{"profiles", "Fault profiles", [] { return toml_files(scenario::built_in_profiles()); }},
    Section{"checks", "Checks", check_rows},
    Section{"scenarios", "Scenarios", [] { return toml_files(scenario::built_in_scenarios()); }},
};

Exit perform_list(const Flags& flags) {
  const std::vector<std::string> names = each_name(sections);
  for (const std::string& wanted : flags.operands()) {
    if (!contains(names, wanted))
      throw InputError(fmt::format("there is no list of \"{}\"{}", wanted, suggestion(wanted, names)));
  }

  const report::Painter painter = report::Painter::for_stdout();
  std::vector<std::string> parts;
  for (const Section& section : sections) {
    if (!flags.operands().empty() && !contains(flags.operands(), section.name)) continue;
    parts.push_back(painter.line(section.heading, report::Color::bold) +
                    report::in_columns(section.rows(), 2, painter));
  }
  print(joined(parts, "\n"));
  return Exit::pass;
}

}  // namespace

Subcommand list_command() {
  return {.name = "list",
          .summary = "Show the built-in recipes, faults, checks and scenarios",
          .operands = "[" + joined(each_name(sections), "|") + "]...",
          .description = "Shows what is built in, each with its summary.",
          .examples = {{"Everything", "list"}, {"The names that --faults takes", "list faults profiles"}},
          .perform = perform_list};
}

}  // namespace lockstep::cli
