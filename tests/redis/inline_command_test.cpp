
#include <gtest/gtest.h>

#include "redis/managed/server.hpp"
#include "redis/protocol/frames.hpp"
#include "redis/transport/stream.hpp"
#include "support/dice.hpp"
#include "support/eventually.hpp"

namespace lockstep::redis {
namespace {

// What the server makes of the words, by way of a script that returns them. Nothing if it refuses the line.
std::optional<Command> split_by(const Server& server, const std::string& words) {
  Stream stream(server.endpoint());
  const std::string line = "EVAL 'return ARGV' 0 " + words + "\r\n";
  EXPECT_EQ(stream.write(line), line.size());
  Framer framer(Framer::Speaker::server);
  std::optional<Reply> reply;
  EXPECT_TRUE(eventually([&] {
    std::array<char, 4096> block{};
    framer.feed({block.data(), stream.read(block).value_or(0)});
    if (const auto frame = framer.next()) reply = reply_in(*frame);
    return reply.has_value();
  }));
  if (!reply || reply->is_error()) return std::nullopt;
  Command split;
  for (const Reply& word : reply->elements) split.push_back(word.text);
  return split;
}

TEST(InlineCommands, AreSplitAsTheServerSplitsThem) {
  const Server server({});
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
}  // namespace lockstep::redis
