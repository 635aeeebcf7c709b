#include <cmath>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "scenario/commands.hpp"
#include "scenario/service_table.hpp"
#include "scenario/written.hpp"

namespace lockstep::scenario {
namespace {

using Json = nlohmann::json;
using Names = std::vector<std::string>;

// Of a method or a header's name.
bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           contains(std::string_view("!#$%&'*+-.^_`|~"), static_cast<char>(letter));
  });
}

Names own_placeholders(Op op) {
  Names names = {"client", "prefix", "ttl_ms"};
  if (op->fewest_items > 0) names.insert(names.end(), {"key", "n", "key_n"});
  for (const Argument& argument : op->arguments) {
    for (const std::string_view ending : names_of(ArgumentForm()))
      names.push_back(argument.adapter_name + std::string(ending));
  }
  return names;
}

Json constant_of(const Value& value) {
  if (const auto* real = std::get_if<double>(&value.data); real != nullptr && !std::isfinite(*real))
    value.refuse("{} must be a finite number", value.path);
  const auto plain = [&]<typename Type>(const Type& data) -> Json {
    if constexpr (std::is_same_v<Type, Value::Table> || std::is_same_v<Type, Value::List>) {
      value.refuse("{} must be text, a number, true or false", value.path);
    } else {
      return data;
    }
  };
  return std::visit(plain, value.data);
}

JsonTemplate read_json(const Value& value, const Names& known) {
  using enum JsonTemplate::Kind;
  JsonTemplate json{.key = Json(value.key).dump()};
  if (std::holds_alternative<std::string>(value.data)) {
    json.kind = text;
    json.text = read_template(value, known);
  } else if (value.is_table() || std::holds_alternative<Value::List>(value.data)) {
    json.kind = value.is_table() ? object : array;
    for (const Value& part : value.is_table() ? value.members() : value.items())
      json.parts.push_back(read_json(part, known));
  } else {
    json.constant = constant_of(value).dump();
  }
  return json;
}

void add_placeholders(const JsonTemplate& json, std::set<std::string>& names) {
  names.insert(json.text.names().begin(), json.text.names().end());
  for (const JsonTemplate& part : json.parts) add_placeholders(part, names);
}

RequestTemplate read_request(const Value& table, const Names& known) {
  RequestTemplate request = read_request_line(table.needed("request"), known);
  if (const Value* headers = table.find("headers")) request.headers = read_headers(*headers, known);
  if (const Value* json = table.find("json")) {
    request.json = read_json(*json, known);
    if (request.json->kind == JsonTemplate::Kind::text && !request.json->text.lone())
      json->refuse(R"({} must be a table, as in json = {{ sku = "{{n}}" }}, and not JSON in a string)",
                   json->path);
    add_placeholders(*request.json, request.placeholders);
  }
  if (const Value* form = table.find("form")) {
    if (request.json) form->refuse("a request has one body; give json or form, not both");
    for (const Value& field : form->members())
      request.form.emplace_back(field.key, read_template(as_text(field), known));
  }
  for (const NamedTemplates* each : {&request.headers, &request.form}) {
    for (const auto& [name, value] : *each)
      request.placeholders.insert(value.names().begin(), value.names().end());
  }
  request.placeholders.insert(request.target.names().begin(), request.target.names().end());
  return request;
}

// "data.items.0.id", or "." for the whole.
JsonPath read_path(const Value& text) {
  JsonPath path;
  if (text.text().empty() || text.text().starts_with('$') || text.text().starts_with('/') ||
      contains_any(text.text(), name_list("[", "{")))
    text.refuse(R"({} must be a path in the reply's JSON, as in "data.items.0.id", or "." for all of it)",
                text.path);
  for (std::string_view rest = text.text(); take_run(rest, "."), !rest.empty();)
    rest.remove_prefix(path.emplace_back(rest.substr(0, rest.find('.'))).size());
  return path;
}

void add_values(const Value& table, const JsonPath& above, ReplyRule& rule) {
  for (const Value& member : table.members()) {
    JsonPath path = above;
    path.push_back(member.key);
    if (member.is_table()) {
      add_values(member, path, rule);
    } else {
      rule.values.emplace_back(std::move(path), constant_of(member).dump());
    }
  }
}

