#include "redis/permissions.hpp"

#include <set>

#include <fmt/format.h>

#include "base/names.hpp"
#include "redis/commands.hpp"
#include "redis/host.hpp"

namespace lockstep::redis {
namespace {

// Takes `mark`, and then a whole argument that is one quoted word, off the text. In capitals.
std::string take_word(std::string_view& text, char mark) {
  const auto skip_spaces = [&] { text.remove_prefix(std::min(text.find_first_not_of(" \n"), text.size())); };
  if (!text.starts_with(mark)) return "";
  text.remove_prefix(1);
  skip_spaces();
  if (!text.starts_with('"') && !text.starts_with('\'')) return "";
  const std::size_t end = text.find(text.front(), 1);
  if (end == std::string_view::npos) return "";
  const std::string word(text.substr(1, end - 1));
  text.remove_prefix(end + 1);
  skip_spaces();
  return text.starts_with(',') || text.starts_with(')') ? command_name({word}) : "";
}

bool is_in_comment(std::string_view lua, std::size_t place) {
  const std::string_view before = lua.substr(0, place);
  return before.substr(before.rfind('\n') + 1).find("--") != std::string_view::npos;
}

// A server's ACL categories still list the commands that it has disabled.
bool never_had(Socket& socket, const std::string& name) {
  return std::ranges::all_of(name_list("fast", "slow"), [&](std::string_view category) {
    const Reply commands = socket.call({"ACL", "CAT", std::string(category)});
    return !commands.is_error() && std::ranges::none_of(commands.elements, [&](const Reply& each) {
      return command_name({each.text}) == name;
    });
  });
}

// A command is checked as it joins a transaction, which is then dropped.
Reply rehearse(Socket& socket, const Command& command) {
  const std::string& name = command.front();
  if (name == "MULTI" || name == "EXEC" || name == "DISCARD" || name == "QUIT") {
    const Reply reply = socket.call({"MULTI"});
    return reply.is_error() ? reply : socket.call({name == "EXEC" ? "EXEC" : "DISCARD"});
  }
  // Outside a transaction DISCARD fails, but only after the same checks.
  if (hindrance(socket.call({"DISCARD"})) || socket.call({"MULTI"}).is_error()) return {};
  Reply reply = socket.call(command);
  socket.call({"DISCARD"});
  return reply;
}

}  // namespace

std::vector<Need> needs_in(std::string_view lua, const std::string& sender) {
  std::vector<Need> needs;
  for (const std::string_view call : name_list(":call", "redis.call", "redis.pcall", ":eval")) {
    for (std::size_t at = lua.find(call); at != std::string_view::npos; at = lua.find(call, at + 1)) {
      if (is_in_comment(lua, at)) continue;
      std::string_view rest = lua.substr(at + call.size());
      if (call == ":eval") {
        needs.insert(needs.end(), {{"EVALSHA", "", sender}, {"EVAL", "", sender}});
      } else if (std::string name = take_word(rest, '('); !name.empty()) {
        needs.push_back({std::move(name), take_word(rest, ','), sender, true});
      }
    }
  }
  return needs;
}

void check_needs(Socket& socket, const Endpoint& endpoint, const CommandGuard& guard,
                 const std::vector<Need>& needs) {
  std::set<Command> tried;
  for (const Need& need : needs) {
    const std::optional<Command> command = guard.specimen(need.name, need.second);
    const bool has_second = command && command->size() > 1 && command->at(1) == need.second;
    const std::string sends =
        fmt::format("{} sends {}{}", need.sender, need.name, has_second ? " " + need.second : "");
    if (!command) {
      // A recipe may try a newer command, and fall back.
      if (never_had(socket, need.name)) continue;
      cannot_use(endpoint, sends + ", but that command is disabled there");
    }
    if (!tried.insert(*command).second) continue;
    if (need.vetted && guard.refuses(need.name, need.second))
      throw InputError(fmt::format("{}, which {}", sends, guard.objection(*command).value_or("")));
    const Reply reply = rehearse(socket, *command);
    if (!reply.is_error()) continue;
    if (const auto cause = hindrance(reply)) cannot_use(endpoint, fmt::format("{}, but {}", sends, *cause));
  }
}

}  // namespace lockstep::redis
