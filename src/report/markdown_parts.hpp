#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Pieces of GitHub's Markdown in which text stays text.
namespace lockstep::report::markdown {

// What is kept first when room is short. A part needs only parts of an earlier rank, or earlier in its own.
enum class Rank : std::uint8_t { verdict, failure, doubt, story, table, remark };

struct Part {
  Rank rank{};
  std::string text;
};
using Parts = std::vector<Part>;

std::string code(const std::string& text);
std::string code_block(const std::string& lines);
// The result must not open a line, where "1." is a list.
std::string prose(const std::string& text);
std::string table_row(const std::vector<std::string>& cells);

// As many of the parts as fit, in their order. The first is the verdict.
std::string within(const Parts& parts, std::size_t most_bytes);

}  // namespace lockstep::report::markdown
