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
                      Slip{"read-write-lock", "'EXISTS', KEYS[1], KEYS[2]", "'EXISTS', KEYS[1]",
                           "lease-exclusion"},
                      Slip{"leader-election", std::string(comparison) + "\n  return redis.call('PEXPIRE'",
                           "return redis.call('PEXPIRE'", "steps-down"},
                      Slip{"stock", "left < wanted", "left < 1", "no-overdraft"},
                      Slip{"limiter", "redis.call('PEXPIRE', KEYS[1], ARGV[2])", "", "progress"},
                      Slip{"cache", comparison, "", "no-stale-read"},
                      Slip{"idempotency", "return 'answer:failed'", "return 'yours'", "at-most-once"},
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

// tests/adapters/init_test.py runs these gates.
TEST_F(Init, GivesAnAdapterAJobThatSetsItsLanguageUpAndBuildsFirst) {
  const std::map<std::string, Words> jobs = {{"node", {"node:20-bookworm", "npm install"}},
                                             {"python", {"python3-venv", "pip install"}},
                                             {"java", {"default-jdk-headless maven", "mvn "}},
                                             {"go", {"golang:1.26-bookworm", "$(lockstep go-overlay)"}}};
  const std::map<std::string, std::string> files = {{"github", "/.github/workflows/lockstep.yml"},
                                                    {"gitlab", "/.gitlab/lockstep.yml"}};
  for (const auto& [language, words] : jobs) {
    for (const auto& [ci, file] : files) {
      const std::string root = language + ci;
      const Ran ran = lockstep({"init", "joint-lock", "--adapter", language, "--ci", ci, "--dir", root});
      ASSERT_EQ(ran.status, 0) << ran.err;
      EXPECT_THAT(ran.out, HasSubstr(words[1]));
      const std::string job = read(root + file);
      EXPECT_LT(job.find(words[0]), job.find("tar --extract")) << job;
      EXPECT_LT(job.find("tar --extract"), job.find(words[1])) << job;
      EXPECT_LT(job.find(words[1]), job.find("lockstep run lockstep-tests ")) << job;
      EXPECT_THAT(read(root + "/lockstep-tests/joint-lock.toml"), HasSubstr("adapter = "));
    }
  }
}

TEST_F(Init, KeepsWhatAdaptersShareButRefusesAnAdapterThatExists) {
  write("lockstep-tests/connect.py", "mine");
  write("lockstep-tests/queue_adapter.py", "mine");
  EXPECT_THAT(lockstep({"init", "queue", "--adapter", "python"}).err,
              HasSubstr("lockstep-tests/queue_adapter.py already exists"));
  EXPECT_FALSE(fs::exists(folder() / "lockstep-tests/lockstep.py"));

  EXPECT_THAT(lockstep({"init", "--adapter", "python"}).out,
              HasSubstr("Kept your lockstep-tests/connect.py"));
  EXPECT_EQ(read("lockstep-tests/connect.py"), "mine");
  EXPECT_THAT(read("lockstep-tests/lockstep.py"), HasSubstr("def serve("));
}

TEST_F(Init, ItsJobTakesNoFileOfAnNpmPackageForAScenario) {
  ASSERT_EQ(lockstep({"init"}).status, 0);
  write("lockstep-tests/node_modules/library/Cargo.toml", "[package]");
  const Ran ran = lockstep({"run", "lockstep-tests", "--trials", "100", "--jobs", "1"});
  EXPECT_EQ(ran.status, 0) << ran.err;
}

TEST_F(Init, NamesBadArguments) {
  const std::map<Words, std::string> refusals = {
      {{"init", "lokc"}, "did you mean \"lock\"?"},
      {{"init", "--ci", "jenkins"}, "github, gitlab, none"},
      {{"init", "--adapter", "rust"}, "node, python, java and go"},
      {{"init", "--adapter", "python3 mine.py"}, "unknown language"},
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
