#include "targets/process/messages.hpp"

#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "check/findings.hpp"
#include "history/reported.hpp"
#include "redis/managed/deployment.hpp"
#include "targets/lua/answers.hpp"
#include "targets/process/any_value.hpp"
#include "workloads/table.hpp"

namespace lockstep::adapter {
namespace {

constexpr std::size_t longest_detail = 500;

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

std::string_view kind_for_shims(Op op) {
  if (op->hold != OpSpec::Hold::none)
    return name_list("", "grant", "on-grant", "ends-grant").at(number(op->hold));
  return op->returns == OpSpec::Returns::nothing || op->void_in_shims ? "nothing" : "answer";
}

// The scenario's own comes last.
Schemas schemas_with(const Schema& own) {
  Schemas schemas = all_schemas();
  schemas.push_back(&own);
  return schemas;
}

// What lets a shim pass operations through by name. An adapter may answer for another workload than it was
// asked for, and should hear of that mistake and no other, so the names are those of all.
void describe_operations(const Schema& own, Json& message) {
  for (const Op op : own.ops) message["operations"][op->name] = kind_for_shims(op);
  message["operations"][Op::setup.name] = kind_for_shims(Op::setup);
  std::set<std::string_view> flags;
  std::set<std::string_view> results = {"lease_ms", "fence"};
  for (const Schema* schema : schemas_with(own)) {
    for (const Op op : schema->ops) results.insert(op->result_name);
    for (const ParameterSpec& spec : schema->parameters) {
      if (spec.in_recipe && !own.find_op(spec.name)) flags.insert(spec.name);
    }
  }
  message["flags"] = flags;
  message["results"] = results;
}

// By their names in messages. One list may serve the adapters of several workloads.
std::map<std::string, std::string> all_arguments(const Schema& own) {
  std::map<std::string, std::string> names = {{"key", "key"}};
  for (const Schema* schema : schemas_with(own)) {
    for (const Op op : schema->ops) {
      for (const Argument& argument : op->arguments) names[argument.adapter_name] = argument.name;
    }
  }
  return names;
}

std::vector<std::string> all_functions(const Schema& own) {
  std::set<std::string> names = {Op::setup.name, Op::verify.name};
  for (const Schema* schema : schemas_with(own)) {
    for (const Op op : schema->ops) names.insert(op->name);
  }
  return {names.begin(), names.end()};
}

void refuse_misspelt(const Fields& fields, Op absent) {
  for (const std::string& name : fields.texts("unused")) {
    if (nearest(name, {absent->name}))
      throw BadMessage(
          fmt::format(R"(has a function "{}"; did you mean "{}"?)", printable(name), absent->name));
  }
}

// For a workload in Lua. The list is whole if it has a required operation, or comes from a shim.
void refuse_missing_functions(const Fields& fields, const Schema& schema) {
  const std::vector<std::string> functions = fields.texts("functions");
  const bool whole = fields.find("unused") != nullptr || std::ranges::any_of(schema.ops, [&](Op op) {
                       return op->use == OpSpec::Use::required && contains(functions, op->name);
                     });
  for (const Op op : schema.ops) {
    if (!whole || !op->declared_in_lua || contains(functions, op->name)) continue;
    refuse_misspelt(fields, op);
    if (op->use == OpSpec::Use::required)
      throw BadMessage(fmt::format(R"(has no "{}", which the workload {} needs)", op->name, schema.name));
  }
}

// A list that leaves a required operation out may leave others out too, and so shows nothing to be missing.
void add_presumed_functions(const Fields& fields, const Schema& schema, RecipeTraits& traits) {
  const std::vector<std::string> functions = fields.texts("functions");
  const bool complete = std::ranges::all_of(
      schema.ops, [&](Op op) { return op->use != OpSpec::Use::required || contains(functions, op->name); });
  for (const Op op : schema.ops) {
    if (op->use != OpSpec::Use::presumed || traits.has(op)) continue;
    if (!complete) traits.functions.insert(op);
    refuse_misspelt(fields, op);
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
  const bool lost = event == "lost";
  const auto token = fields.text("token");
  const auto lease = lost ? std::nullopt : fields.lease();
  if (!token || (!lost && !lease))
    fields.refuse(fmt::format("which has no \"{}\"", token ? "lease_ms" : "token"));
  return {*token, lease};
}

Report read_report(const Fields& fields, const NoteSpec& spec) {
  const std::string name(spec.fields.front().name);
  const auto request = fields.integer("call");
  const auto text = fields.word(name.c_str());
  if (!request || !text) fields.refuse(fmt::format("which has no \"{}\"", request ? name : "call"));
  const std::int64_t subject = lua::subject_in(*text, *spec.about);
  if (subject == foreign_value)
    fields.refuse(fmt::format("whose \"{}\" is none that a {} was given", name, spec.about->name));
  const auto lease = Reported::is_leased(spec) ? fields.lease() : std::nullopt;
  if (Reported::is_leased(spec) && !lease) fields.refuse(R"(which has no "lease_ms")");
  return {&spec, *request, subject, lease, fields.integer("ask")};
}

StoreRequest read_store_request(const Fields& fields, StoreAccess::Kind kind) {
  const auto needed = [&](const char* name, auto value) {
    if (!value) fields.refuse(fmt::format("which has no \"{}\"", name));
    return *value;
  };
  const char* subject = kind == StoreAccess::Kind::effect ? "request_id" : "key";
  StoreRequest request{.request = needed("call", fields.integer("call")),
                       .ask = needed("ask", fields.integer("ask")),
                       .access = {.kind = kind, .key = needed(subject, fields.word(subject))}};
  if (kind != StoreAccess::Kind::set) return request;
  if (fields.find("value") == nullptr)
    fields.refuse(R"(which has no "value"; to delete the row, give false)");
  request.access.value = fields.word("value");
  return request;
}

// Null for an event about a hold.
const NoteSpec* note_of_event(const Fields& fields, const std::string& event, const Schema& schema) {
  std::vector<std::string> known = {"lost", "extended"};
  std::ranges::copy(all_names<StoreAccess::Kind>(), std::back_inserter(known));
  for (const NoteSpec* spec : schema.notes) {
    if (spec->about != nullptr && known.emplace_back(spec->name) == event) return spec;
  }
  std::ignore = fields.one_of("event", event, known);
  return nullptr;
}

// Those that it lists, and the required ones that no worker of it takes care of.
std::set<Op> read_functions(const Fields& fields, const Schema& schema, const Schema& asked) {
  std::set<Op> functions;
  std::set<Op> spared;
  for (const std::string& name : fields.texts("functions")) {
    const auto op = schema.find_op(fields.one_of("functions", name, all_functions(asked)));
    if (!op) continue;
    functions.insert(*op);
    for (const OpSpec* other : (*op)->worker_for) spared.insert(*other);
  }
  if (std::ranges::any_of(spared, [&](Op op) { return functions.contains(op); })) {
    spared.clear();
    std::erase_if(functions, [](Op op) { return !op->worker_for.empty(); });
  }
  for (const Op op : schema.ops) {
    if (op->use == OpSpec::Use::required && !spared.contains(op)) functions.insert(op);
  }
  return functions;
}

const Workload* read_workload(const Fields& fields, const Schema& asked) {
  const std::vector<const Workload*> known = workloads_with(&workload_of(asked));
  const std::vector<std::string> names = workload_names(known);
  const std::string given = fields.text("workload").value_or(std::string(asked.name));
  if (const auto index = index_meant(given, names)) return known.at(*index);
  fields.refuse(fmt::format(R"(whose "workload" is unknown{})", suggestion(given, names)));
}

Response read_response(const Fields& fields, const Schema& schema) {
  const auto id = fields.integer("id");
  if (!id) fields.refuse(R"(which has neither "id" nor "event"; log to standard error)");
  const auto outcome = fields.choice<Outcome>("type");
  if (!outcome) fields.refuse(R"(which has no "type": "ok", "fail" or "info")");
  Response response{.id = *id, .outcome = *outcome};
  // No form is refused: the reply to another call may have a field of this name for its own ends.
  if (const Json* findings = fields.find("findings")) {
    for (const Json& finding : *findings) {
      if (response.findings.size() == most_findings) break;
      const std::string text = finding.is_string() ? finding.get<std::string>() : finding.dump();
      if (!text.empty()) response.findings.push_back(shortened(text, longest_finding));
    }
  }
  if (*outcome == Outcome::ok && std::ranges::any_of(schema.ops, [](Op op) { return op->declared_in_lua; })) {
    response.answer = any_value_in(fields);
    return response;
  }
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
  if (init_options.scratch) message["dir"] = init_options.scratch->path().string();
  for (const auto& [name, port] : addresses.servers)
    message["servers"][name] = fmt::format("127.0.0.1:{}", port);
  if (!addresses.sentinels.empty()) {
    message["sentinels"] = addresses.sentinels;
    message["primary_name"] = redis::primary_name;
  }
  return json_line(message);
}

std::string close_line(std::int64_t id) { return json_line({{"id", id}, {"op", "close"}}); }

std::string cancel_line(std::int64_t id, Process client, std::int64_t call) {
  return json_line({{"id", id}, {"op", "cancel"}, {"client", number(client)}, {"call", call}});
}

std::string reply_line(std::int64_t ask) { return json_line({{"op", "reply"}, {"ask", ask}}); }

std::string reply_line(std::int64_t ask, const Answer& answer) {
  Json message = {{"op", "reply"}, {"ask", ask}};
  if (const auto* failure = std::get_if<Failure>(&answer)) {
    message["error"] = failure->message;
    message["kind"] = name_of(failure->cause);
  } else if (const auto& reply = std::get<redis::Reply>(answer); reply.type == redis::Reply::Type::text) {
    message["value"] = reply.text;
  }
  return json_line(message);
}

std::variant<Response, Notice, Report, StoreRequest> read_message(std::string_view line,
                                                                  const Schema& schema) {
  const Fields fields(line);
  const auto event = fields.text("event");
  if (!event) return read_response(fields, schema);
  if (const auto kind = named<StoreAccess::Kind>(*event)) return read_store_request(fields, *kind);
  if (const NoteSpec* spec = note_of_event(fields, *event, schema)) return read_report(fields, *spec);
  return read_notice(fields, *event);
}

RecipeTraits read_traits(std::string_view line, const InitOptions& init_options) {
  const Fields fields(line);
  const Schema& asked = *init_options.rules.schema;
  RecipeTraits traits{.file = init_options.name,
                      .workload = read_workload(fields, asked),
                      .summary = printable(fields.text("summary").value_or("").substr(0, longest_detail)),
                      .cancels = fields.flag("cancel"),
                      .is_adapter = true,
                      .closes = fields.flag("close")};
  const Schema& schema = *traits.workload->schema;
  for (const ParameterSpec& spec : schema.parameters) {
    if (spec.in_recipe) traits.declared.slots.at(spec.slot) = read_declared(fields, spec);
  }
  const auto arguments = all_arguments(asked);
  const auto names = std::views::keys(arguments);
  for (const std::string& field : fields.texts("reads"))
    traits.reads.insert(arguments.at(fields.one_of("reads", field, {names.begin(), names.end()})));
  traits.functions = read_functions(fields, schema, asked);
  // A shim lists only operations of the workload that it was asked for.
  if (&schema == &asked) refuse_missing_functions(fields, schema);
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
  if (op->returns == findings && result.outcome != Outcome::info && !response.findings.empty()) {
    result.outcome = Outcome::fail;
    result.detail = joined(response.findings, "\n");
  }
  if (result.outcome != Outcome::ok) return;
  if (op->hold == OpSpec::Hold::opens || op->hold == OpSpec::Hold::extends || op->returns == subject) {
    result.fence = response.fence;
    result.lease = response.lease;
  }
  if (op->returns == any) {
    result.answer = response.answer;
  } else if (op->returns == integer) {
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
