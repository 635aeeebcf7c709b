#include "targets/lua/lua_recipe.hpp"

#include "targets/lua/lua_client.hpp"
#include "targets/lua/lua_traits.hpp"
#include "targets/lua/lua_values.hpp"
#include "workload/workload.hpp"

namespace lockstep::lua {

LuaRecipe::LuaRecipe(RecipeFiles files)
    : sandbox_(std::make_unique<LuaSandbox>(std::move(files))), traits_(read_traits(*sandbox_)) {
  sandbox_->define_defaults(traits_.workload->default_functions);
}

LuaRecipe::~LuaRecipe() = default;

std::unique_ptr<Client> LuaRecipe::make_client(TrialContext& context, const ClientOptions& client_options) {
  return std::make_unique<LuaClient>(*sandbox_, context, client_options);
}

void LuaRecipe::begin_dry_run() { sandbox_->dry_run.emplace(); }

std::set<std::string, std::less<>> LuaRecipe::fields_read() const {
  const LuaThread thread = sandbox_->new_thread();
  sandbox_->push_export(thread.state, "fields_read");
  const std::vector<std::string> names = field_names(thread.state, 1);
  return {names.begin(), names.end()};
}

bool LuaRecipe::drops_quantity() const { return sandbox_->dry_run && sandbox_->dry_run->unused(); }

const RecipeFiles& LuaRecipe::files() const { return sandbox_->files; }

}  // namespace lockstep::lua
