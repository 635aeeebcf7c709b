#include "targets/process/messages.hpp"

#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/json_limits.hpp"
#include "base/text.hpp"
#include "targets/common/answers.hpp"
#include "targets/lua/workload_calls.hpp"
#include "redis/managed/deployment.hpp"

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

void add_order(Json& message, const Call& call, const Rules& rules) {
  message["per_user"] = rules.per_user;
  if (call.op == Op::read) return;
  message[call.op == Op::fill ? "initial" : "quantity"] = call.items.front().quantity;
  if (call.op == Op::fill) return;
  message["order_id"] = subject_text(call.op, call.subject);
  message["user"] = user_text(call.user);
  if (call.op == Op::transfer) {
    message["to"] = rules.name(call.items.back().key);
    return;
  }
  for (const Item& item : call.items)
    message["items"].push_back({{"key", rules.name(item.key)}, {"quantity", item.quantity}});
}

void add_arguments(Json& message, const Call& call, const Rules& rules, Duration wait) {
  message["key"] = rules.name(call.items.front().key);
  message["ttl_ms"] = whole_ms(rules.ttl);
  const std::string subject = subject_text(call.op, call.subject);
  if (rules.workload == Workload::lock) {
    for (const Item& item : call.items) message["keys"].push_back(rules.name(item.key));
    message["token"] = subject;
    message["wait_ms"] = whole_ms(call.wait.value_or(wait));
    message["permits"] = rules.permits;
  } else if (rules.workload == Workload::stock) {
    add_order(message, call, rules);
  } else if (rules.workload == Workload::limiter) {
    message["request_id"] = subject;
    message["cost"] = call.items.front().quantity;
    message["limit"] = rules.limit;
    message["window_ms"] = whole_ms(rules.window);
    message["burst"] = rules.burst;
  } else if (rules.workload == Workload::queue) {
    if (call.subject != 0) message["task"] = subject;
  } else {
    if (call.op != Op::read) message["value"] = subject;
    if (call.op == Op::cas) message["expected"] = subject_text(call.op, call.expected);
  }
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
    if (field == nullptr) return std::nullopt;
    return from_milliseconds(field->get<double>());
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

std::vector<std::string> fields_that_vary() {
  return {"key", "permits", "initial", "quantity", "items", "order_id", "per_user", "cost", "limit", "burst"};
}

Notice read_notice(const Fields& fields, const std::string& event) {
  const bool lost = fields.one_of("event", event, {"lost", "extended"}) == "lost";
  const auto token = fields.text("token");
  const auto lease = lost ? std::nullopt : fields.lease();
  if (!token || (!lost && !lease))
    fields.refuse(fmt::format("which has no \"{}\"", token ? "lease_ms" : "token"));
  return {*token, lease};
}

Response read_response(const Fields& fields) {
  const auto id = fields.integer("id");
  if (!id) fields.refuse(R"(which has neither "id" nor "event"; log to standard error)");
  const auto outcome = fields.choice<Outcome>("type");
  if (!outcome) fields.refuse(R"(which has no "type": "ok", "fail" or "info")");
  Response response{.id = *id, .outcome = *outcome};
  if (*outcome == Outcome::ok) {
    response.fence = fields.integer("fence");
    response.lease = fields.lease();
    response.value = fields.word(fields.find("task") == nullptr ? "value" : "task");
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

std::string init_line(const Brief& brief, const Addresses& addresses) {
  Json message = {{"id", init_id}, {"op", "init"}, {"nodes", addresses.nodes}};
  message["options"] = std::visit(ToJson(), brief.options.value);
  message["topology"] = name_of(addresses.topology);
  message["prefix"] = brief.prefix;
  message["workload"] = name_of(brief.rules.workload);
  message["ttl_ms"] = whole_ms(brief.rules.ttl);
  if (!addresses.sentinels.empty()) {
    message["sentinels"] = addresses.sentinels;
    message["primary_name"] = redis::primary_name;
  }
  return line_of(message);
}

std::string call_line(std::int64_t id, Process client, const Call& call, const Rules& rules, Duration wait) {
  Json message = {{"id", id}, {"op", name_of(call.op)}, {"client", number(client)}};
  if (!call.items.empty()) add_arguments(message, call, rules, wait);
  return line_of(message);
}

std::string close_line(std::int64_t id) { return line_of({{"id", id}, {"op", "close"}}); }

std::string cancel_line(std::int64_t id, Process client, std::int64_t call) {
  return line_of({{"id", id}, {"op", "cancel"}, {"client", number(client)}, {"call", call}});
}

std::variant<Response, Notice> read_message(std::string_view line) {
  const Fields fields(line);
  if (const auto event = fields.text("event")) return read_notice(fields, *event);
  return read_response(fields);
}

RecipeTraits read_traits(std::string_view line, const Brief& brief) {
  using enum Op;
  const Fields fields(line);
  RecipeTraits traits{.file = brief.name,
                      .workload = fields.choice<Workload>("workload").value_or(brief.rules.workload),
                      .summary = printable(fields.text("summary").value_or("").substr(0, longest_detail)),
                      .joint = fields.flag("joint"),
                      .reentrant = fields.flag("reentrant"),
                      .waits = fields.flag("waits"),
                      .cancels = fields.flag("cancel"),
                      .contract = fields.choice<Contract>("contract"),
                      .is_adapter = true,
                      .closes = fields.flag("close")};
  for (const Op op : calls_of(traits.workload).required) traits.functions.insert(op);
  for (const std::string& field : fields.texts("reads")) {
    const std::string name = fields.one_of("reads", field, fields_that_vary());
    traits.reads.insert(name == "order_id" ? "id" : name);
  }
  std::vector<std::string> known = all_names<Op>();
  std::erase(known, name_of(verify));
  for (const std::string& name : fields.texts("functions"))
    traits.functions.insert(named<Op>(fields.one_of("functions", name, known)).value_or(setup));
  return traits;
}

void read_result(const Response& response, Workload workload, Complete& result) {
  const Op op = result.call.op;
  result.outcome = response.outcome;
  result.cause = response.cause;
  result.detail = response.detail;
  // Nothing tells what a release that failed has left behind.
  if (result.outcome == Outcome::fail && op == Op::release) {
    result.outcome = Outcome::info;
    result.cause = Cause::raised;
  }
  if (result.outcome != Outcome::ok) return;
  if (op == Op::acquire || op == Op::extend || op == Op::claim) {
    result.fence = response.fence;
    result.lease = response.lease;
  }
  if (op == Op::read && workload == Workload::stock) {
    result.value = parse_integer(response.value.value_or(""));
    if (!result.value) throw BadMessage(R"(answered read without the stock, as a whole number, in "value")");
  } else if (op == Op::read || op == Op::claim) {
    if (response.value) result.value = subject_in(*response.value, op);
    if (op == Op::claim && !response.value)
      throw BadMessage(R"(answered claim "ok" without a "task"; answer "fail" if there is none)");
  }
}

}  // namespace lockstep::adapter
