#include "targets/lua/quantity_use.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/typed.hpp"

namespace lockstep::lua {
namespace {

int occurrences(std::string_view text, std::string_view word) {
  const auto in_name = [&](std::size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  int count = 0;
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1))
    count += in_name(at - 1) || in_name(at + word.size()) ? 0 : 1;
  return count;
}

// Whether ARGV[index] is read only in a line such as `local a, b = ARGV[1], tonumber(ARGV[2])`, and its name
// occurs nowhere else.
bool is_named_and_unused(std::string_view script, std::int64_t index) {
  constexpr std::string_view keyword = "local ";
  const std::string argument = fmt::format("ARGV[{}]", index);
  const std::size_t at = script.find(argument);
  if (at == std::string_view::npos || at != script.rfind(argument)) return false;
  const std::size_t start = script.rfind(keyword, at);
  if (start == std::string_view::npos) return false;
  const std::string_view statement = script.substr(0, at).substr(start + keyword.size());
  const std::size_t equals = statement.find('=');
  if (equals == std::string_view::npos || equals != statement.rfind('=') ||
      statement.find('\n') != std::string_view::npos)
    return false;

  const std::string_view values = statement.substr(equals + 1);
  const std::string_view wrapper = trimmed(values.substr(values.rfind(',') + 1));
  if (!wrapper.empty() && wrapper != "tonumber(") return false;
  std::string_view names = statement.substr(0, equals);
  for (auto earlier = std::ranges::count(values, ','); earlier > 0; --earlier) {
    if (names.find(',') == std::string_view::npos) return false;
    names.remove_prefix(names.find(',') + 1);
  }
  const std::string_view name = trimmed(names.substr(0, names.find(',')));
  return !name.empty() && occurrences(script, name) == 1;
}

// One argument that goes unused is more likely a slip than a list that other scripts share.
bool is_among_unused(std::string_view script, std::int64_t index, std::int64_t arguments) {
  int unused = 0;
  for (std::int64_t each = 1; each <= arguments; ++each) unused += is_named_and_unused(script, each) ? 1 : 0;
  return unused > 1 && is_named_and_unused(script, index);
}

}  // namespace

void QuantityUse::note(const Call& call, const redis::Command& command, std::string_view script) {
  if (call.items.empty()) return;
  const std::string quantity = std::to_string(call.items.front().quantity);
  // EVAL's words are the script, the number of keys, the keys, and then ARGV.
  const std::int64_t before_arguments =
      script.empty() || command.size() < 3 ? 0 : 2 + parse_integer(command[2]).value_or(0);
  for (std::int64_t at = 1; at < std::ssize(command); ++at) {
    if (command[static_cast<std::size_t>(at)] != quantity) continue;
    const bool unused =
        is_among_unused(script, at - before_arguments, std::ssize(command) - 1 - before_arguments);
    (unused ? dropped_ : used_) = true;
  }
}

}  // namespace lockstep::lua
