// Keys and hash fields expire by themselves, at their virtual time and in a fixed order.
#include <iterator>
#include <sstream>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "runtime/sim/sim_node.hpp"

namespace lockstep {
namespace {
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

class EveryServerExpiry : public testing::Test {
 protected:
  static constexpr std::chrono::milliseconds epoch = 1'600'000'000s;

  EveryServerExpiry() {
    node.set_clock(epoch);
    node.reset(0);
  }

  // The words are split at spaces.
  std::string tell(const std::string& line) {
    std::istringstream words(line);
    return show(node.control({std::istream_iterator<std::string>(words), {}}));
  }
  void script(const std::string& source) { ASSERT_EQ(show(node.control({"EVAL", source, "0"})), "nil"); }
  bool has_field_ttls() { return tell("HPTTL none FIELDS 1 f").find("unknown command") == std::string::npos; }

  void listen(const std::string& classes = "EA") {
    ASSERT_EQ(tell("CONFIG SET notify-keyspace-events " + classes), "OK");
    listener = node.connect(changed);
    listener->send({"PSUBSCRIBE", "__keyevent@*"});
    listener->take();
  }

  // What is published until then, as "MS DATABASE:EVENT KEY".
  std::vector<std::string> run_until(std::chrono::milliseconds end) {
    std::vector<std::string> heard;
    for (auto next = node.next_expiry(); next && *next <= epoch + end; next = node.next_expiry()) {
      node.expire();
      if (!listener) continue;
      while (const auto arrival = listener->take()) {
        const redis::Reply& message = arrival->frame.reply;
        std::string channel = message.elements.at(2).text.substr(std::size("__keyevent"));
        std::erase(channel, '_');
        heard.push_back(
            fmt::format("{} {} {}", (*next - epoch).count(), channel, message.elements.at(3).text));
      }
    }
    node.set_clock(epoch + end);
    return heard;
  }

