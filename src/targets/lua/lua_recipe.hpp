// This module runs a Lua recipe as a Target, in a sandbox with limits on instructions and memory. A recipe
// reaches servers, time and random numbers only through the harness, so a trial repeats. Its functions'
// arguments and results follow from each operation's OpSpec.
#pragma once

#include "lua/recipe_files.hpp"
#include "workload/client.hpp"

namespace lockstep::lua {

class RecipeSandbox;

// A recipe in Lua. A mistake in it is an InputError, with the file and the line, whenever it shows.
class LuaRecipe final : public Target {
 public:
  // `expected` is the scenario's workload, which may be a user's own.
  explicit LuaRecipe(RecipeFiles files, const Workload* expected = nullptr);
  ~LuaRecipe() override;

  [[nodiscard]] const RecipeTraits& traits() const override { return traits_; }
  std::unique_ptr<Client> make_client(TrialContext& context, const ClientOptions& client_options) override;
  // With the scripts that it has read so far.
  [[nodiscard]] const RecipeFiles& files() const;

  // From now on it notes which fields of their arguments the recipe's functions read.
  void begin_dry_run();
  // Their names; "later_items" if it looked beyond the first of `items`, and "all" if it went through a whole
  // table.
  [[nodiscard]] std::set<std::string, std::less<>> fields_read() const;
  // Whether it reads a quantity only to hand it to a script that does not use it.
  [[nodiscard]] bool drops_quantity() const;

 private:
  std::unique_ptr<RecipeSandbox> sandbox_;
  RecipeTraits traits_;
};

}  // namespace lockstep::lua
