#include "client/lua_recipe.hpp"

#include "client/lua_client.hpp"
#include "client/lua_traits.hpp"

namespace lockstep {

LuaRecipe::LuaRecipe(RecipeFiles files)
    : sandbox_(std::make_unique<LuaSandbox>(std::move(files))), traits_(read_traits(*sandbox_)) {}

LuaRecipe::~LuaRecipe() = default;

std::unique_ptr<Client> LuaRecipe::make_client(Stage& stage, const Briefing& briefing) {
  return std::make_unique<LuaClient>(*sandbox_, stage, briefing);
}

const RecipeFiles& LuaRecipe::files() const { return sandbox_->files; }

}  // namespace lockstep
