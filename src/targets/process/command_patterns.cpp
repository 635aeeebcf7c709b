#include "targets/process/command_patterns.hpp"

#include "base/text.hpp"
#include "redis/protocol/commands.hpp"

namespace lockstep::adapter {
namespace {

// Beyond these all are one, so that keys with random names cannot keep a run from its end.
constexpr std::size_t most_patterns = 39;

}  // namespace

std::string without_numbers(std::string_view key) {
  const auto is_separator = [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; };
  std::string pattern;
  while (!key.empty()) {
    const std::string_view word(key.begin(), std::max(std::ranges::find_if(key, is_separator),
                                                      key.begin() + (is_separator(key.front()) ? 1 : 0)));
    pattern += word.find_first_of(digits) == std::string_view::npos ? word : "*";
    key.remove_prefix(word.size());
  }
  return pattern;
}

std::string_view first_key(const redis::Command& command) {
  const std::string name = redis::command_name(command);
  if (command.size() < 2 || name == "SCRIPT" || name == "FUNCTION") return {};
  if (!redis::runs_script(name)) return command[1];
  return command.size() > 3 && command[2] != "0" ? std::string_view(command[3]) : std::string_view();
}

CommandPattern CommandPatterns::of(const std::string& name, const redis::Command& command) {
  const std::string_view key = first_key(command);
  std::string text = key.empty() ? name : name + " " + shortened(without_numbers(key), 60);
  if (numbers_.size() >= most_patterns && !numbers_.contains(text)) text = "other commands";
  const auto& [kept, number] = *numbers_.try_emplace(std::move(text), std::ssize(numbers_) + 1).first;
  return {number, kept};
}

}  // namespace lockstep::adapter
