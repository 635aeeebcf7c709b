#include "scenario/servers_table.hpp"

namespace lockstep::scenario {

void read_servers(const Value& root, const std::filesystem::path& /*folder*/,
                  std::vector<RecipeSource>& /*recipes*/) {
  if (const Value* table = root.find("servers")) table->refuse("[servers] is not supported");
}

}  // namespace lockstep::scenario
