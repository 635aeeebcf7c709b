#include "scenario/verify_table.hpp"

namespace lockstep::scenario {

void read_verify(const Value& root, const std::filesystem::path& /*folder*/,
                 std::vector<RecipeSource>& /*recipes*/) {
  if (const Value* table = root.find("verify")) table->refuse("[verify] is not supported");
}

}  // namespace lockstep::scenario
