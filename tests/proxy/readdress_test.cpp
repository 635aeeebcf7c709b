#include "runtime/proxy/readdress.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.hpp"
#include "redis/protocol/frames.hpp"

namespace lockstep::proxy {
namespace {

// Three nodes on one port: the first is known by its address, the second by its name, and the third is a
// sentinel.
class Readdressing : public ::testing::Test {
 protected:
  Readdressing() {
    book.add({.host = "10.0.0.1", .port = 7001}, 40001);
    book.add({.host = "two.test", .port = 7001, .address = "10.9.9.9"}, 40002);
    book.add({.host = "127.0.0.1", .port = 7001}, 40003);
  }

  std::string reply_to(const redis::Command& command, const std::string& frame) {
    return readdresser.reply(command, redis::reply_in(frame), frame);
  }
  std::string text_for(const redis::Command& command, const std::string& text) {
    return redis::reply_in(reply_to(command, redis::string_frame(text))).text;
  }

  // A word that is a frame already stays as it is.
  static std::string array(const std::vector<std::string>& words) {
    std::string frame = "*" + std::to_string(words.size()) + "\r\n";
    for (const std::string& word : words) frame += word.ends_with("\r\n") ? word : redis::string_frame(word);
    return frame;
  }

  AddressBook book;
  Readdresser readdresser{book, 0, false};
};

TEST_F(Readdressing, FollowsEveryRedirection) {
  EXPECT_EQ(reply_to({"GET", "k"}, "-MOVED 7001 two.test:7001\r\n"), "-MOVED 7001 127.0.0.1:40002\r\n");
  EXPECT_EQ(reply_to({"GET", "k"}, "-ASK 1 :7001\r\n"), "-ASK 1 127.0.0.1:40001\r\n");
  EXPECT_EQ(reply_to({"GET", "k"}, "-REDIRECT 10.0.0.1:7001\r\n"), "-REDIRECT 127.0.0.1:40001\r\n");
  EXPECT_THROW(reply_to({"GET", "k"}, "-MOVED 1 10.0.0.7:7001\r\n"), EnvironmentError);
  EXPECT_EQ(text_for({"GET", "k"}, "MOVED 1 two.test:7001"), "MOVED 1 two.test:7001");
}

TEST_F(Readdressing, ChangesTheNodesOfSlotsAndShardsButNotTheSlots) {
  const auto slots = [](const std::string& one, const std::string& two, const std::string& first,
                        const std::string& second, const std::string& ip) {
    return array({array(
        {":7001\r\n", ":7001\r\n", array({one, first, "a"}), array({two, second, "b", array({"ip", ip})})})});
  };
  EXPECT_EQ(
      reply_to({"cluster", "slots"}, slots("$-1\r\n", "two.test", ":7001\r\n", ":7001\r\n", "10.0.0.2")),
      slots("127.0.0.1", "127.0.0.1", ":40001\r\n", ":40002\r\n", "127.0.0.1"));

  const auto shards = [](const std::vector<std::string>& node) {
    return array({array({"slots", array({":7001\r\n", ":7001\r\n"}), "nodes", array({array(node)})})});
  };
  EXPECT_EQ(
      reply_to({"CLUSTER", "SHARDS"},
               shards({"tls-port", ":7001\r\n", "ip", "10.0.0.2", "endpoint", "?", "hostname", "two.test"})),
      shards({"port", ":40002\r\n", "ip", "127.0.0.1", "endpoint", "127.0.0.1", "hostname", "127.0.0.1"}));
}

TEST_F(Readdressing, ChangesLinesOfText) {
  EXPECT_EQ(text_for({"CLUSTER", "NODES"},
                     "a 10.0.0.2:7001@17001,two.test master 7001\nb :7001@17001 myself\nc :0@0 noaddr\n"),
            "a 127.0.0.1:40002@17001 master 7001\nb 127.0.0.1:40001@17001 myself\nc :0@0 noaddr\n");
  EXPECT_EQ(text_for({"INFO"},
                     "tcp_port:6379\r\nmaster_host:two.test\r\nmaster_port:7001\r\n"
                     "slave0:ip=10.0.0.1,port=7001,offset=7001\r\nslave_priority:7001\r\n"),
            "tcp_port:40001\r\nmaster_host:127.0.0.1\r\nmaster_port:40002\r\n"
            "slave0:ip=127.0.0.1,port=40001,offset=7001\r\nslave_priority:7001\r\n");
  EXPECT_EQ(text_for({"CLIENT", "INFO"}, "id=1 laddr=10.0.0.1:7001 fd=8"), "id=1 laddr=127.0.0.1:40001 fd=8");
}

TEST_F(Readdressing, ReachesIntoATransaction) {
  reply_to({"MULTI"}, "+OK\r\n");
  reply_to({"LRANGE", "k", "0", "-1"}, "+QUEUED\r\n");
  reply_to({"ROLE"}, "+QUEUED\r\n");
  const std::string role = array({"slave", "two.test", ":7001\r\n", "connected", ":7001\r\n"});
  EXPECT_EQ(reply_to({"EXEC"}, array({role, role})),
            array({role, array({"slave", "127.0.0.1", ":40002\r\n", "connected", ":7001\r\n"})}));
}

TEST_F(Readdressing, ChangesWhatSentinelsSay) {
  const auto replicas = [](const std::string& port) {
    return array(
        {array({"name", "127.0.0.1:" + port, "ip", "127.0.0.1", "port", port, "master-port", port})});
  };
  EXPECT_EQ(reply_to({"SENTINEL", "REPLICAS", "lockstep"}, replicas("7001")), replicas("40003"));
  const std::string news = array({"message", "+switch-master", "lockstep 127.0.0.1 7001"});
  EXPECT_EQ(Readdresser(book, 2, true).message(redis::reply_in(news), news),
            array({"message", "+switch-master", "lockstep 127.0.0.1 40003"}));
  EXPECT_EQ(readdresser.message(redis::reply_in(news), news), news);
}

TEST_F(Readdressing, GivesEachUnknownNodeAClosedPortOfItsOwn) {
  const std::string role = array(
      {"master", ":1\r\n", array({array({"10.0.0.7", "7001", "1"}), array({"10.0.0.8", "7001", "1"})})});
  const std::string changed = reply_to({"ROLE"}, role);
  EXPECT_EQ(reply_to({"ROLE"}, role), changed);
  const std::vector<redis::Reply> replicas = redis::reply_in(changed).elements.at(2).elements;
  EXPECT_EQ(replicas.at(0).elements.at(0).text, "127.0.0.1");
  const std::set<std::string> ports = {replicas.at(0).elements.at(1).text, replicas.at(1).elements.at(1).text,
                                       "7001"};
  EXPECT_EQ(ports.size(), 3U);
}

}  // namespace
}  // namespace lockstep::proxy
