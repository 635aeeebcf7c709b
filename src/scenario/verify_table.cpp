#include "scenario/verify_table.hpp"

#include "scenario/commands.hpp"
#include "workload/servers_spec.hpp"
#include "workload/verify_spec.hpp"

namespace lockstep::scenario {

void read_verify(const Value& root, const std::filesystem::path& folder, std::vector<RecipeSource>& recipes) {
  const Value* table = root.find("verify");
  if (table == nullptr) return;
  table->allow_only({"command", "reset", "timeout"});
  // As with --adapter, a path in a flag is one of the working directory.
  const bool from_flags = std::ranges::all_of(
      table->members(), [](const Value& member) { return member.from_flag || member.key == "timeout"; });
  for (RecipeSource& recipe : recipes) {
    std::vector<std::string> known = {"dir", "redis", "redis_host", "redis_port"};
    for (const std::string& name :
         recipe.servers ? each_name(recipe.servers->servers) : std::vector<std::string>())
      known.push_back(name + "_port");
    const auto spec = std::make_shared<VerifySpec>();
    spec->folder = from_flags ? std::filesystem::path() : folder;
    spec->command = read_command(table->needed("command"), "the command of [verify]", known);
    if (const Value* reset = table->find("reset"))
      spec->reset = read_command(*reset, "the `reset` of [verify]", known);
    if (const Value* timeout = table->find("timeout"))
      spec->timeout = timeout->duration(std::chrono::milliseconds(1), std::chrono::hours(1));
    recipe.verify = spec;
  }
}

}  // namespace lockstep::scenario
