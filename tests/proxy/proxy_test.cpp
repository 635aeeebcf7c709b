#include "runtime/proxy/proxy.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/fsuid.h>

#include "base/text.hpp"
#include "redis/managed/deployment.hpp"
#include "redis/transport/stream.hpp"
#include "runtime/live/live_world.hpp"
#include "support/eventually.hpp"

namespace lockstep::proxy {
namespace {

using namespace std::chrono_literals;
using redis::command_in;
using redis::Framer;
using redis::NotResp;
using redis::reply_in;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Words = std::vector<std::string>;

Words frames_of(const std::string& bytes) {
  Framer framer(Framer::Speaker::server);
  Words frames;
  for (const char byte : bytes) {
    framer.feed({&byte, 1});
    while (const auto frame = framer.next()) frames.emplace_back(*frame);
  }
  return frames;
}

TEST(Frames, EveryTypeIsCutAtItsEndAndRead) {
  const std::vector<std::pair<std::string, std::string>> samples = {
      {"+OK\r\n", "OK"},
      {"$-1\r\n", "nil"},
      {"*-1\r\n", "nil"},
      {"_\r\n", "nil"},
      {"*0\r\n", "[]"},
      {"$2\r\n\r\n\r\n", R"("\x0d\x0a")"},
      {"!3\r\nERR\r\n", "ERR"},
      {"%1\r\n,1.5\r\n~2\r\n#t\r\n(7\r\n", "[1.5, [t, 7]]"},
      {"|1\r\n+ttl\r\n*1\r\n:3\r\n:5\r\n", "5"},
      {">1\r\n=5\r\ntxt:a\r\n", R"(["txt:a"])"},
  };
  for (const auto& [bytes, shown] : samples) {
    EXPECT_THAT(frames_of(bytes + bytes), ElementsAre(bytes, bytes));
    EXPECT_EQ(redis::show(reply_in(bytes)), shown);
  }
}

TEST(Frames, WhatIsNoRespIsRefused) {
  for (const std::string bytes : {"?\r\n", "$x\r\n", "*-2\r\n", "$99999999999\r\n", "$1\r\nabc\r\n"})
    EXPECT_THROW(frames_of(bytes), NotResp) << bytes;
  EXPECT_THROW(command_in("*1\r\n:1\r\n"), NotResp);
}

// A client of a real server through the proxy.
class Relaying : public ::testing::Test, public Tap, public Chooser {
 protected:
  Relaying() { world_->begin_trial(*this, 1s); }
  ~Relaying() override { background_.reset(); }

  // Sends the bytes, and returns once that many commands are over.
  void send(const std::string& bytes, std::size_t commands) {
    background_->run(converse(bytes, log_.size() + commands));
  }

  // The next `send` comes from a socket that belongs to that account.
  void reconnect_as(uid_t account) {
    setfsuid(account);
    client_.emplace(address_);
    setfsuid(geteuid());
  }

  Words log_;  // "COMMAND reply"
  Words messages_;
  std::string received_;
  std::function<void(Site, Flight&)> injection_ = [](Site /*site*/, Flight& /*flight*/) {};

 private:
  Task<> converse(std::string bytes, std::size_t logged) {
    std::array<char, 65536> block{};
    for (int rounds_after = 0; rounds_after < 3; rounds_after += log_.size() >= logged ? 1 : 0) {
      bytes.erase(0, client_->write(bytes).value_or(0));
      co_await background_->sleep(1ms);
      received_.append(block.data(), client_->read(block).value_or(0));
    }
  }

  int choose(const Question& /*question*/) override { return 0; }
  void arrived(const std::shared_ptr<Flight>& /*flight*/) override {}
  void reach(Site site, const std::shared_ptr<Flight>& flight) override { injection_(site, *flight); }
  void finished(const std::shared_ptr<Flight>& flight, const redis::Reply* reply) override {
    log_.push_back(flight->name + " " + (reply == nullptr ? "lost" : redis::show(*reply)));
  }
  void published(const redis::Reply& message) override { messages_.push_back(redis::show(message)); }
  void broke() override {}
  [[noreturn]] void refuse(const std::string& misdeed) override { throw InputError(misdeed); }

