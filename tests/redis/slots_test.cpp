#include "redis/transport/slots.hpp"

#include <gtest/gtest.h>

#include "base/errors.hpp"
#include "os/port.hpp"
#include "redis/managed/server.hpp"
#include "redis/transport/socket.hpp"

namespace lockstep::redis {
namespace {

TEST(Slots, AreTheServersOwn) {
  const Port port(true);
  const Server server({.arguments = {"--cluster-enabled", "yes", "--bind", loopback, "--port",
                                     std::to_string(port.number())}});
  Socket socket(server.socket_path());
  for (const char* key : {"", "lock:0", "{shop}:item:1", "a{}{b}", "{{a}}", "a{b}{c}", "}{", "{", "\xff\xfe"})
    EXPECT_EQ(key_slot(key), socket.call({"CLUSTER", "KEYSLOT", key}).integer) << key;
}

TEST(Slots, ANodeUnderTheClustersNameIsFoundByItsAddress) {
  const std::vector<Endpoint> nodes = {{.host = "cluster", .port = 1, .address = "127.0.0.2"},
                                       {.host = "cluster", .port = 1, .address = "127.0.0.3"}};
  const auto moved = redirection_in({.type = Reply::Type::error, .text = "MOVED 7 127.0.0.3:1"}, nodes);
  EXPECT_EQ(moved.value_or(Redirection()).node, 1);
}

TEST(Slots, RedirectionsNameANode) {
  const std::vector<Endpoint> nodes{
      {.host = "::1", .port = 7}, {.host = "b", .port = 7}, {.host = "c", .port = 8}};
  const auto read = [&](const char* text) {
    return redirection_in({.type = Reply::Type::error, .text = text}, nodes);
  };
  const auto parts = [&](const char* text) {
    const Redirection redirection = read(text).value();
    return std::tuple(redirection.lasting, redirection.slot, redirection.node);
  };
  EXPECT_EQ(parts("MOVED 12 b:7"), std::tuple(true, 12, 1));
  EXPECT_EQ(parts("ASK 0 ::1:7"), std::tuple(false, 0, 0));
  EXPECT_EQ(parts("MOVED 16383 :8"), std::tuple(true, 16383, 2));
  for (const char* other : {"MOVED 16384 b:7", "MOVED -1 b:7", "MOVED ", "ASK me:7", "ERR 1 b:7"})
    EXPECT_FALSE(read(other)) << other;
  EXPECT_THROW(read("MOVED 1 d:7"), EnvironmentError);
}

}  // namespace
}  // namespace lockstep::redis
