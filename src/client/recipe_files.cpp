#include "client/recipe_files.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace lockstep {
namespace fs = std::filesystem;
namespace {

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
  return scripts.emplace(script_name, read_text_file(file)).first->second;
}

std::string RecipeFiles::script_path(const std::string& script_name) const {
  return folder ? (*folder / script_name).string() : script_name;
}

}  // namespace lockstep
