#include <csignal>
#include <thread>

#include <gmock/gmock.h>

#include "redis/managed/server.hpp"
#include "redis/transport/socket.hpp"

namespace lockstep::redis {
namespace {
using namespace std::chrono_literals;
using namespace std::string_literals;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::string shown(std::string_view bytes) {
  Framer framer(Framer::Speaker::server);
  framer.feed(bytes);
  return show(reply_in(framer.next().value()));
}

std::string repeated(std::string_view text, int times) {
  std::string whole;
  for (int i = 0; i < times; ++i) whole += text;
  return whole;
}

TEST(Resp, EncodingAppendsAndKeepsEveryByte) {
  std::string out = "before";
  encode({"SET", "", "a\0\r\n"s}, out);
  EXPECT_EQ(out, "before*3\r\n$3\r\nSET\r\n$0\r\n\r\n$4\r\na\0\r\n\r\n"s);
}

TEST(Resp, ShowsEachType) {
  EXPECT_EQ(shown("+OK\r\n"), "OK");
  EXPECT_EQ(shown("-ERR no\r\n"), "ERR no");
  EXPECT_EQ(shown(":-9223372036854775808\r\n"), "-9223372036854775808");
  EXPECT_EQ(shown("$3\r\na\n\xff\r\n"), R"("a\x0a\xff")");
  EXPECT_EQ(shown("$-1\r\n"), "nil");
  EXPECT_EQ(shown("*-1\r\n"), "nil");
  EXPECT_EQ(shown("*3\r\n:1\r\n*0\r\n$1\r\na\r\n"), R"([1, [], "a"])");
}

TEST(Resp, ShortensLongRepliesBetweenCharacters) {
  EXPECT_EQ(show({.type = Reply::Type::text, .text = "a" + repeated("é", 100)}),
            "\"a" + repeated("é", 29) + "...\"");
  EXPECT_EQ(shown("*100\r\n" + repeated(":1\r\n", 100)), "[" + repeated("1, ", 40) + "... 60 more]");
}

TEST(Resp, RepliesMayArriveAByteAtATime) {
  Framer framer(Framer::Speaker::server);
  std::vector<std::string> replies;
  for (const char byte : "*2\r\n$2\r\nab\r\n:7\r\n+OK\r\n"s) {
    framer.feed({&byte, 1});
    const auto reply = framer.next();
    if (reply) replies.push_back(show(reply_in(*reply)));
    EXPECT_EQ(framer.has_unread_bytes(), !reply);
  }
  EXPECT_THAT(replies, ::testing::ElementsAre(R"(["ab", 7])", "OK"));
}

TEST(Resp, RefusesAHugeReply) {
  EXPECT_THAT([] { shown("$500000000\r\n" + std::string(largest_reply, 'x')); },
              ThrowsMessage<InputError>(HasSubstr("too large")));
  for (const std::string announcement : {"*2147483647\r\n", "*2\r\n:1\r\n*70000000\r\n"})
    EXPECT_THAT([&] { shown(announcement); }, ThrowsMessage<InputError>(HasSubstr("too large")));
}

class SocketTest : public ::testing::Test {
 protected:
  Server server{{}};
  Socket socket{server.socket_path()};
};

TEST_F(SocketTest, TheServerAgreesOnAScriptsName) {
  for (const std::string source : {"", "return 1", "return 'é'"})
    EXPECT_EQ(socket.call({"SCRIPT", "LOAD", source}).text, script_sha(source));
}

TEST_F(SocketTest, CarriesValuesLargerThanItsBuffers) {
  const std::string value = repeated("\0\r\n\xff"s, 1'000'000);
  socket.call({"SET", "k", value});
  EXPECT_TRUE(socket.call({"GET", "k"}).text == value);
}

TEST_F(SocketTest, PipelinedRepliesComeInOrder) {
  socket.send_all(std::vector<Command>(20'000, {"INCR", "n"}));
  for (int i = 1; i <= 20'000; ++i) ASSERT_EQ(socket.read().integer, i);
  EXPECT_FALSE(socket.poll());
}

TEST_F(SocketTest, PollFinishesAReplyThatHasBegun) {
  socket.send({"BLPOP", "list", "0"});
  EXPECT_FALSE(socket.poll());
  Socket other(server.socket_path());
  while (other.call({"INFO", "clients"}).text.find("blocked_clients:1") == std::string::npos) continue;
  other.call({"RPUSH", "list", std::string(1'000'000, 'x')});
  // By the end of one more round trip the server has begun to write.
  other.call({"PING"});
  EXPECT_EQ(socket.poll().value().reply.elements.at(1).text.size(), 1'000'000);
}

TEST_F(SocketTest, SilenceIsUnresponsive) {
  Socket hasty(server.socket_path(), 20ms);
  EXPECT_THAT([&] { hasty.call({"BLPOP", "list", "0"}); }, ThrowsMessage<Unresponsive>(HasSubstr("20ms")));
}

TEST_F(SocketTest, AClosedConnectionThrowsAndRaisesNoSigpipe) {
  const std::string id = show(socket.call({"CLIENT", "ID"}));
  Socket(server.socket_path()).call({"CLIENT", "KILL", "ID", id});
  EXPECT_THROW(socket.read(), Disconnected);
  EXPECT_THROW(socket.poll(), Disconnected);
  EXPECT_THROW(socket.send({"PING"}), Disconnected);
}

TEST_F(SocketTest, BadPathsAreErrors) {
  EXPECT_THROW(Socket(server.socket_path() + "-absent"), Disconnected);
  EXPECT_THAT([&] { Socket(server.socket_path() + std::string(108, 'x')); },
              ThrowsMessage<EnvironmentError>(HasSubstr("too long")));
}

TEST_F(SocketTest, SignalsDoNotCutAReadShort) {
  const auto previous = std::signal(SIGUSR1, [](int) {});
  {
    const std::jthread pest([reader = pthread_self()](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) pthread_kill(reader, SIGUSR1);
    });
    EXPECT_EQ(show(socket.call({"BLPOP", "list", "0.05"})), "nil");
  }
  std::signal(SIGUSR1, previous);
}

}  // namespace
}  // namespace lockstep::redis
