#include "scenario/paths.hpp"

namespace lockstep::scenario {
namespace fs = std::filesystem;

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

}  // namespace lockstep::scenario
