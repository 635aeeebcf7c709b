#include "workloads/lua/definition.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "check/id_map.hpp"
#include "lua/lua_json.hpp"
#include "lua/lua_values.hpp"
#include "workload/driver.hpp"
#include "workloads/lua/embedded.hpp"
#include "workloads/lua/instance.hpp"
#include "workloads/lua/usual_fix.hpp"

namespace lockstep::inline workloads::in_lua {
namespace {

using namespace std::chrono_literals;
using Json = nlohmann::json;

constexpr std::int64_t largest_number = 1'000'000'000;
constexpr Duration longest_duration = 48h;

// Two calls on one key were in flight at once.
class OverlapDemand final : public Demand {
 public:
  bool feed(const Rules& /*rules*/, const Event& event) override {
    if (const Call* call = invoked(event); call != nullptr && !call->items.empty())
      return ++in_flight_[key_of(*call)] > 1;
    if (const Complete* done = completed(event); done != nullptr && !done->call.items.empty())
      --in_flight_[key_of(done->call)];
    return false;
  }

 private:
  IdMap<Key, int> in_flight_;
};

void vary_parameters(VariedSettings& varied) {
  for (const Variation& variation : varied.plan.workload().sizes) varied.add_if_open(variation.name);
}

void note_absent_operations(Plan& plan, const std::optional<Usage>& /*usage*/) {
  for (const Op op : plan.settings.rules.schema->ops) {
    if (!plan.traits.has(op)) add_once(plan.not_tested, fmt::format("`{}`: the code has none", op->name));
  }
}

}  // namespace

// Turns what declaration.lua has validated into specs.
class Definition::Builder {
 public:
  Builder(Definition& definition, lua::LuaSandbox& sandbox) : made_(definition), sandbox_(sandbox) {}

  void build(const Json& description) {
    made_.schema_.name = kept(description.at("name"));
    for (const Json& operation : description.at("operations")) add_operation(operation);
    for (const Json& parameter : description.at("parameters")) add_parameter(parameter);

    Workload& workload = made_.workload_;
    workload.schema = &made_.schema_;
    workload.argument = "call";
    made_.workload_.definition = &made_;
    workload.driver = [](ClientPool& pool) {
      return make_driver(*static_cast<const LinkedWorkload*>(pool.settings.workload)->definition, pool);
    };
    workload.choose_variations = vary_parameters;
    workload.fit = note_absent_operations;
    workload.checks.demand = [](const Rules&) -> std::unique_ptr<Demand> {
      return std::make_unique<OverlapDemand>();
    };
    workload.checks.low_demand =
        kept(fmt::format("no two calls on one key ever overlapped; raise clients, or lower {}.keys or think",
                         made_.schema_.name));
    add_checks(description);
  }

 private:
  const char* kept(const Json& text) { return made_.texts_.emplace_back(text.get<std::string>()).c_str(); }

  void add_operation(const Json& operation) {
    using enum OpSpec::Returns;
    OpSpec& spec = made_.operations_.emplace_back();
    spec.name = kept(operation.at("name"));
    spec.use = operation.at("optional") ? OpSpec::Use::optional : OpSpec::Use::required;
    const std::string returns = operation.at("returns");
    if (returns != "nothing") spec.returns = returns == "value" ? any : yes_or_no;
    spec.success = spec.service = spec.declared_in_lua = true;
    spec.label = call_text;
    for (const Json& argument : operation.at("arguments")) {
      // The call brings the value. A message has an `id` of its own.
      spec.arguments.push_back({kept(argument), [](const Call&, const Rules&) { return Argument::Value(); },
                                argument == "id" ? "request_id" : kept(argument)});
    }
    made_.schema_.ops.emplace_back(spec);
    if (operation.at("read_only")) made_.read_only_.emplace_back(spec);
  }

  // In nanoseconds, of a duration.
  [[nodiscard]] std::int64_t number_of(const Json& value, const ParameterSpec& spec) const {
    std::optional<std::int64_t> number;
    if (!spec.whole_ms && value.is_number_integer()) number = value.get<std::int64_t>();
    if (spec.whole_ms && value.is_string()) {
      const auto length = parse_duration(value.get<std::string>());
      if (length && *length % 1ms == 0ms) number = length->count();
    }
    if (number && *number >= spec.least && *number <= spec.most) return *number;
    throw sandbox_.mistake_about(
        fmt::format("parameters.{}", spec.name),
        fmt::format("the parameter `{}` cannot be {}: it takes {}", spec.name, value.dump(),
                    spec.whole_ms ? fmt::format(R"(whole milliseconds from "{}" to "{}")",
                                                write_duration(Duration(spec.least)),
                                                write_duration(Duration(spec.most)))
                                  : fmt::format("a whole number from {} to {}", spec.least, spec.most)));
  }

