#include "targets/process/messages.hpp"

#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/json_limits.hpp"
#include "base/text.hpp"
#include "redis/managed/deployment.hpp"
#include "targets/lua/answers.hpp"
#include "workloads/table.hpp"

namespace lockstep::adapter {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t longest_detail = 500;

std::string line_of(const Json& message) {
  return message.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

struct ToJson {
  Json operator()(const Option::Table& table) const {
    Json object = Json::object();
    for (std::size_t at = 0; at < table.names.size(); ++at)
      object[table.names[at]] = std::visit(*this, table.values.at(at).value);
    return object;
  }
  Json operator()(const Option::List& list) const {
    Json array = Json::array();
    for (const Option& item : list) array.push_back(std::visit(*this, item.value));
    return array;
  }
  Json operator()(const auto& scalar) const { return scalar; }
};

struct ArgumentJson {
  const Call& call;
  const Rules& rules;

  Json operator()(std::monostate /*absent*/) const { return nullptr; }
  Json operator()(const auto& plain) const { return plain; }
  Json operator()(Key key) const { return rules.name(key); }
  Json operator()(Argument::AllKeys /*all*/) const {
    Json keys;
    for (const Item& item : call.items) keys.push_back(rules.name(item.key));
    return keys;
  }
  Json operator()(Argument::AllItems /*all*/) const {
    Json items;
    for (const Item& item : call.items)
      items.push_back({{"key", rules.name(item.key)}, {"quantity", item.quantity}});
    return items;
  }
};

std::string_view kind_for_shims(Op op) {
  if (op->hold != OpSpec::Hold::none)
    return name_list("", "grant", "on-grant", "ends-grant").at(number(op->hold));
  return op->returns == OpSpec::Returns::nothing || op->void_in_shims ? "nothing" : "answer";
}

// What lets a shim pass operations through by name. An adapter may answer for another workload than it was
// asked for, and should hear of that mistake and no other, so the names are those of all.
void describe_operations(const Schema& own, Json& message) {
  for (const Op op : own.ops) message["operations"][op->name] = kind_for_shims(op);
  message["operations"][Op::setup.name] = kind_for_shims(Op::setup);
  std::set<std::string_view> flags;
  std::set<std::string_view> results = {"lease_ms", "fence"};
  for (const Schema* schema : all_schemas()) {
    for (const Op op : schema->ops) results.insert(op->result_name);
    for (const ParameterSpec& spec : schema->parameters) {
      if (spec.in_recipe) flags.insert(spec.name);
    }
  }
  message["flags"] = flags;
  message["results"] = results;
}

// A line's fields. A null counts as absent.
class Fields {
 public:
  explicit Fields(std::string_view line) : line_(line) {
    try {
      refuse_oversized_json(line, {.depth = 64, .values = 100'000});
    } catch (const BadJson& cause) {
      refuse(fmt::format("which is no message: {}", cause.what()));
    }
    object_ = Json::parse(line, nullptr, false);
    if (!object_.is_object())
      refuse(
          "which is no JSON object; its standard output is for the protocol alone, so log to standard error");
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    constexpr std::size_t shown = 200;
    throw BadMessage(fmt::format("printed `{}{}`, {}", printable(line_.substr(0, shown)),
                                 line_.size() > shown ? "..." : "", problem));
  }

  [[nodiscard]] const Json* find(const char* name) const {
    const auto found = object_.find(name);
    return found == object_.end() || found->is_null() ? nullptr : &*found;
  }

  [[nodiscard]] std::optional<std::string> text(const char* name) const {
    const Json* field = of_kind(name, &Json::is_string, "text");
    return field == nullptr ? std::nullopt : std::optional(field->get<std::string>());
  }

  [[nodiscard]] bool flag(const char* name) const {
    const Json* field = of_kind(name, &Json::is_boolean, "true or false");
    return field != nullptr && field->get<bool>();
  }

  // Text, or a whole number as text, since that is how Redis hands numbers out.
  [[nodiscard]] std::optional<std::string> word(const char* name) const {
    const Json* field = find(name);
    if (field == nullptr || *field == false) return std::nullopt;
    if (field->is_string()) return field->get<std::string>();
    if (!field->is_number()) refuse(fmt::format("whose \"{}\" must be text or a number", name));
    return field->is_number_float() ? fmt::format("{}", field->get<double>()) : field->dump();
  }

  [[nodiscard]] std::optional<std::int64_t> integer(const char* name) const {
    const auto digits = word(name);
    const auto whole = digits ? parse_integer(*digits) : std::nullopt;
    if (digits && !whole) refuse(fmt::format("whose \"{}\" must be a whole number", name));
    return whole;
  }

  [[nodiscard]] std::optional<Duration> lease() const {
    const Json* field = of_kind("lease_ms", &Json::is_number, "a number");
    return field == nullptr ? std::nullopt : std::optional(lua::from_milliseconds(field->get<double>()));
  }

  [[nodiscard]] std::string one_of(const char* name, const std::string& given,
                                   const std::vector<std::string>& known) const {
    if (contains(known, given)) return given;
    refuse(fmt::format("whose \"{}\" is unknown{}", name, suggestion(given, known)));
  }

  template <typename Enum>
  [[nodiscard]] std::optional<Enum> choice(const char* name) const {
    const auto given = text(name);
    return given ? named<Enum>(one_of(name, *given, all_names<Enum>())) : std::nullopt;
  }

  [[nodiscard]] std::vector<std::string> texts(const char* name) const {
    const Json* list = of_kind(name, &Json::is_array, "a list");
    if (list == nullptr) return {};
    if (!std::all_of(list->begin(), list->end(), [](const Json& item) { return item.is_string(); }))
      refuse(fmt::format("whose \"{}\" must list names", name));
    return list->get<std::vector<std::string>>();
  }

 private:
  const Json* of_kind(const char* name, bool (Json::*is_kind)() const, std::string_view kind) const {
    const Json* field = find(name);
    if (field != nullptr && !(field->*is_kind)()) refuse(fmt::format("whose \"{}\" must be {}", name, kind));
    return field;
  }

  std::string_view line_;
  Json object_;
};

// By their names in messages. One list may serve the adapters of several workloads.
std::map<std::string, std::string> all_arguments() {
  std::map<std::string, std::string> names = {{"key", "key"}};
  for (const Schema* schema : all_schemas()) {
    for (const Op op : schema->ops) {
      for (const Argument& argument : op->arguments) names[argument.adapter_name] = argument.name;
    }
  }
  return names;
}

std::vector<std::string> all_functions() {
  std::set<std::string> names = {Op::setup.name};
  for (const Schema* schema : all_schemas()) {
    for (const Op op : schema->ops) names.insert(op->name);
  }
  return {names.begin(), names.end()};
}

// A list that leaves a required operation out may leave others out too, and so shows nothing to be missing.
void add_presumed_functions(const Fields& fields, const Schema& schema, RecipeTraits& traits) {
  const std::vector<std::string> functions = fields.texts("functions");
  const bool complete = std::ranges::all_of(
      schema.ops, [&](Op op) { return op->use != OpSpec::Use::required || contains(functions, op->name); });
  for (const Op op : schema.ops) {
    if (op->use != OpSpec::Use::presumed || traits.has(op)) continue;
    if (!complete) traits.functions.insert(op);
    for (const std::string& name : fields.texts("unused")) {
      if (nearest(name, {op->name}))
        throw BadMessage(
            fmt::format(R"(has a function "{}"; did you mean "{}"?)", printable(name), op->name));
    }
  }
}

ParameterValue read_declared(const Fields& fields, const ParameterSpec& spec) {
  const std::string name(spec.name);
  if (spec.choices.empty()) return fields.flag(name.c_str());
  const auto given = fields.text(name.c_str());
  if (!given) return {};
  return std::ranges::find(spec.choices, fields.one_of(name.c_str(), *given, spec.choices)) -
         spec.choices.begin();
}

Notice read_notice(const Fields& fields, const std::string& event) {
  const bool lost = fields.one_of("event", event, {"lost", "extended"}) == "lost";
  const auto token = fields.text("token");
  const auto lease = lost ? std::nullopt : fields.lease();
  if (!token || (!lost && !lease))
    fields.refuse(fmt::format("which has no \"{}\"", token ? "lease_ms" : "token"));
  return {*token, lease};
}

Response read_response(const Fields& fields, const Schema& schema) {
  const auto id = fields.integer("id");
  if (!id) fields.refuse(R"(which has neither "id" nor "event"; log to standard error)");
  const auto outcome = fields.choice<Outcome>("type");
  if (!outcome) fields.refuse(R"(which has no "type": "ok", "fail" or "info")");
  Response response{.id = *id, .outcome = *outcome};
  if (*outcome == Outcome::ok) {
    response.fence = fields.integer("fence");
    response.lease = fields.lease();
    const auto has_own = [&](Op op) {
      return fields.find(op->result_name) != nullptr && op->result_name != std::string_view("value");
    };
    const auto own = std::ranges::find_if(schema.ops, has_own);
    response.value = fields.word(own == schema.ops.end() ? "value" : (*own)->result_name);
    return response;
  }
  const auto detail = fields.text(fields.find("reason") == nullptr ? "error" : "reason");
  response.detail = printable(detail.value_or("").substr(0, longest_detail));
  if (*outcome == Outcome::fail) {
    response.cause = response.detail.empty() ? Cause::none : Cause::gave_up;
  } else {
    const auto kind = fields.text("kind");
    const auto cause = kind ? fields.one_of("kind", *kind, {"server", "connection", "timeout"}) : "";
    response.cause = named<Cause>(cause).value_or(Cause::raised);
  }
  return response;
}

}  // namespace

std::string init_line(const InitOptions& init_options, const Addresses& addresses) {
  Json message = {{"id", init_id}, {"op", "init"}, {"nodes", addresses.nodes}};
  message["options"] = std::visit(ToJson(), init_options.options.value);
  message["topology"] = name_of(addresses.topology);
  message["prefix"] = init_options.prefix;
  message["workload"] = init_options.rules.schema->name;
  message["ttl_ms"] = whole_ms(init_options.rules.ttl);
  describe_operations(*init_options.rules.schema, message);
  if (!addresses.sentinels.empty()) {
    message["sentinels"] = addresses.sentinels;
    message["primary_name"] = redis::primary_name;
  }
  return line_of(message);
}

std::string call_line(std::int64_t id, Process client, const Call& call, const Rules& rules) {
  Json message = {{"id", id}, {"op", name_of(call.op)}, {"client", number(client)}};
  if (call.items.empty()) return line_of(message);
  message["key"] = rules.name(call.items.front().key);
  message["ttl_ms"] = whole_ms(rules.ttl);
  for (const Argument& argument : call.op->arguments) {
    Json value = std::visit(ArgumentJson{call, rules}, argument.value(call, rules));
    if (!value.is_null()) message[argument.adapter_name] = std::move(value);
  }
  return line_of(message);
}

std::string close_line(std::int64_t id) { return line_of({{"id", id}, {"op", "close"}}); }

std::string cancel_line(std::int64_t id, Process client, std::int64_t call) {
  return line_of({{"id", id}, {"op", "cancel"}, {"client", number(client)}, {"call", call}});
}

std::variant<Response, Notice> read_message(std::string_view line, const Schema& schema) {
  const Fields fields(line);
  if (const auto event = fields.text("event")) return read_notice(fields, *event);
  return read_response(fields, schema);
}

RecipeTraits read_traits(std::string_view line, const InitOptions& init_options) {
  const Fields fields(line);
  const std::string workload = fields.text("workload").value_or(std::string(init_options.rules.schema->name));
  RecipeTraits traits{.file = init_options.name,
                      .workload = find_workload(fields.one_of("workload", workload, workload_names())),
                      .summary = printable(fields.text("summary").value_or("").substr(0, longest_detail)),
                      .cancels = fields.flag("cancel"),
                      .is_adapter = true,
                      .closes = fields.flag("close")};
  const Schema& schema = *traits.workload->schema;
  for (const ParameterSpec& spec : schema.parameters) {
    if (spec.in_recipe) traits.declared.slots.at(spec.slot) = read_declared(fields, spec);
  }
  const auto arguments = all_arguments();
  const auto names = std::views::keys(arguments);
  for (const std::string& field : fields.texts("reads"))
    traits.reads.insert(arguments.at(fields.one_of("reads", field, {names.begin(), names.end()})));
  for (const Op op : schema.ops) {
    if (op->use == OpSpec::Use::required) traits.functions.insert(op);
  }
  for (const std::string& name : fields.texts("functions")) {
    if (const auto op = schema.find_op(fields.one_of("functions", name, all_functions())))
      traits.functions.insert(*op);
  }
  add_presumed_functions(fields, schema, traits);
  return traits;
}

void read_result(const Response& response, Complete& result) {
  using enum OpSpec::Returns;
  const Op op = result.call.op;
  result.outcome = response.outcome;
  result.cause = response.cause;
  result.detail = response.detail;
  // Nothing tells what a release that failed has left behind.
  if (result.outcome == Outcome::fail && op->hold == OpSpec::Hold::closes) {
    result.outcome = Outcome::info;
    result.cause = Cause::raised;
  }
  if (result.outcome != Outcome::ok) return;
  if (op->hold == OpSpec::Hold::opens || op->hold == OpSpec::Hold::extends || op->returns == subject) {
    result.fence = response.fence;
    result.lease = response.lease;
  }
  if (op->returns == integer) {
    result.value = parse_integer(response.value.value_or(""));
    if (!result.value)
      throw BadMessage(
          fmt::format(R"(answered {} without a whole number in "{}")", op->name, op->result_name));
  } else if (response.value && (op->returns == subject || op->returns == subject_or_nil)) {
    result.value = lua::subject_in(*response.value, op);
  } else if (op->returns == subject) {
    throw BadMessage(fmt::format(R"(answered {} "ok" without a "{}"; answer "fail" if there is none)",
                                 op->name, op->result_name));
  }
}

}  // namespace lockstep::adapter
