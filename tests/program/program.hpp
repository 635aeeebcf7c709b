#pragma once

#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <sys/types.h>

#include "support/scratch_folder.hpp"

namespace lockstep::testing {

using Words = std::vector<std::string>;

struct [[nodiscard]] Ran {
  int status = 0;  // as a shell gives it: 128 + n after signal n
  std::string out;
  std::string err;
};

// Uses the built program as a user does, from a folder of the test's own.
class ProgramTest : public ::testing::Test {
 protected:
  Ran lockstep(const Words& arguments) { return finish(start(arguments)); }
  // `environment` holds NAME=value.
  pid_t start(const Words& arguments, const Words& environment = {});
  Ran finish(pid_t process);

  // Paths are relative to the folder, whose subfolders are made as needed.
  void write(const std::string& path, std::string_view content) const;
  [[nodiscard]] std::string read(const std::string& path) const;
  [[nodiscard]] nlohmann::json report(const std::string& out = "lockstep-out") const;
  [[nodiscard]] const std::filesystem::path& folder() const { return scratch_.path(); }

 private:
  ScratchFolder scratch_;
};

}  // namespace lockstep::testing