  void add_parameter(const Json& parameter) {
    const Json& usual = parameter.at("default");
    ParameterSpec spec{.most = usual.is_string() ? longest_duration.count() : largest_number,
                       .whole_ms = usual.is_string(),
                       .in_history = true,
                       .slot = made_.schema_.parameters.size(),
                       .name = kept(parameter.at("name"))};
    if (parameter.contains("max")) spec.most = number_of(parameter["max"], spec);
    if (parameter.contains("min")) {
      spec.least = number_of(parameter["min"], spec);
    } else if (usual.is_number() && usual > 0) {
      spec.least = 1;
    }
    const auto value_of = [&](const Json& value) -> ParameterValue {
      if (usual.is_boolean() && value.is_boolean()) return value.get<bool>();
      if (usual.is_boolean()) {
        throw sandbox_.mistake_about(fmt::format("parameters.{}", spec.name),
                                     fmt::format("the parameter `{}` takes true or false", spec.name));
      }
      const std::int64_t number = number_of(value, spec);
      return spec.whole_ms ? ParameterValue(Duration(number)) : ParameterValue(number);
    };
    spec.fallback = value_of(usual);

    Variation variation{.name = spec.name, .chance = 0.3, .on_request = true};
    std::vector<std::pair<ParameterValue, std::string>> others;
    for (const Json& value : parameter.at("vary")) {
      variation.values.push_back(std::ssize(others));
      others.emplace_back(value_of(value), value.dump());
    }
    variation.apply = [others, slot = spec.slot](Plan& plan, std::int64_t place) {
      const auto& [value, text] = others.at(static_cast<std::size_t>(place));
      plan.settings.rules.parameters.slots.at(slot) = value;
      return text;
    };
    if (!others.empty()) made_.workload_.sizes.push_back(std::move(variation));
    made_.schema_.parameters.push_back(std::move(spec));
  }

  void add_checks(const Json& description) {
    std::vector<CheckKind>& kinds = made_.workload_.checks.kinds;
    for (const Json& invariant : description.at("invariants")) {
      if (invariant.at("has_finish")) made_.judges_end_state_ = true;
      const auto make = [&made = made_,
                         field = invariant.at("field").get<std::string>()](CheckContext context) {
        return make_rounds_check(
            [&made, field, context] { return make_invariant_check(made, field, context); });
      };
      kinds.push_back({.name = kept(invariant.at("name")),
                       .summary = kept(printable(invariant.at("summary").get<std::string>())),
                       .required_by_default = true,
                       .make = make});
    }
    if (description.at("has_model")) {
      kinds.push_back(
          {.name = "linearizable",
           .summary = "The calls on each key fit the model, in an order that agrees with real time",
           .required_by_default = true,
           .make = [&made = made_](CheckContext context) {
             return make_rounds_check([&made, context] { return make_model_check(made, context); });
           }});
    }
    kinds.insert(kinds.end(),
                 {progress([](const Rules&) { return false; }), no_unexplained_error(), verify()});
  }

  Definition& made_;
  lua::LuaSandbox& sandbox_;
};

Definition::Definition(WorkloadFile file, bool built_in, const std::vector<std::string>& taken_names)
    : file_(std::move(file)) {
  const std::unique_ptr<lua::LuaSandbox> sandbox = borrow_sandbox();
  const lua::LuaThread thread = sandbox->new_thread();
  lua_State* state = thread.state;
  sandbox->push_export(state, "describe");
  sandbox->push_file(state);
  lua::push(state, std::filesystem::path(file_.name).stem().string());
  lua_newtable(state);
  for (const std::string& name : taken_names) lua::set_field(state, name.c_str(), name);
  run_to_end(*sandbox, state, 3);
  JsonText description;
  try {
    description = lua::json_at(state, 1);
  } catch (const InputError& error) {
    throw sandbox->mistake_at(0, fmt::format("the workload's declarations make {}", error.what()));
  }
  Builder(*this, *sandbox).build(Json::parse(description.text));
  if (built_in) workload_.checks.usual_fix = usual_fix;
  if (!built_in) workload_.file = file_;
}

std::unique_ptr<lua::LuaSandbox> Definition::borrow_sandbox() {
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    auto sandbox = std::move(idle_.back());
    idle_.pop_back();
    return sandbox;
  }
  auto sandbox = std::make_unique<lua::LuaSandbox>(lua::RecipeFiles{file_.name, file_.text}, "workload");
  for (const std::string_view source :
       {embedded::values, embedded::declaration, embedded::iteration, embedded::model, embedded::invariant})
    sandbox->load_trusted(source);
  return sandbox;
}

void Definition::give_back(std::unique_ptr<lua::LuaSandbox> sandbox) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(sandbox));
}

std::string call_text(const Call& call) {
  constexpr std::size_t longest = 60;
  if (!call.arguments.text.starts_with('{')) return call.op->name;
  const Json arguments = Json::parse(call.arguments.text);
  std::vector<std::string> shown;
  for (const Argument& argument : call.op->arguments) {
    const Json value = arguments.value(argument.name, Json());
    shown.push_back(
        fmt::format("{}={}", argument.name,
                    shortened(value.is_string() ? value.get<std::string>() : value.dump(), longest)));
  }
  return fmt::format("{}({})", call.op->name, joined(shown, ", "));
}

}  // namespace lockstep::inline workloads::in_lua
