#include "redis/transport/url.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/errors.hpp"

namespace lockstep::redis {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string parts_of(std::string_view text) {
  const auto [endpoint, tls] = parse_url(text);
  return show(endpoint) + "|" + endpoint.user + "|" + endpoint.password + "|" +
         std::to_string(endpoint.database) + (tls ? "|tls" : "");
}

TEST(Urls, AreTakenApart) {
  EXPECT_EQ(parts_of("redis://cache.test"), "cache.test:6379|||0");
  EXPECT_EQ(parts_of("REDISS://u:p@cache.test:7/3"), "cache.test:7|u|p|3|tls");
  EXPECT_EQ(parts_of("valkey://cache.test"), "cache.test:6379|||0");
  EXPECT_EQ(parts_of("Valkeys://cache.test"), "cache.test:6379|||0|tls");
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
