#pragma once

#include "scenario/scenario.hpp"
#include "scenario/value.hpp"

namespace lockstep::scenario {

// The file that a recipe's name means at that place, whether or not it exists.
std::filesystem::path recipe_file(const std::string& typed, const Value& place,
                                  const std::filesystem::path& folder);

// The same for every way to write one entry of `recipes`.
std::filesystem::path entry_identity(const RecipeSource& entry);
// The file need not exist.
RecipeSource read_entry(const Value& item, const std::filesystem::path& folder);

// At least one, each existing and listed once.
std::vector<RecipeSource> read_recipes(const Value& root, const std::filesystem::path& folder);

}  // namespace lockstep::scenario