  std::unique_ptr<World> world_ = live::make_live_world(redis::deploy("redis-server", {}), 1);
  std::unique_ptr<BackgroundTasks> background_ = std::make_unique<BackgroundTasks>(*world_);
  Proxy proxy_{*background_, *this};
  std::string url_ = proxy_.node_urls().front();
  redis::Endpoint address_{.host = "127.0.0.1", .port = std::stoi(url_.substr(url_.rfind(':') + 1))};
  std::optional<redis::Stream> client_{address_};
};

TEST_F(Relaying, PairsAPipelineWithATransactionAndABlockingCommand) {
  send("BLPOP q 0.01\r\n\r\nMULTI\r\n*2\r\n$4\r\nincr\r\n$1\r\nk\r\nEXEC\r\n", 4);
  EXPECT_THAT(log_, ElementsAre("BLPOP nil", "MULTI OK", "INCR QUEUED", "EXEC [1]"));
  EXPECT_EQ(received_, "*-1\r\n+OK\r\n+QUEUED\r\n*1\r\n:1\r\n");
}

TEST_F(Relaying, CountsTheConfirmationsOfSubscriptions) {
  send(
      "SUBSCRIBE a b\r\nPSUBSCRIBE p\r\nPING\r\nUNSUBSCRIBE\r\nPUNSUBSCRIBE\r\nUNSUBSCRIBE\r\n"
      "RPUSH l message x y\r\nLRANGE l 0 -1\r\n",
      8);
  EXPECT_THAT(
      log_, ElementsAre(R"(SUBSCRIBE ["subscribe", "b", 2])", R"(PSUBSCRIBE ["psubscribe", "p", 3])",
                        R"(PING ["pong", ""])", ::testing::EndsWith(", 1]"),
                        R"(PUNSUBSCRIBE ["punsubscribe", "p", 0])", R"(UNSUBSCRIBE ["unsubscribe", nil, 0])",
                        "RPUSH 3", R"(LRANGE ["message", "x", "y"])"));
}

TEST_F(Relaying, TellsPushesFromReplies) {
  send("HELLO 3\r\nSUBSCRIBE a\r\nPUBLISH a hi\r\nRPUSH l message x y\r\nLRANGE l 0 -1\r\n", 5);
  EXPECT_THAT(log_, ElementsAre(StartsWith("HELLO ["), StartsWith("SUBSCRIBE ["), "PUBLISH 1", "RPUSH 3",
                                R"(LRANGE ["message", "x", "y"])"));
  EXPECT_THAT(messages_, ElementsAre(R"(["message", "a", "hi"])"));
}

TEST_F(Relaying, ACutAtAReplyLosesThatOneAndNoEarlierOne) {
  injection_ = [](Site site, Flight& flight) {
    if (site == Site::reply && flight.name == "DECR") flight.connection.lock()->cut();
  };
  send("INCR k\r\nDECR k\r\n", 2);
  EXPECT_THAT(log_, ElementsAre("INCR 1", "DECR 0"));
  EXPECT_EQ(received_, ":1\r\n");
}

TEST_F(Relaying, AHeldRequestHoldsThoseBehindIt) {
  Flight* held = nullptr;
  injection_ = [&](Site site, Flight& flight) {
    if (site != Site::request || flight.name != "DECR") return;
    held = &flight;
    held->close();
  };
  send("INCR k\r\nDECR k\r\nGET k\r\n", 1);
  EXPECT_THAT(log_, ElementsAre("INCR 1"));
  held->open();
  send("", 2);
  EXPECT_THAT(log_, ElementsAre("INCR 1", "DECR 0", R"(GET "0")"));
}

TEST_F(Relaying, CarriesMoreThanItsBuffersHold) {
  constexpr int count = 20'000;
  std::string bytes;
  redis::encode({"SET", "large", std::string(3'000'000, 'x')}, bytes);
  for (int each = 0; each < count; ++each) bytes += "INCR k\r\n";
  send(bytes + "GET large\r\nSTRLEN large\r\n", count + 3);
  EXPECT_EQ(log_.at(count), "INCR 20000");
  EXPECT_EQ(log_.back(), "STRLEN 3000000");
}

TEST_F(Relaying, AnswersALoginItselfAndForgetsThePassword) {
  Words seen;
  injection_ = [&](Site site, Flight& flight) {
    if (site == Site::request) seen.push_back(joined(flight.command, " "));
  };
  send("auth bob s3cret\r\nHELLO 2 SETNAME auth AUTH bob s3cret\r\nHELLO 2 AUTH s3cret\r\nCLIENT GETNAME\r\n",
       4);
  EXPECT_THAT(seen, ElementsAre("auth", "HELLO 2 SETNAME auth", "HELLO 2", "CLIENT GETNAME"));
  EXPECT_THAT(received_, ::testing::AllOf(StartsWith("+OK\r\n*"), ::testing::EndsWith("$4\r\nauth\r\n")));
}

TEST_F(Relaying, ServesNoOtherAccount) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can open a socket as another account";
  constexpr uid_t nobody = 65534;
  reconnect_as(nobody);
  ASSERT_TRUE(eventually([&] {
    send("INCR k\r\n", 0);
    return !received_.empty();
  }));
  EXPECT_THAT(received_, StartsWith("-DENIED this proxy serves only"));
  reconnect_as(0);
  send("INCR k\r\n", 1);
  EXPECT_THAT(log_, ElementsAre("INCR 1"));
}

TEST_F(Relaying, RefusesTheOpeningOfTls) {
  EXPECT_THAT([this] { send("\x16\x03\x01", 1); },
              ::testing::ThrowsMessage<InputError>(HasSubstr("not plain RESP")));
}

}  // namespace
}  // namespace lockstep::proxy
