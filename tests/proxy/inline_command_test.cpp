#include "proxy/inline_command.hpp"

#include <gtest/gtest.h>

#include "redis/server.hpp"
#include "redis/stream.hpp"
#include "support/dice.hpp"
#include "support/eventually.hpp"

namespace lockstep::proxy {
namespace {

// What the server makes of the words, by way of a script that returns them. Nothing if it refuses the line.
std::optional<redis::Command> split_by(const redis::Server& server, const std::string& words) {
  redis::Stream stream(server.endpoint());
  const std::string line = "EVAL 'return ARGV' 0 " + words + "\r\n";
  EXPECT_EQ(stream.write(line), line.size());
  redis::Parser parser;
  std::optional<redis::Reply> reply;
  EXPECT_TRUE(eventually([&] {
    std::array<char, 4096> block{};
    parser.feed({block.data(), stream.read(block).value_or(0)});
    return (reply = parser.next()).has_value();
  }));
  if (!reply || reply->is_error()) return std::nullopt;
  redis::Command split;
  for (const redis::Reply& word : reply->elements) split.push_back(word.text);
  return split;
}

TEST(InlineCommands, AreSplitAsTheServerSplitsThem) {
  const redis::Server server({});
  const std::vector<std::string> pieces = {"a", "n",  " ",  " ",     "\t",   "\"",  "\" ",
                                           "'", "' ", "\\", "\\x41", "\\x4", "\\\""};
  testing::Dice dice(1);
  int accepted = 0;
  for (int line = 0; line < 400; ++line) {
    std::string words;
    for (int piece = dice.below(8); piece > 0; --piece) words += dice.one_of(pieces);
    const auto expected = split_by(server, words);
    EXPECT_EQ(split_inline(words + "\r\n"), expected) << words;
    accepted += expected ? 1 : 0;
  }
  EXPECT_GT(accepted, 100);
  EXPECT_EQ(split_inline(R"(a"\x41\n\x4\"" 'b\'\n')"), split_by(server, R"(a"\x41\n\x4\"" 'b\'\n')"));
}

}  // namespace
}  // namespace lockstep::proxy