  Time now{};
  sim::SimNode node{"redis-server", now};
  Signal changed;
  std::unique_ptr<ServerConnection> listener;
};

TEST_F(EveryServerExpiry, KeysGoByTimeThenNameThenDatabase) {
  script(R"(for _, database in ipairs({15, 0}) do
              redis.call('SELECT', database)
              for _, name in ipairs({'c', 'a', 'b'}) do redis.call('SET', 'key:' .. name, 1, 'PX', 100) end
            end)");
  tell("PEXPIRE key:c 50");
  listen("EAm");
  EXPECT_THAT(run_until(50ms), IsEmpty());
  EXPECT_THAT(run_until(1h),
              ElementsAre("51 0:expired key:c", "101 0:expired key:a", "101 15:expired key:a",
                          "101 0:expired key:b", "101 15:expired key:b", "101 15:expired key:c"));
  EXPECT_EQ(node.next_expiry(), std::nullopt);
}

TEST_F(EveryServerExpiry, ATtlIsFollowedWhereverItGoes) {
  for (const char* line :
       {"SET renewed 1 PX 10", "PEXPIRE renewed 70", "SET kept 1 PX 10", "PERSIST kept",
        "SET deleted 1 PX 10", "DEL deleted", "SET old 1 PX 20", "RENAME old renamed", "COPY renamed copied",
        "SET moved 1 PX 30", "MOVE moved 3", "SWAPDB 3 4", "SET eternal 1 PX 9000000000000000000"})
    ASSERT_THAT(tell(line), testing::AnyOf("OK", "1")) << line;
  node.control({"RESTORE", "restored", "40", node.control({"DUMP", "kept"}).text});
  listen();
  EXPECT_THAT(run_until(1h), ElementsAre("21 0:expired copied", "21 0:expired renamed", "31 4:expired moved",
                                         "41 0:expired restored", "71 0:expired renewed"));
  EXPECT_EQ(tell("DBSIZE"), "2");
}

TEST_F(EveryServerExpiry, ACopyOrMoveToAnotherDatabaseLeavesTheClientWhereItWas) {
  tell("SET stays 1");
  for (const char* line : {"COPY stays copy DB 1", "copy stays moved", "move moved 2"}) {
    EXPECT_EQ(tell(line), "1") << line;
    EXPECT_EQ(tell("EXISTS stays"), "1") << line;
  }
  EXPECT_THAT(tell("MOVE stays 99"), testing::HasSubstr("out of range"));
  script(R"(redis.call('SELECT', 1)
            assert(redis.call('COPY', 'copy', 'again', 'DB', 3) == 1 and redis.call('EXISTS', 'copy') == 1))");
}

TEST_F(EveryServerExpiry, ARestartLeavesTheHarnessInTheFirstDatabase) {
  script("redis.call('SET', 'first', 1) redis.call('SELECT', 5) redis.call('SET', 'other', 1)");
  node.checkpoint();
  node.kill();
  node.revive(Persistence::rdb);
  EXPECT_EQ(tell("EXISTS first"), "1");
}

TEST_F(EveryServerExpiry, AKeyThatARestartBringsBackStillExpires) {
  tell("SET lock 1 PX 100");
  node.checkpoint();
  tell("PEXPIRE lock 1");
  run_until(10ms);
  node.kill();
  node.revive(Persistence::rdb);
  listen();
  EXPECT_THAT(run_until(1h), ElementsAre("101 0:expired lock"));
}

TEST_F(EveryServerExpiry, OnlyARealExpiryAbortsATransaction) {
  tell("HSET watched f 1");
  tell("PEXPIRE watched 10");
  tell("PEXPIRE watched 100");
  const auto commits_after = [&](std::chrono::milliseconds end) {
    const auto connection = node.connect(changed);
    connection->send({"WATCH", "watched"});
    run_until(end);
    for (const char* command : {"MULTI", "PING", "EXEC"}) connection->send({command});
    redis::Reply last;
    while (const auto arrival = connection->take()) last = arrival->frame.reply;
    return last.elements.size() == 1;
  };
  EXPECT_TRUE(commits_after(100ms));
  EXPECT_FALSE(commits_after(101ms));
}

TEST_F(EveryServerExpiry, ATrialInheritsNeitherTtlsNorNotifications) {
  node.connect(changed)->send({"CONFIG", "SET", "notify-keyspace-events", "KEA"});
  tell("SET key 1 PX 100");
  node.reset(0);
  EXPECT_EQ(node.next_expiry(), std::nullopt);
  EXPECT_EQ(tell("CONFIG GET notify-keyspace-events"), R"(["notify-keyspace-events", ""])");
}

TEST_F(EveryServerExpiry, FieldsLiveThroughTheirLastMillisecond) {
  if (!has_field_ttls()) GTEST_SKIP();
  tell("HSET hash a 1 b 1 c 1 stays 1");
  tell("HPEXPIRE hash 100 FIELDS 2 a b");
  tell("HPEXPIRE hash 101 FIELDS 1 c");
  for (const auto& [end, length] : {std::pair(100ms, "4"), {101ms, "2"}, {102ms, "1"}}) {
    run_until(end);
    EXPECT_EQ(tell("HLEN hash"), length);
  }
  EXPECT_EQ(node.next_expiry(), std::nullopt);
}

// Servers keep the TTLs of many fields in another structure.
TEST_F(EveryServerExpiry, SoDoThoseOfALargeHash) {
  if (!has_field_ttls()) GTEST_SKIP();
  script(R"(for field = 0, 599 do
              redis.call('HSET', 'hash', field, 1)
              redis.call('HPEXPIRE', 'hash', 100 + math.floor(field / 6), 'FIELDS', 1, field)
            end)");
  listen();
  for (int gone = 0; gone < 100; ++gone) {
    EXPECT_THAT(run_until(100ms + gone * 1ms), testing::SizeIs(gone == 0 ? 0 : 6)) << gone;
    ASSERT_EQ(tell("HLEN hash"), std::to_string(600 - 6 * gone));
  }
}

TEST_F(EveryServerExpiry, FieldsGoBeforeKeysAndTakeTheirEmptyHashAlong) {
  if (!has_field_ttls()) GTEST_SKIP();
  tell("SET a-key 1 PX 100");
  script(R"(redis.call('SELECT', 9)
            redis.call('HSET', 'old', 'a', 1, 'b', 1, 'c', 1)
            redis.call('HP' .. 'EXPIRE', 'old', 10, 'FIELDS', 3, 'a', 'b', 'c')
            redis.call('HP' .. 'EXPIRE', 'old', 100, 'FIELDS', 2, 'b', 'c')
            redis.call('RENAME', 'old', 'hash'))");
  listen("EAm");
  EXPECT_THAT(run_until(1h), ElementsAre("11 9:hexpired hash", "101 9:hexpired hash", "101 9:hexpired hash",
                                         "101 9:del hash", "101 0:expired a-key"));
}

TEST_F(EveryServerExpiry, ARestartBringsNoExpiredFieldBack) {
  if (!has_field_ttls()) GTEST_SKIP();
  tell("HSET hash early 1 late 1 stays 1");
  tell("HPEXPIRE hash 10 FIELDS 1 early");
  tell("HPEXPIRE hash 100 FIELDS 1 late");
  node.checkpoint();
  run_until(50ms);
  node.kill();
  node.revive(Persistence::rdb);
  run_until(51ms);
  EXPECT_EQ(tell("HLEN hash"), "2");
  run_until(101ms);
  EXPECT_EQ(tell("HLEN hash"), "1");
}

}  // namespace
}  // namespace lockstep
