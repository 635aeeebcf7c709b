#include "scenario/library.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "scenario/value.hpp"

namespace lockstep::scenario {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_entries_searched = 100'000;

// Hidden files and folders are left out: editors and archivers make them. So are an adapter's npm packages.
std::vector<fs::path> files_below(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files;
  if (!is_folder(folder)) return files;
  const auto refusal = [&](std::string_view cause) {
    return InputError(printable(fmt::format("cannot search {}: {}", folder.string(), cause)));
  };
  std::size_t searched = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (++searched > most_entries_searched) {
      throw refusal(fmt::format("it holds over {} files", most_entries_searched));
    }
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.') || path.filename() == "node_modules") {
      entry.disable_recursion_pending();
    } else if (path.extension() == extension && !is_folder(path)) {
      files.push_back(path);
    }
  }
  if (error) throw refusal(error.message());
  std::ranges::sort(files);
  return files;
}

std::vector<BuiltIn> built_in(std::string_view folder_name, std::string_view extension) {
  const fs::path folder = built_in_root() / folder_name;
  std::vector<BuiltIn> found;
  for (const fs::path& file : files_below(folder, extension)) {
    found.push_back({.name = file.lexically_relative(folder).replace_extension().string(), .file = file});
  }
  std::ranges::sort(found, {}, &BuiltIn::name);
  return found;
}

// "scenarios/catalogue/" is "catalogue", and "scenarios" is "".
std::string short_name(std::string name) {
  while (name.size() > 1 && name.ends_with('/')) name.pop_back();
  if (name == "scenarios") return "";
  if (name.starts_with("scenarios/")) name.erase(0, name.find('/') + 1);
  if (name.ends_with(".toml") && name != ".toml") name.erase(name.rfind('.'));
  return name;
}

std::vector<fs::path> built_in_matches(const std::string& name) {
  std::vector<fs::path> files;
  for (const BuiltIn& scenario : built_in_scenarios()) {
    if (scenario.name == name) return {scenario.file};
    if (name.empty() || scenario.name.starts_with(name + "/")) files.push_back(scenario.file);
  }
  return files;
}

std::string advice_for(const std::string& argument) {
  if (is_file(argument + ".toml")) return suggestion(argument, {argument + ".toml"});
  std::vector<std::string> names;
  for (const BuiltIn& scenario : built_in_scenarios()) {
    const std::string folder = fs::path(scenario.name).parent_path().string();
    if (!folder.empty()) add_once(names, folder);
    names.push_back(scenario.name);
  }
  return suggestion(short_name(argument), names);
}

}  // namespace

fs::path file_named(const std::string& name, const Value& place, const fs::path& folder) {
  const fs::path file = place.from_flag ? fs::path(name) : folder / name;
  // Behind a symbolic link, ".." is not the folder that the path shows.
  return contains(file, fs::path("..")) ? file : file.lexically_normal();
}

fs::path identity_of(const fs::path& file) {
  std::error_code error;
  const fs::path canonical = fs::weakly_canonical(fs::absolute(file, error), error);
  return error ? file : canonical;
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) && !is_folder(path);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::vector<fs::path> find_scenarios(const std::string& argument) {
  if (trimmed(argument).empty()) throw InputError("the name of a scenario is empty");
  if (is_file(argument)) return {argument};
  auto files = files_below(argument, ".toml");
  if (files.empty()) files = built_in_matches(short_name(argument));
  // A loose spelling must not put a built-in scenario in the place of a user's file.
  const bool may_be_own = argument.ends_with(".toml") || is_folder(argument) || is_file(argument + ".toml");
  if (files.empty() && !may_be_own) files = built_in_matches(short_name(plain_name(argument)));
  if (!files.empty()) return files;
  if (is_folder(argument)) {
    throw InputError(printable(fmt::format("the folder {} holds no scenario (*.toml)", argument)));
  }
  throw InputError(printable(
      fmt::format("no file, folder or built-in scenario is named \"{}\"{}", argument, advice_for(argument))));
}

std::vector<BuiltIn> built_in_recipes() { return built_in("lua", ".lua"); }
std::vector<BuiltIn> built_in_scenarios() { return built_in("scenarios", ".toml"); }
std::vector<BuiltIn> built_in_profiles() { return built_in("faults", ".toml"); }

std::vector<BuiltIn> built_in_starters() { return built_in("templates/recipes", ".lua"); }

std::string summary_of(const fs::path& toml_file) {
  const Value root = read_toml(toml_file);
  const Value* summary = root.find("summary");
  return summary == nullptr ? "" : summary->text();
}

}  // namespace lockstep::scenario
