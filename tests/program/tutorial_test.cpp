#include <cstdlib>
#include <sstream>

#include <sys/wait.h>

#include "program/broken_checks.hpp"

namespace lockstep::testing {
namespace {

struct Step {
  std::string command;
  int status = 0;
};

// Each line of an `sh` block is a command. One that is meant to fail says so in a comment.
std::vector<Step> steps_in(const std::string& markdown) {
  std::vector<Step> steps;
  std::istringstream lines(markdown);
  bool in_block = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) {
      in_block = line == "```sh";
    } else if (in_block) {
      steps.push_back({line, line.ends_with("# exits with 1") ? 1 : 0});
    }
  }
  return steps;
}

class Tutorial : public ProgramTest {
 protected:
  void SetUp() override {
    std::filesystem::copy(LOCKSTEP_SOURCE_DIR "/examples/flash-sale", folder(),
                          std::filesystem::copy_options::recursive);
  }

  int shell(const std::string& command) {
    write(".step", "unset GITHUB_STEP_SUMMARY\nPATH=\"$1:$PATH\"\n" + command);
    std::ostringstream line;
    line << "cd " << folder() << " && sh .step " << installation_root() / "bin" << " >.said 2>&1";
    const int status = std::system(line.str().c_str());  // NOLINT: the commands are the shell's to run
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
};

TEST_F(Tutorial, FindsTheBugMendsTheScriptAndPasses) {
  std::vector<Names> broken;
  for (const Step& step : steps_in(read("README.md"))) {
    ASSERT_EQ(shell(step.command), step.status) << step.command << "\n" << read(".said");
    if (step.command.starts_with("lockstep run")) broken.push_back(broken_in(report()["runs"][0]));
  }
  EXPECT_THAT(broken, ::testing::ElementsAre(::testing::Contains("no-overdraft"), Names{}, Names{}));
}

TEST_F(Tutorial, ShowsTheRecipeAsItIs) {
  EXPECT_THAT(read("README.md"), ::testing::HasSubstr(read("recipe.lua")));
}

}  // namespace
}  // namespace lockstep::testing
