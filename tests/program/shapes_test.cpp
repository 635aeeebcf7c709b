// Recipes unlike the built-in ones, so that the checks cannot come to rely on our own habits.

#include "program/broken_checks.hpp"

namespace lockstep::testing {
namespace {

struct Shapes {
  std::string kind;
  std::string workload;
  std::string sound;
  std::string wrong;
  std::string check;  // that the wrong one breaks
  Words flags = {};
};

class Shape : public ProgramTest, public ::testing::WithParamInterface<Shapes> {
 protected:
  void expect_right_verdicts(const std::string& scenario) {
    const Shapes& shapes = GetParam();
    const std::string shelf = LOCKSTEP_SOURCE_DIR "/tests/program/shapes/";
    Words arguments = {"run",      scenario,
                       "--trials", "200",
                       "--recipe", shelf + shapes.sound + ".lua",
                       "--recipe", shelf + shapes.wrong + ".lua"};
    arguments.insert(arguments.end(), shapes.flags.begin(), shapes.flags.end());
    const Ran ran = lockstep(arguments);
    ASSERT_EQ(ran.status, 1) << ran.out << ran.err;
    const nlohmann::json runs = report()["runs"];
    EXPECT_EQ(runs[0]["verdict"], "pass") << ran.out;
    EXPECT_THAT(broken_in(runs[1]), ::testing::Contains(shapes.check)) << ran.out;
  }
};

TEST_P(Shape, IsJudgedRightlyWithDefaultSettings) {
  write("bare.toml", "faults = 'client'\nworkload = '" + GetParam().workload + "'\n");
  expect_right_verdicts("bare.toml");
}

TEST_P(Shape, IsJudgedRightlyByItsStarterScenario) {
  expect_right_verdicts(GetParam().kind == "joint" ? "joint-lock" : GetParam().workload);
}

INSTANTIATE_TEST_SUITE_P(
    Each, Shape,
    ::testing::Values(
        Shapes{"lock", "lock", "lock-deadline-in-hash", "lock-getset-deadline", "lease-exclusion"},
        Shapes{"joint", "lock", "joint-one-table", "joint-release-if-any", "lease-exclusion"},
        Shapes{"semaphore",
               "lock",
               "semaphore-slots",
               "semaphore-counter",
               "lease-exclusion",
               {"--set", "lock.permits=2"}},
        Shapes{"stock", "stock", "stock-token-list", "stock-sold-in-hash", "no-overdraft"},
        Shapes{"limiter", "limiter", "limiter-ring", "limiter-two-windows", "rate-bound"},
        Shapes{"register", "register", "register-log", "register-last-write-wins", "linearizable"},
        Shapes{"queue", "queue", "queue-visible-at", "queue-late-deadline", "no-lost-task"}),
    [](const auto& each) { return each.param.kind; });

}  // namespace
}  // namespace lockstep::testing
