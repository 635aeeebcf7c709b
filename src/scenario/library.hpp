#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "scenario/value.hpp"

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

// The file that `name` means at that place: relative to `folder`, or to the working directory in a flag.
std::filesystem::path file_named(const std::string& name, const Value& place,
                                 const std::filesystem::path& folder);

// The same for every spelling of one file, which need not exist.
std::filesystem::path identity_of(const std::filesystem::path& file);

// These answer "no" where std::filesystem would throw.
bool is_file(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);

}  // namespace lockstep::scenario
