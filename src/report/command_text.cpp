#include "base/text.hpp"
#include "report/witness.hpp"

namespace lockstep::report {
namespace {

std::string show_word(std::string_view word, std::size_t longest) {
  std::string text(word.substr(0, longest));
  if (word.size() > longest) text += "...";
  return word.empty() || word.find(' ') != std::string::npos ? '"' + text + '"' : text;
}

// A script may be given every key of its library, and then only its other arguments tell what it does.
std::vector<std::string> with_many_keys_counted(std::vector<std::string> words) {
  constexpr std::int64_t most_keys = 8;
  if (words.size() < 3 || !words.front().starts_with("EVAL")) return words;
  const std::int64_t keys = parse_integer(words[2]).value_or(0);
  if (keys <= most_keys || keys > std::ssize(words) - 3) return words;
  words.erase(words.begin() + 3, words.begin() + 3 + keys);
  words.insert(words.begin() + 3, "<keys>");
  return words;
}

std::string show_words(const std::vector<std::string>& words) {
  constexpr std::size_t most_words = 14;
  constexpr std::size_t short_sha = 7;
  // A library's scripts take many long arguments, which would push the replies off the screen.
  const std::size_t longest_word = words.size() > 10 ? 20 : 48;
  std::vector<std::string> shown;
  for (const std::string& word : std::span(words).first(std::min(words.size(), most_words))) {
    const bool script = (shown.size() == 1 && words.front() == "EVAL") || contains_text(word, "redis.call");
    const bool sha = shown.size() == 1 && words.front() == "EVALSHA";
    shown.push_back(script ? "<script>" : show_word(sha ? word.substr(0, short_sha) : word, longest_word));
  }
  if (words.size() > most_words) shown.emplace_back("...");
  return joined(shown, " ");
}

}  // namespace

std::string show_command(const std::vector<std::string>& words) {
  return show_words(with_many_keys_counted(words));
}

}  // namespace lockstep::report
