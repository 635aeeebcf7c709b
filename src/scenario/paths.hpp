#pragma once

#include <filesystem>

#include "scenario/library.hpp"
#include "scenario/value.hpp"

namespace lockstep::scenario {

// The file that `name` means at that place: relative to `folder`, or to the working directory in a flag.
std::filesystem::path file_named(const std::string& name, const Value& place,
                                 const std::filesystem::path& folder);

// The same for every spelling of one file, which need not exist.
std::filesystem::path identity_of(const std::filesystem::path& file);

// These answer "no" where std::filesystem would throw.
bool is_file(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);

}  // namespace lockstep::scenario
