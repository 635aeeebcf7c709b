#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace lockstep::lua {

// The text of a recipe, and of every file that it has asked for with `script`, byte for byte.
struct RecipeFiles {
  static RecipeFiles read(const std::filesystem::path& file);

  // Reads the file on first use. Throws InputError.
  const std::string& script(const std::string& script_name);
  // As error messages name it.
  [[nodiscard]] std::string script_path(const std::string& script_name) const;

  std::string name;  // as error messages name it
  std::string text;
  std::map<std::string, std::string> scripts;
  std::optional<std::filesystem::path> folder;  // absent in a replay, which brings its files along
};

}  // namespace lockstep::lua
