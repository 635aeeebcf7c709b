#include "scenario/servers_table.hpp"

#include "base/text.hpp"
#include "scenario/commands.hpp"
#include "scenario/recipes.hpp"
#include "workload/servers_spec.hpp"

namespace lockstep::scenario {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_servers = 8;
constexpr std::size_t longest_name = 32;
constexpr int highest_port = 65'535;

// It becomes part of a placeholder.
void check_name(const Value& table) {
  const std::string& name = table.key;
  if (!table.is_table()) table.refuse("each server has a table of its own, as in [servers.db]");
  if (name.empty() || name.size() > longest_name || name.front() < 'a' || name.front() > 'z' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    table.refuse(
        "a server's name is a small letter and then small letters, digits or _, {} at most; not \"{}\"",
        longest_name, name);
  }
  if (name == "redis") table.refuse("lockstep starts Redis by itself, so give this server another name");
}

ServerSpec read_server(const Value& table) {
  check_name(table);
  table.allow_only({"command", "port", "ready", "setup", "start_timeout", "env", "user"});
  const std::vector<std::string> known = {"port", "dir"};
  ServerSpec server{.name = table.key,
                    .command = read_command(table.needed("command"), "the server's command", known)};
  server.environment = read_environment(table, known);
  if (const Value* port = table.find("port")) server.port = static_cast<int>(port->integer(1, highest_port));
  if (!server.port && !uses_placeholder(server.command, server.environment, "port")) {
    table.refuse(
        "the server \"{}\" is never told its port; use {{port}} in its command or env, or set `port`",
        server.name);
  }
  if (const Value* ready = table.find("ready")) server.ready = read_command(*ready, "`ready`", known);
  if (const Value* setup = table.find("setup")) server.setup = read_command(*setup, "`setup`", known);
  if (const Value* timeout = table.find("start_timeout")) server.start_timeout = timeout->duration(1ms, 1h);
  if (const Value* user = table.find("user")) {
    check_command(*user, "the server's user");
    server.user = user->text();
  }
  return server;
}

std::vector<ServerSpec> read_all(const Value* table) {
  std::vector<ServerSpec> servers;
  if (table == nullptr) return servers;
  if (table->members().size() > most_servers) table->refuse("over {} servers", most_servers);
  for (const Value& entry : table->members()) {
    ServerSpec server = read_server(entry);
    if (server.port && std::ranges::count(servers, server.port, &ServerSpec::port) > 0)
      entry.refuse("two servers have the port {}", *server.port);
    servers.push_back(std::move(server));
  }
  return servers;
}

// All, unless its entry in `recipes` lists some.
std::vector<ServerSpec> used_by(const RecipeSource& recipe, const Value& root, std::vector<ServerSpec> all) {
  for (const Value& entry : root.items_of("recipes")) {
    const Value* list = entry.is_table() ? entry.find("servers") : nullptr;
    if (list == nullptr || read_adapter(entry, {}).name != recipe.name) continue;
    std::vector<std::string> names;
    for (const Value& name : list->items()) {
      if (all.empty()) name.refuse("the scenario has no [servers.{}]", name.text());
      names.push_back(all.at(name.choice("server", each_name(all))).name);
    }
    std::erase_if(all, [&](const ServerSpec& server) { return !contains(names, server.name); });
  }
  return all;
}

}  // namespace

void read_servers(const Value& root, const std::filesystem::path& folder,
                  std::vector<RecipeSource>& recipes) {
  const Value* table = root.find("servers");
  const std::vector<ServerSpec> all = read_all(table);
  std::vector<std::string> unused = each_name(all);
  for (RecipeSource& recipe : recipes) {
    if (recipe.adapter.empty()) continue;
    std::vector<ServerSpec> servers = used_by(recipe, root, all);
    if (table == nullptr || servers.empty()) continue;
    for (const ServerSpec& server : servers) std::erase(unused, server.name);
    recipe.servers = std::make_shared<const ServersSpec>(
        ServersSpec{std::move(servers), folder, joined({table->where, recipe.name, recipe.adapter}, "\n")});
  }
  if (table == nullptr || unused.empty() || root.has_from_flag("recipes")) return;
  table->refuse("no adapter or service uses the server \"{}\", and a Lua recipe reaches only Redis",
                unused.front());
}

}  // namespace lockstep::scenario
