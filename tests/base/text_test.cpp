#include "base/text.hpp"

#include "base/time.hpp"
#include "support/property.hpp"

namespace lockstep {
namespace {

using namespace std::chrono_literals;

TEST(Text, SuggestsTheNearestName) {
  const std::vector<std::string> names = {"gc-pause", "ttl-expiry", "ttl", "lock/set-nx"};
  EXPECT_EQ(nearest("gc-puase", names), "gc-pause");
  EXPECT_EQ(nearest("GC_PAUSE", names), "gc-pause");
  EXPECT_EQ(nearest("tll", names), "ttl");
  EXPECT_EQ(nearest("set-nx", names), "lock/set-nx");
  EXPECT_EQ(nearest("banana", names), std::nullopt);
  EXPECT_EQ(suggestion("banana", {"a", "b"}), "; valid names: a, b");
}

TEST(Text, PrintableEscapesWhatATerminalWouldObey) {
  EXPECT_EQ(printable("a\x1b[31m\n\xff\xc2\x9b é€😀"), "a\\x1b[31m\\x0a\\xff\\xc2\\x9b é€😀");
  EXPECT_EQ(printable("a\nb", true), "a\nb");
  EXPECT_EQ(printable("\xed\xa0\x80\xe2\x82"), "\\xed\\xa0\\x80\\xe2\\x82");
}

TEST(Text, PrintableTextStaysAsItIs) {
  testing::check_property(
      300, [](const std::string& bytes) { RC_ASSERT(printable(printable(bytes)) == printable(bytes)); });
}

TEST(Text, QuotesShellWords) {
  EXPECT_EQ(shell_word("out/a.json"), "out/a.json");
  EXPECT_EQ(shell_word("it's $HOME"), "'it'\\''s $HOME'");
}

TEST(Text, ShowsTimes) {
  EXPECT_EQ(show_duration(31500ms), "31.5s");
  EXPECT_EQ(show_duration(-30s), "-30s");
  EXPECT_EQ(show_duration(250us), "0.25ms");
  EXPECT_EQ(show_duration(0s), "0ms");
  EXPECT_EQ(show_time(30002ms), "30.002s");
}

}  // namespace
}  // namespace lockstep
