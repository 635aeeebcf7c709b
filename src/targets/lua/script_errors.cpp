
#include <algorithm>

#include <boost/algorithm/string/erase.hpp>
#include <fmt/format.h>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "lua/lua_values.hpp"
#include "redis/protocol/commands.hpp"
#include "targets/lua/lua_commands.hpp"

namespace lockstep::lua {
namespace {

struct Mention {
  std::size_t start = 0;
  std::size_t end = 0;
  std::int64_t line = 0;
};

// As in "user_script:2: ", "@user_function:2." and Redis 6.2's "@user_script: 2: ".
std::optional<Mention> first_mention(std::string_view error) {
  const std::size_t name = std::min(error.find("user_script:"), error.find("user_function:"));
  if (name == std::string_view::npos) return std::nullopt;
  const auto past = [&](std::string_view letters, std::size_t from) {
    return std::min(error.find_first_not_of(letters, from), error.size());
  };
  const std::size_t digits = past(" ", error.find(':', name) + 1);
  const std::size_t rest = past("0123456789", digits);
  constexpr std::size_t most_digits = 9;
  if (rest == digits || rest - digits > most_digits) return std::nullopt;
  return Mention{name > 0 && error[name - 1] == '@' ? name - 1 : name, past(": ", rest),
                 parse_integer(error.substr(digits, rest - digits)).value_or(0)};
}

// Names are free of the working directory, since they go into the history and so into the digest.
std::string place_in_text(const RecipeFiles& files, const std::string& source, std::int64_t line) {
  for (const auto& [name, text] : files.scripts) {
    if (text == source) return fmt::format("{}:{}", name, line);
  }
  // Lua gives a [[...]] string line feeds, whatever the file has.
  const std::string recipe = boost::erase_all_copy(files.text, "\r");
  const std::size_t start = recipe.find(source);
  if (start == std::string::npos || start != recipe.rfind(source)) return "";
  return fmt::format("{}:{}", std::filesystem::path(files.name).filename().string(),
                     std::ranges::count(std::string_view(recipe).substr(0, start), '\n') + line);
}

template <typename Predicate>
std::string place_in_only_file(const RecipeFiles& files, std::int64_t line, Predicate is_it) {
  const auto matches = [&](const auto& file) { return is_it(file.second); };
  if (std::ranges::count_if(files.scripts, matches) != 1) return "";
  return fmt::format("{}:{}", std::ranges::find_if(files.scripts, matches)->first, line);
}

}  // namespace

std::string place_of_error(RecipeSandbox& sandbox, lua_State* thread, LuaRequest request,
                           std::string_view error) {
  const auto mention = first_mention(error);
  if (!mention) return "";
  const std::string first = text_at(thread, first_argument);
  if (request != LuaRequest::call) return place_in_text(sandbox.files, first, mention->line);

  const std::string name = redis::command_name({first});
  const std::string script = text_at(thread, first_argument + 1);
  if (name.starts_with("EVALSHA")) {
    return place_in_only_file(sandbox.files, mention->line,
                              [&](const std::string& text) { return sandbox.sha_of(text) == script; });
  }
  if (name.starts_with("FCALL")) {
    return place_in_only_file(sandbox.files, mention->line, [&](const std::string& text) {
      return contains_text(text, "register_function") &&
             (contains_text(text, "'" + script + "'") || contains_text(text, '"' + script + '"'));
    });
  }
  return name.starts_with("EVAL") ? place_in_text(sandbox.files, script, mention->line) : "";
}

std::string placed_error(std::string_view place, std::string error) {
  if (place.empty()) return error;
  // From Redis 7 on, the script's hash follows the cause. In 6.2 it comes first.
  if (const std::size_t on = error.rfind(" on @"); on != std::string::npos)
    error.resize(std::min(error.rfind(" script: ", on), error.size()));
  const std::size_t opening = error.find("Error running script (");
  if (const std::size_t end = error.find("): ", opening); end != std::string::npos)
    error.erase(opening, end + 3 - opening);
  while (const auto mention = first_mention(error))
    error.erase(mention->start, mention->end - mention->start);
  // The server's code stays first, where a recipe's `verify` looks for it.
  return fmt::format("{} (at {})", trimmed(error), place);
}

}  // namespace lockstep::lua
