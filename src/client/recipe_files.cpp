#include "client/recipe_files.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "base/encoding.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/input_file.hpp"
#include "base/text.hpp"
#include "base/typed.hpp"
#include "redis/resp.hpp"

namespace lockstep {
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

bool lost_no_break_spaces(std::string_view text, std::string_view tidy) {
  const auto beyond_ascii = [](unsigned char byte) { return byte >= 0x80; };
  return std::ranges::count_if(tidy, beyond_ascii) != std::ranges::count_if(text, beyond_ascii);
}

// Such a recipe may have a hash from anywhere, which only the script's very bytes match.
bool calls_by_hash(const std::string& recipe) { return strcasestr(recipe.c_str(), "EVALSHA") != nullptr; }

void warn_of(const fs::path& file, std::string_view blemish) {
  const std::string notice = fmt::format(
      "lockstep: {} has {}, which Redis may refuse in a script; it is tested without them, so deploy plain "
      "UTF-8\n",
      printable(file.string()), blemish);
  std::fputs(notice.c_str(), stderr);
}

// A server knows a script by its hash, which must not depend on the editor. Any other file may be data.
std::string read_script(const fs::path& file, const std::string& recipe) {
  try {
    const std::string bytes = InputFile(file).read_all(largest_source_file);
    std::string text = decoded(bytes);
    if (file.extension() != ".lua") return text;
    refuse_unless_text(text);
    const bool as_saved = calls_by_hash(recipe) || recipe.find(redis::script_sha(text)) != std::string::npos;
    std::string tidy = as_saved ? text : tidied(text, Language::lua);
    if (text != bytes || lost_no_break_spaces(text, tidy))
      warn_of(file, "a byte-order mark or no-break spaces");
    while (!as_saved && tidy.ends_with("\n\n")) tidy.pop_back();
    return tidy;
  } catch (const Unreadable& cause) {
    cause.blame(file.string());
  }
}

}  // namespace

RecipeFiles RecipeFiles::read(const fs::path& file) {
  const std::string saved = read_text_file(file);
  std::string tidy = calls_by_hash(saved) ? saved : tidied(saved, Language::lua);
  if (lost_no_break_spaces(saved, tidy)) warn_of(file, "no-break spaces");
  return {.name = file.lexically_normal(), .text = std::move(tidy), .folder = file.parent_path()};
}

const std::string& RecipeFiles::script(const std::string& script_name) {
  if (const auto known = scripts.find(script_name); known != scripts.end()) return known->second;
  if (!folder) throw InputError("the replay file does not hold the script \"" + script_name + "\"");
  const fs::path file = script_path(script_name);
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored))
    throw InputError("there is no script file " + file.string() + similar_file(file));
  std::string script_text = read_script(file, text);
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

}  // namespace lockstep
