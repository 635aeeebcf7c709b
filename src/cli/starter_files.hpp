#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"

// What `lockstep init` writes.
namespace lockstep::cli::starter {

// Those that have a file in templates/recipes/, by name.
std::vector<std::string> starters();

// The jobs in templates/ci/ run this folder.
inline constexpr std::string_view tests_folder = "lockstep-tests";

enum class Ci : std::uint8_t { github, gitlab, none };
constexpr auto names_of(Ci) { return name_list("github", "gitlab", "none"); }

// Most projects have a .gitlab-ci.yml already, so GitLab's job is a file to include.
inline constexpr auto job_files = name_list(".github/workflows/lockstep.yml", ".gitlab/lockstep.yml");

enum class Language : std::uint8_t { node, python, java, go };
constexpr auto names_of(Language) { return name_list("node", "python", "java", "go"); }

struct Choice {
  std::string workload;
  // The code under test is an adapter in this language, or a service, or else a recipe.
  std::optional<Language> language;
  bool service = false;
  Ci ci = Ci::none;
  std::filesystem::path root;
};

struct File {
  std::filesystem::path path;
  std::string content;
  std::string_view purpose;
  bool shared = false;  // by the adapters of all workloads, so one that is there already will do
};

inline constexpr std::string_view invariant_purpose = "your own invariant, which is yet to be filled in";

// The scenario, the code under test or a service's invariant if it has one, then the rest.
std::vector<File> files_for(const Choice& choice);

// The shell command that, in the tests' folder, installs the libraries and builds the adapters.
std::string_view build_command(Language language);

}  // namespace lockstep::cli::starter
