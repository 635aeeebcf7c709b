#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace lockstep::run {

// The folder that receives a run's files.
class Output {
 public:
  // Makes the folder, and proves that it can be written. Throws InputError.
  explicit Output(std::filesystem::path folder);

  // A name for one run's files, made of safe characters and not given out before.
  std::string reserve_name(const std::string& scenario, const std::string& recipe);
  // Removes what the run of that name has written, and frees the name.
  void discard(const std::string& name);
  // Where a file with this relative path goes. Its folder is made.
  [[nodiscard]] std::filesystem::path place(const std::string& relative) const;
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path folder_;
  std::set<std::string> names_;
};

}  // namespace lockstep::run
