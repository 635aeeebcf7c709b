#pragma once

#include "lua/lua_sandbox.hpp"
#include "targets/lua/quantity_use.hpp"
#include "workload/client.hpp"

namespace lockstep::lua {

// The Lua state that the clients of one recipe share.
class RecipeSandbox : public LuaSandbox {
 public:
  struct Instance {
    LuaRef recipe;  // what the file returned
    LuaRef client;  // `c`
  };

  explicit RecipeSandbox(RecipeFiles recipe_files) : LuaSandbox(std::move(recipe_files), "recipe") {}

  // See Workload::default_functions.
  void define_defaults(std::string_view source);
  // Runs the file afresh.
  Instance instantiate(const ClientOptions& client_options);
  const std::string& sha_of(std::string_view source);

  std::optional<QuantityUse> dry_run;  // if set, the fields that calls read are noted too

 private:
  std::map<std::string, std::string, std::less<>> shas_;
};

}  // namespace lockstep::lua
