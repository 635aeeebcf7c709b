#include "lua/recipe_files.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/files.hpp"

namespace lockstep::lua {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t most_scripts = 1000;
constexpr std::size_t most_bytes_of_scripts = std::size_t{16} << 20U;

std::string similar_file(const fs::path& missing) {
  std::vector<std::string> names;
  std::error_code ignored;
  const fs::path folder = missing.has_parent_path() ? missing.parent_path() : ".";
  for (const auto& entry : fs::directory_iterator(folder, ignored)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  const auto close = nearest(missing.filename().string(), names);
  return close ? suggestion(*close, {*close}) : "";
}

}  // namespace

RecipeFiles RecipeFiles::read(const fs::path& file) {
  return {.name = file.lexically_normal(), .text = read_text_file(file), .folder = file.parent_path()};
}

const std::string& RecipeFiles::script(const std::string& script_name) {
  if (const auto known = scripts.find(script_name); known != scripts.end()) return known->second;
  if (!folder) throw InputError("the replay file does not hold the script \"" + script_name + "\"");
  const fs::path file = script_path(script_name);
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored))
    throw InputError("there is no script file " + file.string() + similar_file(file));
  std::string script_text = read_text_file(file);
  std::size_t bytes = script_text.size();
  for (const auto& [known_name, known_text] : scripts) bytes += known_text.size();
  if (scripts.size() == most_scripts || bytes > most_bytes_of_scripts) {
    throw InputError(fmt::format("a recipe may load at most {} scripts, of {} MiB together", most_scripts,
                                 most_bytes_of_scripts >> 20U));
  }
  return scripts.emplace(script_name, std::move(script_text)).first->second;
}

std::string RecipeFiles::script_path(const std::string& script_name) const {
  return folder ? (*folder / script_name).string() : script_name;
}

}  // namespace lockstep::lua