std::vector<ReplyRule> read_rules(const Value& table) {
  constexpr int lowest = 200;
  constexpr int highest = 599;
  std::vector<ReplyRule> rules;
  for (const std::string& list : all_names<ReplyRule::Meaning>()) {
    for (const Value& item : table.items_of(list)) {
      if (item.is_table()) item.allow_only({"status", "json"});
      const Value& status = item.is_table() ? item.needed("status") : item;
      ReplyRule rule{named<ReplyRule::Meaning>(list).value(),
                     static_cast<unsigned>(status.integer(lowest, highest))};
      if (item.is_table()) add_values(item.needed("json"), {}, rule);
      const auto twin = std::ranges::find_if(rules, [&](const ReplyRule& other) {
        return other.status == rule.status && other.values == rule.values;
      });
      if (twin != rules.end())
        item.refuse("the status {} is in {} already", rule.status, name_of(twin->meaning));
      rules.push_back(std::move(rule));
    }
  }
  if (table.find("ok") == nullptr) {
    // Not 202, which says that the work has yet to be done.
    for (const unsigned status : {200U, 201U, 204U}) rules.push_back({ReplyRule::Meaning::ok, status});
  } else if (table.items_of("ok").empty()) {
    table.needed("ok").refuse("ok is empty, so no call could succeed");
  }
  // A rule that looks at the body outranks the status alone.
  std::ranges::stable_sort(rules, std::greater(), [](const ReplyRule& rule) { return rule.values.size(); });
  return rules;
}

void read_results(const Value& table, HttpOperation& operation) {
  using enum OpSpec::Returns;
  const Op op = operation.op;
  Names keys = {"request", "headers", "json", "form", "ok", "refused", "gave_up", "save", "idempotent"};
  const auto read = [&](const char* name, std::optional<JsonPath>& path) {
    keys.emplace_back(name);
    if (const Value* text = table.find(name)) path = read_path(*text);
  };
  const bool has_result = contains(std::array{integer, subject, subject_or_nil, any}, op->returns);
  const bool grants = op->hold == OpSpec::Hold::opens || op->hold == OpSpec::Hold::extends;
  if (has_result) read(op->result_name, operation.result);
  if (grants) read("fence", operation.fence);
  if (grants || op->returns == subject) read("lease_ms", operation.lease_ms);
  refuse_top_level_keys(table);
  table.allow_only(keys);
  if (has_result && !operation.result) {
    table.refuse(
        R"({0} needs the key "{1}": where the reply's JSON has it, as in {1} = "data.{1}", or "." for all of it)",
        table.path, op->result_name);
  }
}

}  // namespace

RequestTemplate read_request_line(const Value& line, const Names& known) {
  std::string_view rest = trimmed(line.text());
  const std::string method(rest.substr(0, rest.find(' ')));
  rest = trimmed(rest.substr(method.size()));
  if (contains_text(rest.substr(0, rest.find('?')), "://") || rest.starts_with("//"))
    line.refuse("{} must have a path and no host, since it goes to an instance that lockstep has started",
                line.path);
  if (!is_token(method) || !rest.starts_with('/'))
    line.refuse(R"({} must be a method and a path, as in "POST /orders", not "{}")", line.path, line.text());
  if (rest.ends_with("HTTP/1.1") || rest.ends_with("HTTP/1.0"))
    line.refuse("{} must end with the path; leave the version out", line.path);
  Value target = line.child(line.key);
  target.path = line.path;
  target.data = std::string(rest);
  RequestTemplate request{.method = method, .target = read_template(target, known)};
  std::ranges::transform(method, request.method.begin(),
                         [](unsigned char letter) { return std::toupper(letter); });
  return request;
}

NamedTemplates read_headers(const Value& table, const Names& known) {
  NamedTemplates headers;
  for (const Value& header : table.members()) {
    const Value text = as_text(header);
    if (!is_token(header.key)) header.refuse("\"{}\" can be no header's name", header.key);
    if (contains(name_list("content-length", "transfer-encoding", "upgrade"), plain_name(header.key)))
      header.refuse("lockstep frames the request itself; leave {} out", header.key);
    if (std::ranges::any_of(text.text(), [](unsigned char letter) { return std::iscntrl(letter) != 0; }))
      header.refuse("{} holds a line break or another control character", header.path);
    headers.emplace_back(header.key, read_template(text, known));
  }
  return headers;
}

Names placeholders_of(const Value& table, Op op, const Names& saved) {
  Names names = own_placeholders(op);
  const Value* save = table.find("save");
  std::ranges::copy_if(saved, std::back_inserter(names), [&](const std::string& name) {
    return save == nullptr || save->find(name) == nullptr;
  });
  return names;
}

HttpOperation read_operation(const Value& table, Op op, const Names& saved) {
  HttpOperation operation{.op = op};
  read_results(table, operation);
  if (const Value* save = table.find("save")) {
    for (const Value& entry : save->members()) {
      if (contains(own_placeholders(op), entry.key))
        entry.refuse("{{{}}} is a placeholder of lockstep's; save the value under another name", entry.key);
      operation.saved.emplace_back(entry.key, read_path(entry));
    }
  }
  operation.request = read_request(table, placeholders_of(table, op, saved));
  operation.rules = read_rules(table);

  const bool has_id = std::ranges::any_of(operation.request.placeholders, [&](const std::string& name) {
    const Argument* argument = find_argument(op, name).first;
    return argument != nullptr && argument->name == std::string_view("id");
  });
  const Value* idempotent = table.find("idempotent");
  operation.idempotent = idempotent == nullptr ? op->idempotent && has_id : idempotent->boolean();
  return operation;
}

}  // namespace lockstep::scenario
