#include <sstream>

#include <gtest/gtest.h>

#include "redis/external/command_guard.hpp"

namespace lockstep::redis {
namespace {

bool is_let_through(const std::string& line) {
  std::istringstream stream(line);
  return !objection_to({std::istream_iterator<std::string>(stream), {}}, "p*:");
}

TEST(Guard, LeavesKeysAndNewCommandsToTheServer) {
  for (const char* line : {"GET theirs", "MSETEX 1 a b", "NEWER a", "script load x", "PUBSUB SHARDNUMSUB",
                           "HELLO 3", "SCAN 0 MATCH p\\*:*", "SCAN 0 match *p\\*:*",
                           "CLIENT TRACKING ON OPTIN", "CLIENT TRACKING ON BCAST PREFIX p*:a"}) {
    EXPECT_TRUE(is_let_through(line)) << line;
  }
}

TEST(Guard, StopsWhatOthersWouldFeel) {
  for (const char* line : {"flushall", "KEYS *", "SELECT 1", "MOVE p*:a 1", "CONFIG SET hz 1", "SCRIPT FLUSH",
                           "SCRIPT", "function delete x", "CLIENT KILL ID 1", "CLUSTER RESET",
                           "ACL SETUSER x", "PUBSUB CHANNELS", "HELLO 2 auth a b", "SCAN 0",
                           "SCAN 0 MATCH p*:*", "SCAN 0 MATCH p\\*:* MATCH *", "SCAN 0 MATCH [p\\*:]*",
                           "CLIENT TRACKING ON BCAST", "CLIENT TRACKING ON BCAST PREFIX p*: PREFIX q"}) {
    EXPECT_FALSE(is_let_through(line)) << line;
  }
}

}  // namespace
}  // namespace lockstep::redis
