#include "program/program.hpp"

namespace lockstep::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using Init = ProgramTest;

// The slip that a starter recipe's comment invites, and the check that must catch it.
struct Slip {
  std::string workload;
  std::string sound;
  std::string broken;
  std::string check;
};

std::ostream& operator<<(std::ostream& out, const Slip& slip) { return out << slip.workload; }

class InitWorkload : public ProgramTest, public ::testing::WithParamInterface<Slip> {};

TEST_P(InitWorkload, PassesAsWrittenAndFailsOnceBroken) {
  const Slip& slip = GetParam();
  ASSERT_EQ(lockstep({"init", slip.workload}).status, 0);
  const Words run = {"run", "lockstep-tests", "--trials", "100", "--jobs", "1", "--fail-fast"};
  const Ran sound = lockstep(run);
  ASSERT_EQ(sound.status, 0) << sound.out << sound.err;
  EXPECT_EQ(report()["runs"].size(), 1);

  const std::string file = "lockstep-tests/" + slip.workload + ".lua";
  std::string recipe = read(file);
  write(file, recipe.replace(recipe.rfind(slip.sound), slip.sound.size(), slip.broken));
  const Ran broken = lockstep(run);
  EXPECT_EQ(broken.status, 1) << broken.out << broken.err;
  EXPECT_EQ(report()["runs"][0]["checks"][slip.check]["result"], "violated") << broken.out;
}

const char* const comparison = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end";

INSTANTIATE_TEST_SUITE_P(
    Each, InitWorkload,
    ::testing::Values(Slip{"lock", comparison, "", "lease-exclusion"},
                      Slip{"joint-lock", "unpack(KEYS)", "KEYS[1]", "lease-exclusion"},
                      Slip{"stock", "left < wanted", "left < 1", "no-overdraft"},
                      Slip{"limiter", "redis.call('PEXPIRE', KEYS[1], ARGV[2])", "", "progress"},
                      Slip{"register", comparison, "", "linearizable"},
                      Slip{"queue", "'ZADD', KEYS[1], now + ARGV[1],", "'ZREM', KEYS[1],", "no-lost-task"}));

TEST_F(Init, WritesALockAndAGitHubJobByDefault) {
  const Ran ran = lockstep({"init"});
  EXPECT_THAT(ran.out, AllOf(HasSubstr("lockstep run lockstep-tests/lock.toml"),
                             HasSubstr("LOCKSTEP_ARCHIVE_URL"), HasSubstr("LOCKSTEP_GIT_URL")));
  EXPECT_THAT(read(".github/workflows/lockstep.yml"), HasSubstr("lockstep run lockstep-tests "));
}

TEST_F(Init, LeavesGitLabsOwnFileAloneAndSaysWhatToAdd) {
  write("my app/.gitlab-ci.yml", "mine");
  const Ran ran = lockstep({"init", "stock", "--ci", "gitlab", "--dir", "my app"});
  EXPECT_THAT(ran.out, AllOf(HasSubstr("lockstep run 'my app/lockstep-tests/stock.toml'"),
                             HasSubstr("- local: .gitlab/lockstep.yml")));
  EXPECT_THAT(read("my app/.gitlab/lockstep.yml"), HasSubstr("lockstep run lockstep-tests "));
  EXPECT_EQ(read("my app/.gitlab-ci.yml"), "mine");
}

TEST_F(Init, WritesNothingIfAnyFileExists) {
  write("lockstep-tests/lock.lua", "mine");
  fs::create_directories(folder() / ".github/workflows");
  fs::create_symlink("nowhere", folder() / ".github/workflows/lockstep.yml");
  const Ran ran = lockstep({"init"});
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, HasSubstr("lockstep-tests/lock.lua and .github/workflows/lockstep.yml already exist"));
  EXPECT_EQ(lockstep({"init", "--dir", "new/.."}).status, 2);
  EXPECT_EQ(read("lockstep-tests/lock.lua"), "mine");
  EXPECT_FALSE(fs::exists(folder() / "lockstep-tests/lock.toml"));
}

TEST_F(Init, AddsASecondWorkloadBesideTheFirstJob) {
  ASSERT_EQ(lockstep({"init"}).status, 0);
  EXPECT_THAT(lockstep({"init", "queue"}).err, HasSubstr("--ci none"));
  EXPECT_EQ(lockstep({"init", "queue", "--ci", "none"}).status, 0);
  EXPECT_THAT(read("lockstep-tests/queue.toml"), HasSubstr("./queue.lua"));
}

TEST_F(Init, TakesBackWhatItWroteIfItCannotFinish) {
  write(".github", "a file");
  const Ran ran = lockstep({"init"});
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, HasSubstr("cannot make the folder .github"));
  EXPECT_FALSE(fs::exists(folder() / "lockstep-tests"));
}

TEST_F(Init, NamesBadArguments) {
  const std::map<Words, std::string> refusals = {{{"init", "lokc"}, "did you mean \"lock\"?"},
                                                 {{"init", "--ci", "jenkins"}, "github, gitlab, none"},
                                                 {{"init", "lock", "here"}, "--dir"}};
  for (const auto& [arguments, message] : refusals) {
    const Ran ran = lockstep(arguments);
    EXPECT_EQ(ran.status, 2);
    EXPECT_THAT(ran.err, HasSubstr(message));
  }
  EXPECT_FALSE(fs::exists(folder() / "lockstep-tests"));
}

}  // namespace
}  // namespace lockstep::testing
