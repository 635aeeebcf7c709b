#include "search/replay_file.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "os/files.hpp"
#include "redis/transport/url.hpp"
#include "report/json_values.hpp"
#include "workloads/table.hpp"

namespace lockstep::search {
namespace {

using report::Json;

constexpr std::size_t largest_replay = std::size_t{64} << 20U;

// JSON holds only UTF-8, and a Lua file may hold anything.
Json bytes_to_json(const std::string& bytes) {
  if (is_utf8(bytes)) return bytes;
  return std::vector<std::uint8_t>(bytes.begin(), bytes.end());
}

std::string bytes_from_json(const Json& json) {
  if (!json.is_array()) return json.get<std::string>();
  const auto bytes = json.get<std::vector<std::uint8_t>>();
  return {bytes.begin(), bytes.end()};
}

Json parse(const std::filesystem::path& file) {
  const std::string text = read_text_file(file, largest_replay);
  try {
    return report::parse_document(text);
  } catch (const std::runtime_error& cause) {
    throw InputError(
        fmt::format("{}: this is no replay file, or a damaged one: {}", file.string(), cause.what()));
  }
}

void refuse_if_foreign(Json content, const std::string& file) {
  if (!content.is_object() || content.value("kind", Json()) != "lockstep-replay" ||
      !content.contains("format")) {
    throw InputError(file + ": this is no replay file; a run writes those into replays/ in its --out folder");
  }
  report::refuse_other_format(content["format"], replay_format, file);
  const Json checksum = content["checksum"];
  content.erase("checksum");
  if (checksum != report::checksum_of(content)) {
    throw InputError(
        file +
        ": the replay file was edited or damaged: its checksum does not match. To try other code, "
        "pass --recipe with the file as it was written");
  }
}

lua::RecipeFiles recipe_from(const Json& json) {
  lua::RecipeFiles recipe{.name = bytes_from_json(json.at("file")), .text = bytes_from_json(json.at("text"))};
  for (const Json& script : json.at("scripts"))
    recipe.scripts[bytes_from_json(script.at("file"))] = bytes_from_json(script.at("text"));
  return recipe;
}

// The file may be committed, so it has no absolute path, which tells of this machine, and no password.
Json json_of(const lua::RecipeFiles& recipe) {
  Json scripts = Json::array();
  for (const auto& [name, text] : recipe.scripts)
    scripts.push_back({{"file", bytes_to_json(name)}, {"text", bytes_to_json(text)}});
  return {{"file", bytes_to_json(std::filesystem::path(recipe.name).filename())},
          {"text", bytes_to_json(recipe.text)},
          {"scripts", scripts}};
}

Json json_of(const RecipeSource& adapter, const std::string& runtime) {
  std::error_code ignored;
  const std::filesystem::path folder =
      adapter.file.empty() ? "." : std::filesystem::relative(adapter.file, ignored);
  return {{"command", bytes_to_json(redis::without_credentials(adapter.adapter))},
          {"folder", bytes_to_json(folder)},
          {"runtime", runtime}};
}

// Such as service.env.BUG=oversell: a short word or number, for a key that is neither a command nor a secret.
bool is_recordable(std::string_view set) {
  static constexpr auto delicate = name_list("auth", "command", "cookie", "credential", "key", "pass", "pin",
                                             "pw", "reset", "salt", "secret", "session", "token");
  const std::string_view key = set.substr(0, set.find('='));
  const std::string_view value = set.substr(std::min(key.size() + 1, set.size()));
  const auto is_of = [&](std::string_view letters, std::size_t longest) {
    return value.size() <= longest && value.find_first_not_of(letters) == std::string_view::npos;
  };
  const bool plain = is_of("abcdefghijklmnopqrstuvwxyz-_,", 24) || is_of("0123456789.ms", 6) ||
                     (value.starts_with('[') && is_of("0123456789[], ", 40));
  return plain && scenario::changes_commands(std::string(set)) && !contains_any(plain_name(key), delicate);
}

Json json_of(const ScenarioFile& scenario) {
  std::error_code ignored;
  Json json = {{"file", bytes_to_json(std::filesystem::relative(scenario.path, ignored))},
               {"sets", Json::array()},
               {"unrecorded", Json::array()}};
  for (const std::string& set : scenario.sets) {
    const bool secret = !is_recordable(set);
    json[secret ? "unrecorded" : "sets"].push_back(
        bytes_to_json(secret ? set.substr(0, set.find('=')) : set));
  }
  return json;
}

Replay replay_from(const Json& json, const std::string& file) {
  Replay replay{.file = file,
                .check = json.at("check"),
                .summary = json.at("summary"),
                .tolerated = json.at("tolerated"),
                .server = json.at("server"),
                .trial = json.at("trial"),
                .scenario_json = json.at("scenario").dump()};
  const bool own_workload = json.at("scenario").value("workload", Json()).is_object();
  if (!own_workload && find_check(replay.check) == nullptr) {
    throw InputError(
        fmt::format("{}: this lockstep has no check \"{}\"; use a newer one", file, replay.check));
  }
  if (json.contains("commands")) {
    const Json& commands = json.at("commands");
    replay.scenario_file = {bytes_from_json(commands.at("file"))};
    for (const Json& set : commands.at("sets")) replay.scenario_file->sets.push_back(bytes_from_json(set));
    if (!std::ranges::all_of(replay.scenario_file->sets, is_recordable))
      throw InputError(file + ": the replay file has a --set that lockstep would not have recorded");
    for (const Json& key : commands.at("unrecorded")) replay.unrecorded.push_back(bytes_from_json(key));
  }
  if (json.contains("service")) {
    replay.of_service = true;
    replay.adapter = {.name = json.at("service").at("name")};
    replay.runtime = printable(json.at("service").at("runtime").get<std::string>());
  } else if (json.contains("adapter")) {
    const Json& adapter = json.at("adapter");
    replay.adapter = {.file = bytes_from_json(adapter.at("folder")),
                      .adapter = bytes_from_json(adapter.at("command"))};
    replay.runtime = printable(adapter.at("runtime").get<std::string>());
  } else {
    replay.recipe = recipe_from(json.at("recipe"));
  }
  for (const Json& made : json.at("decisions")) {
    replay.decisions.push_back({{made.at("client"), made.at("call"), made.at("step"), made.at("point")},
                                made.at("kind"),
                                std::max(0, made.at("value").get<int>())});
  }
  return replay;
}

}  // namespace

void write_replay(const std::filesystem::path& file, const Replay& replay) {
  Json decisions = Json::array();
  for (const auto& [label, kind, value, nature] : replay.decisions) {
    decisions.push_back({{"client", label.client},
                         {"call", label.call},
                         {"step", label.step},
                         {"point", label.point},
                         {"kind", kind},
                         {"value", value}});
  }
  Json json = {{"kind", "lockstep-replay"},     {"format", replay_format},
               {"check", replay.check},         {"summary", printable(replay.summary, true)},
               {"tolerated", replay.tolerated}, {"server", printable(replay.server)},
               {"trial", replay.trial},         {"scenario", Json::parse(replay.scenario_json)}};
  if (replay.of_service) {
    json["service"] = {{"name", replay.adapter.value().name}, {"runtime", replay.runtime}};
  } else if (replay.adapter) {
    json["adapter"] = json_of(*replay.adapter, replay.runtime);
  } else {
    json["recipe"] = json_of(replay.recipe);
  }
  if (replay.scenario_file) json["commands"] = json_of(*replay.scenario_file);
  json["decisions"] = decisions;
  json["checksum"] = report::checksum_of(json);
  write_file(file, json.dump(1) + "\n");
}

Replay read_replay(const std::filesystem::path& file) {
  try {
    const Json json = parse(file);
    refuse_if_foreign(json, file);
    return replay_from(json, file);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: the replay file is damaged: {}", file.string(), error.what()));
  }
}

Plan plan_of(const Replay& replay, RecipeSource recipe, const std::optional<RecipeTraits>& traits) {
  const scenario::Scenario scenario = scenario::Scenario::from_resolved_json(
      replay.scenario_json, replay.file, traits ? traits->workload : nullptr);
  if (scenario.mode() != Mode::sim) throw InputError(replay.file + ": only a trial of sim can be replayed");
  if (recipe.name.empty()) recipe.name = scenario.recipes().front().name;
  return traits ? scenario.plan(recipe, *traits, {}) : scenario.draft(recipe);
}

}  // namespace lockstep::search
