#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace lockstep::scenario {

// The scenario files that an argument means: a file, a folder (all below it, sorted), or the built-in
// scenario or folder of that name, with or without "scenarios/" and ".toml". Throws InputError.
std::vector<std::filesystem::path> find_scenarios(const std::string& argument);

// The file of the recipe that --recipe names. Throws InputError.
std::filesystem::path find_recipe(const std::string& argument);

struct BuiltIn {
  std::string name;  // as users type it: its path below its folder, without the extension
  std::filesystem::path file;
};

// Each sorted by name.
std::vector<BuiltIn> built_in_recipes();
std::vector<BuiltIn> built_in_scenarios();
std::vector<BuiltIn> built_in_profiles();
std::vector<BuiltIn> built_in_starters();

// The `summary` of a scenario or a profile, without validating the rest.
std::string summary_of(const std::filesystem::path& toml_file);

}  // namespace lockstep::scenario
