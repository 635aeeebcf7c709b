#include "scenario/service_table.hpp"

#include "base/text.hpp"
#include "scenario/commands.hpp"
#include "scenario/written.hpp"
#include "workload/verify_spec.hpp"

namespace lockstep::scenario {
namespace {

using namespace std::chrono_literals;

constexpr int most_instances = 32;

// A worker reports to lockstep by itself, which a service cannot.
std::vector<Op> operations_of(const Schema& schema) {
  std::vector<Op> ops = schema.ops;
  std::erase_if(ops, [](Op op) { return !op->worker_for.empty(); });
  ops.emplace_back(Op::setup);
  return ops;
}

std::vector<std::string> keys_of_service(const Schema& schema) {
  std::vector<std::string> keys = {"name",  "command",       "env",    "instances",
                                   "ready", "start_timeout", "headers"};
  std::ranges::copy(each_name(operations_of(schema)), std::back_inserter(keys));
  for (const ParameterSpec& spec : schema.parameters) {
    if (spec.in_recipe) keys.emplace_back(spec.name);
  }
  return keys;
}

void read_launch(const Value& table, const Value& root, ServiceSpec& service) {
  std::vector<std::string> known = {"port",       "dir",         "redis",          "redis_host",
                                    "redis_port", "redis_nodes", "redis_sentinels"};
  std::ranges::copy(port_placeholders(root), std::back_inserter(known));
  const Value& command = table.needed("command");
  service.command = read_command(command, "the service's command", known);

  // It is the user's own text, and so must not come near a shell.
  known.emplace_back("prefix");
  service.environment = read_environment(table, known);
  if (!uses_placeholder(service.command, service.environment, "port"))
    command.refuse(
        R"(each instance needs a port of its own; put {port} in the command, or in env, as in env = { PORT = "{port}" })");
}

std::vector<std::string> saved_names(const Value& table, const Schema& schema) {
  std::vector<std::string> names;
  for (const Op op : operations_of(schema)) {
    const Value* operation = table.find(op->name);
    const Value* saved = operation == nullptr ? nullptr : operation->find("save");
    for (const Value& each : saved == nullptr ? Value::List() : saved->members()) add_once(names, each.key);
  }
  return names;
}

// With those of the service's headers whose placeholders it has. Its own outrank them.
Value with_headers(Value operation, const Value* shared, const std::vector<std::string>& known) {
  if (shared == nullptr) return operation;
  Value headers = *shared;
  std::erase_if(headers.members(), [&](const Value& header) {
    const Template value(as_text(header).text());
    return !std::ranges::all_of(value.names(),
                                [&](const std::string& name) { return contains(known, name); });
  });
  const Value own = operation.take("headers").value_or(Value());
  for (const Value& header : own.members()) headers.put(header);
  operation.put(std::move(headers));
  return operation;
}

void read_operations(const Value& table, const Schema& schema, ServiceSpec& service) {
  const std::vector<std::string> saved = saved_names(table, schema);
  std::vector<std::string> known_anywhere;
  for (const Op op : operations_of(schema)) {
    const Value* written = table.find(op->name);
    if (written == nullptr) {
      const bool replaced = op->alternative != nullptr && table.find(op->alternative->name) != nullptr;
      if (op->use == OpSpec::Use::required && !replaced)
        table.refuse("the {} workload needs a request for {}; add [{}.{}]", schema.name, op->name, table.path,
                     op->name);
      continue;
    }
    const std::vector<std::string> known = placeholders_of(*written, op, saved);
    for (const std::string& name : known) add_once(known_anywhere, name);
    const HttpOperation& operation = service.operations.emplace_back(
        read_operation(with_headers(*written, table.find("headers"), known), op, saved));
    service.traits.functions.insert(op);
    for (const std::string& name : operation.request.placeholders) {
      const Argument* argument = find_argument(op, name).first;
      if (contains(name_list("key", "n", "key_n"), name)) service.traits.reads.insert("key");
      // Then orders are sent again.
      const bool unpromised = argument != nullptr && argument->name == std::string_view("id") &&
                              op->idempotent && !operation.idempotent;
      if (argument != nullptr && !unpromised) service.traits.reads.insert(argument->name);
    }
  }
  const Value* shared = table.find("headers");
  for (const auto& header : shared == nullptr ? NamedTemplates() : read_headers(*shared, known_anywhere)) {
    if (service.ready && header.second.names().empty()) service.ready->headers.push_back(header);
  }
}

// A restock empties Redis alone, so `live` refuses a [verify] that looks at both Redis and something else.
bool needs_reset_in_live(const Plan& plan) {
  if (!plan.verify || plan.verify->reset || plan.workload().restock_advice.empty()) return false;
  const std::vector<std::string>& names = plan.verify->command.names();
  const auto of_redis =
      std::ranges::count_if(names, [](const std::string& name) { return name.starts_with("redis"); });
  return of_redis > 0 && of_redis < std::ssize(names);
}

}  // namespace

void list_service(Value& root) {
  const std::optional<Value> service = root.take("service");
  if (service && !root.has_from_flag("recipes")) {
    Value::List recipes = root.items_of("recipes");
    Value& entry = recipes.emplace_back(root.child("recipes"));
    entry.where = service->where;
    entry.put(*service);
    root.set("recipes", std::move(recipes));
  }
  if (root.find("faults") == nullptr && has_service(root)) root.set("faults", "client");
}

const Value* service_in(const Value& entry) { return entry.is_table() ? entry.find("service") : nullptr; }

bool has_service(const Value& root) { return std::ranges::any_of(root.items_of("recipes"), service_in); }

RecipeSource name_service(const Value& entry, const std::filesystem::path& folder) {
  entry.allow_only({"service"});
  const Value& table = entry.needed("service");
  const Value* name = table.find("name");
  if (name != nullptr && name->text().empty()) name->refuse("the service's name is empty");
  // A misspelt `command` is told as that, later.
  const Value* command = table.find("command");
  return {.name = name == nullptr ? "service" : printable(name->text()),
          .file = folder,
          .adapter = command == nullptr ? "service" : command->text()};
}

std::shared_ptr<const ServiceSpec> read_service(const Value& table, const Value& root,
                                                const Workload& workload, const std::string& name) {
  const Schema& schema = *workload.schema;
  refuse_top_level_keys(table);
  table.allow_only(keys_of_service(schema));
  auto service = std::make_shared<ServiceSpec>();
  service->traits = {.file = name, .workload = &workload, .is_adapter = true, .is_service = true};
  read_launch(table, root, *service);
  if (const Value* count = table.find("instances"))
    service->instances = static_cast<int>(count->integer(1, most_instances));
  if (const Value* limit = table.find("start_timeout")) service->start_timeout = limit->duration(100ms, 1h);
  if (const Value* ready = table.find("ready")) service->ready = read_request_line(*ready, {});
  for (const ParameterSpec& spec : schema.parameters) {
    const Value* value = spec.in_recipe ? table.find(spec.name) : nullptr;
    if (value == nullptr) continue;
    service->traits.declared.slots.at(spec.slot) =
        spec.choices.empty()
            ? ParameterValue(value->boolean())
            : ParameterValue(static_cast<std::int64_t>(value->choice(spec.name, spec.choices)));
  }
  read_operations(table, schema, *service);
  return service;
}

void fit_to_service(Plan& plan, const RecipeSource& recipe) {
  if (recipe.service && !recipe.verify)
    plan.not_tested.emplace_back(
        "what the service does outside Redis, as in its database: the scenario has no [verify]");
  if (recipe.service && plan.settings.mode == Mode::sim)
    plan.not_tested.emplace_back(
        std::string(
            "races with no Redis command, timer or write to SQLite inside them: --mode live has those") +
        (needs_reset_in_live(plan) ? ", once [verify] has a `reset`" : ""));
  if (recipe.service &&
      std::ranges::none_of(plan.faults, [](const FaultSpec& spec) { return spec.kind->on_servers; }))
    plan.not_tested.emplace_back("a Redis that is down: add the faults of the profile `server`");
  const bool repeats =
      recipe.service && std::ranges::any_of(recipe.service->operations, &HttpOperation::idempotent);
  std::erase_if(plan.faults, [&](const FaultSpec& spec) {
    const FaultKind& kind = *spec.kind;
    if (!kind.needs_service() || repeats || (recipe.service && !kind.needs_idempotence)) return false;
    const char* why = recipe.service ? "no request of it is idempotent" : "it is no service";
    if (spec.by_name)
      throw InputError(
          printable(fmt::format("{} cannot be injected into {}: {}", kind.name, recipe.name, why)));
    if (recipe.service) plan.not_tested.push_back(fmt::format("{}: {}", kind.name, why));
    return true;
  });
}

}  // namespace lockstep::scenario
