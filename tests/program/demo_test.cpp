#include "program/program.hpp"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;
using Demo = ProgramTest;

TEST_F(Demo, ShowsABrokenLockCaughtBesideASoundOne) {
  const Ran ran = lockstep({"run", "demo"});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("lock/get-then-del is broken, as expected"));
  const nlohmann::json runs = report()["runs"];
  EXPECT_EQ(runs[0]["checks"]["lease-exclusion"]["result"], "violated");
  EXPECT_EQ(runs[1]["checks"]["lease-exclusion"]["result"], "held");
  EXPECT_GT(runs[1]["faults"]["gc-pause"], 0);
}

}  // namespace
}  // namespace lockstep::testing
