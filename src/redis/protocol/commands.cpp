#include "redis/protocol/commands.hpp"

#include <cassert>
#include <cstdlib>

#include "base/names.hpp"

namespace lockstep::redis {
namespace {

std::string capitals(std::string word) {
  for (char& letter : word) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return word;
}

Duration timeout_of(const std::string& word, Duration unit) {
  constexpr double longest = 1e9;  // seconds; any longer would overflow
  const double count = std::strtod(word.c_str(), nullptr);
  const bool limited = count > 0 && count * in_seconds(unit) < longest;
  return limited ? scaled(unit, count) : never;
}

}  // namespace

std::string command_name(const Command& command) {
  assert(!command.empty());
  return capitals(command.front());
}

std::optional<Duration> block_time(const Command& command) {
  using std::chrono::milliseconds;
  using std::chrono::seconds;
  if (command.size() < 3) return std::nullopt;
  const std::string name = command_name(command);
  if (contains(name_list("BLPOP", "BRPOP", "BLMOVE", "BRPOPLPUSH", "BZPOPMIN", "BZPOPMAX"), name)) {
    return timeout_of(command.back(), seconds(1));
  }
  if (name == "BLMPOP" || name == "BZMPOP") return timeout_of(command[1], seconds(1));
  if (name == "WAIT" || name == "WAITAOF") return timeout_of(command.back(), milliseconds(1));
  if (name != "XREAD" && name != "XREADGROUP") return std::nullopt;
  for (std::size_t word = 1; word + 1 < command.size(); ++word) {
    const std::string option = capitals(command[word]);
    if (option == "STREAMS") break;
    if (option == "BLOCK") return timeout_of(command[word + 1], milliseconds(1));
    if (option == "GROUP") word += 2;
  }
  return std::nullopt;
}

bool runs_script(std::string_view name) { return name.starts_with("EVAL") || name.starts_with("FCALL"); }

bool configures_connection(std::string_view name) {
  return contains(name_list("SELECT", "CLIENT", "HELLO", "AUTH", "RESET", "QUIT", "READONLY"), name);
}

std::optional<std::string_view> unsupported(const Command& command) {
  const std::string name = command_name(command);
  const std::string detail =
      command.size() > 1 && (name == "CLIENT" || name == "HELLO") ? capitals(command[1]) : "";
  if (name == "HELLO" && detail == "3") return "recipes speak RESP2";
  if (contains(name_list("MONITOR", "SYNC", "PSYNC", "REPLCONF"), name) || detail == "REPLY") {
    return "every command must have exactly one reply";
  }
  if (detail == "PAUSE") return "it would stop the harness's own commands too";
  return std::nullopt;
}

}  // namespace lockstep::redis
