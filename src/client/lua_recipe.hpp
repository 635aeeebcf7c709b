#pragma once

#include "client/client.hpp"
#include "client/recipe_files.hpp"

namespace lockstep {

class LuaSandbox;

// A recipe in Lua. A mistake in it is an InputError, with the file and the line, whenever it shows.
class LuaRecipe final : public Subject {
 public:
  explicit LuaRecipe(RecipeFiles files);
  ~LuaRecipe() override;

  [[nodiscard]] const RecipeTraits& traits() const override { return traits_; }
  std::unique_ptr<Client> make_client(Stage& stage, const Briefing& briefing) override;
  // With the scripts that it has read so far.
  [[nodiscard]] const RecipeFiles& files() const;

 private:
  std::unique_ptr<LuaSandbox> sandbox_;
  RecipeTraits traits_;
};

}  // namespace lockstep
