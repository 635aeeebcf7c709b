#include "report/markdown_parts.hpp"

#include <algorithm>
#include <cassert>
#include <set>
#include <sstream>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "base/text.hpp"

namespace lockstep::report::markdown {
namespace {

// More backticks than any run of them in the text.
std::string fence_for(std::string_view text, std::size_t least) {
  std::size_t run = 0;
  for (const char letter : text) {
    run = letter == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  std::string fence(least, '`');
  return fence;
}

bool is_plain(std::string_view word) {
  if (word.ends_with(':')) word.remove_suffix(1);
  const auto harmless = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view(",.;'\"()%/=+-?").find(letter) != std::string_view::npos;
  };
  return std::ranges::all_of(word, harmless) && !contains_text(word, "www.");
}

}  // namespace

std::string code(const std::string& text) {
  const std::string fence = fence_for(text, 1);
  const bool padded = text.empty() || fence.size() > 1 || text.starts_with(' ');
  return fmt::format("{0}{1}{2}{1}{0}", fence, padded ? " " : "", text);
}

std::string code_block(const std::string& lines) {
  return fmt::format("{0}text\n{1}{0}\n\n", fence_for(lines, 3), lines);
}

// Backslashes would not stop GitHub from making links, mentions and emoji of keys such as `a:lock:b`, so a
// word with any doubtful character is set as code.
std::string prose(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; stream >> word;) words.push_back(is_plain(word) ? word : code(word));
  return joined(words, " ");
}

std::string table_row(const std::vector<std::string>& cells) {
  std::string row = "|";
  // A pipe ends a cell even inside code.
  for (const std::string& cell : cells) row += " " + boost::replace_all_copy(cell, "|", "\\|") + " |";
  return row + "\n";
}

std::string within(const Parts& parts, std::size_t most_bytes) {
  assert(!parts.empty());
  std::string whole;
  for (const Part& part : parts) whole += part.text;
  if (whole.size() <= most_bytes) return whole;

  constexpr std::string_view notice = "\nCut short for lack of room. The report's folder has the rest.\n";
  const std::string& verdict = parts.front().text;
  if (verdict.size() + notice.size() > most_bytes) return verdict.size() <= most_bytes ? verdict : "";

  std::set<std::pair<Rank, std::size_t>> by_rank;
  for (std::size_t index = 0; index < parts.size(); ++index) by_rank.emplace(parts[index].rank, index);
  std::set<std::size_t> kept;
  std::size_t room = most_bytes - notice.size();
  for (const auto& [rank, index] : by_rank) {
    if (parts[index].text.size() > room) break;
    room -= parts[index].text.size();
    kept.insert(index);
  }
  std::string text;
  for (const std::size_t index : kept) text += parts[index].text;
  return text.append(notice);
}

}  // namespace lockstep::report::markdown
