#include <sstream>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "redis/command_guard.hpp"
#include "redis/permissions.hpp"
#include "redis/server.hpp"
#include "redis/url.hpp"

namespace lockstep::redis {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

Command words(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

class Guard : public ::testing::Test {
 protected:
  Server server{{}};
  Socket socket{server.socket_path()};
  Reply table = socket.call({"COMMAND"});
  CommandGuard guard{table, "p*:"};
};

TEST_F(Guard, LetsThroughWhatKeepsToThePrefix) {
  for (const char* line : {"set p*:a other NX",
                           "MSET p*:a x p*:b y",
                           "BLPOP p*:a p*:b 0",
                           "EvalSha abc 2 p*:a p*:b other",
                           "EVAL x 0 other",
                           "ZUNIONSTORE p*:a 1 p*:b WEIGHTS 2",
                           "XREADGROUP GROUP streams c COUNT 1 STREAMS p*:a p*:b > >",
                           "XGROUP CREATE p*:a g $",
                           "OBJECT ENCODING p*:a",
                           "SORT p*:a BY nosort GET # STORE p*:b",
                           "COPY p*:a p*:b",
                           "SCAN 0 MATCH p\\*:*",
                           "PUBLISH p*:a other",
                           "SUBSCRIBE p*:a __keyspace@0__:p*:a",
                           "SCRIPT LOAD x",
                           "MULTI",
                           "TIME",
                           "WAIT 1 0",
                           "CLIENT SETNAME x",
                           "GET",
                           "EVAL x 99999999999999999999",
                           "EVAL x 5 p*:a"})
    EXPECT_EQ(guard.objection(words(line)), std::nullopt) << line;
}

TEST_F(Guard, NamesWhatIsOutside) {
  for (const char* line :
       {"GET out", "MSET p*:a x out y", "BLPOP p*:a out 0", "RENAME p*:a out", "EVALSHA abc 2 p*:a out",
        "ZUNIONSTORE out 1 p*:b", "ZUNIONSTORE p*:a 2 p*:b out", "ZDIFF 2 p*:a out",
        "XREAD STREAMS p*:a out 0 0", "XGROUP DESTROY out g", "SORT p*:a STORE out", "SORT p*:a GET out*",
        "GEORADIUS p*:a 0 0 1 m STORE out", "WATCH p*:a out", "PUBLISH out x", "PSUBSCRIBE p*:a out"})
    EXPECT_THAT(guard.objection(words(line)).value_or(""), HasSubstr(" \"out")) << line;
}

TEST_F(Guard, LetsOnlyALibraryWrapItsKeys) {
  const CommandGuard lenient(table, "p*:", true);
  for (const char* line : {"SET mutex:p*:a 1", "EVAL x 1 {p*:a}:value", "SUBSCRIBE channel:{p*:a}"}) {
    EXPECT_NE(guard.objection(words(line)), std::nullopt) << line;
    EXPECT_EQ(lenient.objection(words(line)), std::nullopt) << line;
  }
  EXPECT_NE(lenient.objection(words("DEL mutex:a")), std::nullopt);
}

TEST_F(Guard, RefusesWhatOthersWouldFeel) {
  for (const char* line : {"FLUSHALL",
                           "flushdb ASYNC",
                           "KEYS p*:*",
                           "CONFIG SET hz 1",
                           "CONFIG GET requirepass",
                           "SELECT 1",
                           "SWAPDB 0 1",
                           "CLIENT KILL TYPE normal",
                           "CLIENT UNBLOCK 1",
                           "SCRIPT FLUSH",
                           "SCRIPT KILL",
                           "FUNCTION FLUSH",
                           "FUNCTION DELETE x",
                           "SHUTDOWN",
                           "DEBUG SLEEP 1",
                           "REPLICAOF NO ONE",
                           "ACL DELUSER x",
                           "AUTH x",
                           "RESET",
                           "RANDOMKEY",
                           "SCAN 0",
                           "SCAN 0 MATCH p*:*",
                           "SCAN 0 MATCH p\\*:* MATCH *",
                           "MOVE p*:a 1",
                           "COPY p*:a p*:b DB 1",
                           "MIGRATE h 1 p*:a 0 1",
                           "RENAMED p*:a"})
    EXPECT_NE(guard.objection(words(line)), std::nullopt) << line;
}

// The server itself says which words of each of its commands are keys.
TEST_F(Guard, MissesNoKeyThatTheServerSees) {
  int judged = 0;
  for (const Reply& entry : table.elements) {
    for (const char* count : {"p*:0", "1", "2"}) {
      for (std::size_t count_at = 1; count_at <= 2; ++count_at) {
        Command command = {entry.elements.at(0).text};
        const std::int64_t arity = entry.elements.at(1).integer;
        while (std::ssize(command) < (arity > 0 ? arity : 2 - arity))
          command.push_back(command.size() == count_at ? count : "p*:" + std::to_string(command.size()));
        Command question = {"COMMAND", "GETKEYS"};
        question.insert(question.end(), command.begin(), command.end());
        for (const Reply& key : socket.call(question).elements) {
          Command stray = command;
          std::ranges::replace(stray, key.text, std::string("out"));
          EXPECT_NE(guard.objection(stray), std::nullopt) << ::testing::PrintToString(stray);
          ++judged;
        }
      }
    }
  }
  EXPECT_GT(judged, 1000);
}

TEST(Needs, AreTheCommandsThatTheSourceSpellsOut) {
  std::vector<std::string> found;
  for (const Need& need :
       needs_in("c:call( \"script\", 'LOAD', x) -- c:call('KEYS')\n c:call('GET' .. x) c:call(name)\n"
                "c:eval([[redis.pcall('del', KEYS[1])]])",
                ""))
    found.push_back(need.name + " " + need.second);
  EXPECT_THAT(found, ::testing::UnorderedElementsAre("SCRIPT LOAD", "DEL ", "EVALSHA ", "EVAL "));
}

std::string parts_of(std::string_view text) {
  const auto [endpoint, tls] = parse_url(text);
  return show(endpoint) + "|" + endpoint.user + "|" + endpoint.password + "|" +
         std::to_string(endpoint.database) + (tls ? "|tls" : "");
}

TEST(Urls, AreTakenApart) {
  EXPECT_EQ(parts_of("redis://cache.test"), "cache.test:6379|||0");
  EXPECT_EQ(parts_of("REDISS://u:p@cache.test:7/3"), "cache.test:7|u|p|3|tls");
  EXPECT_EQ(parts_of("redis://:a%40%3a%2F%25+@[::1]:7/"), "[::1]:7||a@:/%+|0");
  EXPECT_EQ(parts_of("redis://u:a@b/c?d:e@[fe80::1%25lo]?db=2"), "[fe80::1%lo]:6379|u|a@b/c?d:e|2");
  EXPECT_EQ(parts_of("unix:///run/a@/b%20c"), "/run/a@/b c|||0");
  EXPECT_EQ(parts_of("unix://u:p@/run/r.sock?db=4"), "/run/r.sock|u|p|4");
}

TEST(Urls, AreRefusedWithoutBeingQuoted) {
  for (const char* text : {"",
                           "s3cret:6379",
                           "http://:s3cret@h",
                           "redis://",
                           "redis://u:s3cret",
                           "redis://:s3cret@",
                           "redis://h:0",
                           "redis://h:65536",
                           "redis://h/s3cret",
                           "redis://h/-1",
                           "redis://h/1?db=1",
                           "redis://h?password=s3cret",
                           "redis://:s3cret%@h",
                           "redis://:s3cret%4x@h",
                           "redis://::1",
                           "redis://[::1",
                           "redis://[::1]x",
                           "redis://[s3cret]",
                           "redis://a b",
                           "unix://s3cret"}) {
    try {
      parse_url(text);
      ADD_FAILURE() << text;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), Not(HasSubstr("s3cret")));
    }
  }
}

}  // namespace
}  // namespace lockstep::redis
