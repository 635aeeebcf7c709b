#include <set>
#include <sstream>

#include "program/program.hpp"

namespace lockstep::testing {
namespace {

using NameList = std::multiset<std::string>;

// The word that follows `opening` in each line that starts with it.
NameList words_after(const std::string& opening, const std::string& text) {
  NameList names;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(opening)) continue;
    const std::string word =
        line.substr(opening.size(), line.find_first_of(" `", opening.size()) - opening.size());
    if (!word.empty()) names.insert(word);
  }
  return names;
}

// One part of a page, from its `## ` heading to the next.
std::string part_of(const std::string& page, const std::string& heading) {
  const std::string text = read_text_file(std::filesystem::path(LOCKSTEP_SOURCE_DIR) / "docs" / page);
  const std::size_t start = text.find("\n## " + heading + "\n");
  return start == std::string::npos ? "" : text.substr(start, text.find("\n## ", start + 1) - start);
}

class Docs : public ProgramTest {
 protected:
  NameList listed(const std::string& what) {
    const NameList names = words_after("  ", lockstep({"list", what}).out);
    EXPECT_FALSE(names.empty()) << what;
    return names;
  }
};

TEST_F(Docs, HaveARowForEachRecipe) {
  EXPECT_EQ(words_after("| `", part_of("recipes.md", "The recipes")), listed("recipes"));
}

TEST_F(Docs, HaveARowForEachFault) {
  EXPECT_EQ(words_after("| `", part_of("faults.md", "The faults")), listed("faults"));
}

TEST_F(Docs, HaveASectionForEachCheck) {
  EXPECT_EQ(words_after("### `", part_of("checks.md", "The checks")), listed("checks"));
}

}  // namespace
}  // namespace lockstep::testing
