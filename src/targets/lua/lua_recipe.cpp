#include "targets/lua/lua_recipe.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "lua/lua_values.hpp"
#include "targets/lua/lua_client.hpp"
#include "workloads/table.hpp"

namespace lockstep::lua {
namespace {

// The recipe's table is at index 1 of the thread.
class TraitsReader {
 public:
  TraitsReader(RecipeSandbox& sandbox, lua_State* state) : sandbox_(sandbox), state_(state) {}

  RecipeTraits read(const Workload* expected) {
    if (!lua_istable(state_, 1)) {
      throw sandbox_.mistake_at(0, "a recipe must end with `return { workload = ..., ... }`");
    }
    RecipeTraits traits{.file = sandbox_.files.name};
    const std::vector<const Workload*> known = workloads_with(expected);
    const auto workload = choice("workload", workload_names(known));
    if (!workload) {
      refuse_misspellings({"workload"}, {});
      throw refusal("return", "the recipe needs a `workload`" + suggestion("", workload_names(known)));
    }
    traits.workload = known.at(*workload);
    read_functions(traits);
    traits.summary = has("summary", LUA_TSTRING) ? text_at(state_, -1) : "";
    for (const ParameterSpec& spec : traits.workload->schema->parameters) {
      if (spec.in_recipe) traits.declared.slots.at(spec.slot) = declared(spec);
    }
    traits.needs = needs();
    return traits;
  }

 private:
  void read_functions(RecipeTraits& traits) {
    const Schema& schema = *traits.workload->schema;
    std::vector<std::string> known = {"workload", "summary", "needs"};
    for (const ParameterSpec& spec : schema.parameters) {
      if (spec.in_recipe) known.emplace_back(spec.name);
    }
    std::vector<Op> ops = schema.ops_with_common();
    // Only an adapter can start a worker, so a recipe's function of that name is a helper.
    std::erase_if(ops, [](Op op) { return !op->worker_for.empty(); });
    for (const Op op : ops) {
      if (has(known.emplace_back(op->name), LUA_TFUNCTION)) traits.functions.insert(op);
    }
    refuse_misspellings(known, each_name(ops));
    for (const Op op : schema.ops) {
      if (op->use != OpSpec::Use::required || traits.has(op) ||
          (op->alternative != nullptr && traits.has(*op->alternative)))
        continue;
      throw refusal("workload", fmt::format("a {0} recipe needs `{1}`: add `{1} = function(c, {2}) ... end`",
                                            schema.name, op->name, traits.workload->argument));
    }
  }

  // A table may hold helpers of its own, but a near miss would silently go unused.
  void refuse_misspellings(const std::vector<std::string>& known, const std::vector<std::string>& functions) {
    const std::vector<std::string> present = field_names(state_, 1);
    std::vector<std::string> absent = known;
    std::erase_if(absent, [&](const std::string& name) { return contains(present, name); });
    for (const std::string& name : present) {
      if (contains(known, name)) continue;
      const bool function = raw_field(state_, 1, name.c_str()) == LUA_TFUNCTION;
      lua_pop(state_, 1);
      const auto close = nearest(name, absent);
      if (close && function == contains(functions, *close)) {
        throw refusal(name, fmt::format("unknown field \"{}\"{}", name, suggestion(name, absent)));
      }
    }
  }

  // Leaves the field on top of the stack.
  bool has(const std::string& name, int type) {
    lua_settop(state_, 1);
    const int found = raw_field(state_, 1, name.c_str());
    if (found == type || found == LUA_TNIL) return found == type;
    throw refusal(name, fmt::format("`{}` must be a {}, not a {}", name, lua_typename(state_, type),
                                    lua_typename(state_, found)));
  }

  ParameterValue declared(const ParameterSpec& spec) {
    const std::string name(spec.name);
    if (spec.choices.empty()) return has(name, LUA_TBOOLEAN) && lua_toboolean(state_, -1) != 0;
    const auto chosen = choice(name, spec.choices);
    return chosen ? ParameterValue(static_cast<std::int64_t>(*chosen)) : ParameterValue();
  }

  std::optional<std::size_t> choice(const std::string& name, const std::vector<std::string>& choices) {
    if (!has(name, LUA_TSTRING)) return std::nullopt;
    const std::string text = text_at(state_, -1);
    if (const auto index = index_meant(text, choices)) return index;
    throw refusal(name, fmt::format("unknown {} \"{}\"{}", name, text, suggestion(text, choices)));
  }

  static constexpr std::size_t most_needs = 1000;
  static constexpr std::size_t longest_need = 200;

  [[nodiscard]] InputError too_many_needs() const {
    return refusal("needs", fmt::format("`needs` may list {} names of {} bytes", most_needs, longest_need));
  }

  // No server has a command with a separator in its name, so the recipe would be skipped on all of them.
  std::string need() {
    if (lua_rawlen(state_, -1) > longest_need) throw too_many_needs();
    std::string name = text_at(state_, -1);
    if (name.find_first_of(" ,;") != std::string::npos)
      throw refusal("needs", fmt::format("\"{}\" is no command's name; give one name, or a list", name));
    return name;
  }

  std::vector<std::string> needs() {
    lua_settop(state_, 1);
    if (raw_field(state_, 1, "needs") == LUA_TSTRING) return {need()};
    std::vector<std::string> commands;
    if (!has("needs", LUA_TTABLE)) return commands;
    for (lua_Integer index = 1; lua_rawgeti(state_, 2, index) != LUA_TNIL; ++index) {
      if (lua_type(state_, -1) != LUA_TSTRING) throw refusal("needs", "`needs` must list names of commands");
      if (commands.size() == most_needs) throw too_many_needs();
      commands.push_back(need());
      lua_pop(state_, 1);
    }
    return commands;
  }

  [[nodiscard]] InputError refusal(const std::string& name, const std::string& problem) const {
    return sandbox_.mistake_about(name, problem);
  }

  RecipeSandbox& sandbox_;
  lua_State* state_;
};

// Runs the recipe's file, and validates the table that it returns.
RecipeTraits read_traits(RecipeSandbox& sandbox, const Workload* expected) {
  const Option no_options;
  const std::string no_prefix;
  const RecipeSandbox::Instance instance =
      sandbox.instantiate({.process = Process{1}, .options = no_options, .prefix = no_prefix});
  const LuaThread thread = sandbox.new_thread();
  instance.recipe.push(thread.state);
  return TraitsReader(sandbox, thread.state).read(expected);
}

}  // namespace

LuaRecipe::LuaRecipe(RecipeFiles files, const Workload* expected)
    : sandbox_(std::make_unique<RecipeSandbox>(std::move(files))), traits_(read_traits(*sandbox_, expected)) {
  sandbox_->define_defaults(traits_.workload->default_functions);
}

LuaRecipe::~LuaRecipe() = default;

std::unique_ptr<Client> LuaRecipe::make_client(TrialContext& context, const ClientOptions& client_options) {
  return std::make_unique<LuaClient>(*sandbox_, context, client_options);
}

void LuaRecipe::begin_dry_run() { sandbox_->dry_run.emplace(); }

std::set<std::string, std::less<>> LuaRecipe::fields_read() const {
  const LuaThread thread = sandbox_->new_thread();
  sandbox_->push_export(thread.state, "fields_read");
  const std::vector<std::string> names = field_names(thread.state, 1);
  return {names.begin(), names.end()};
}

bool LuaRecipe::drops_quantity() const { return sandbox_->dry_run && sandbox_->dry_run->unused(); }

const RecipeFiles& LuaRecipe::files() const { return sandbox_->files; }

}  // namespace lockstep::lua
