#include "targets/process/call_json.hpp"

#include "history/arguments.hpp"
#include "targets/process/message_fields.hpp"

namespace lockstep::adapter {
namespace {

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

void add_call(Json& message, Process client, const Call& call, const Rules& rules) {
  message["op"] = name_of(call.op);
  message["client"] = number(client);
  if (call.items.empty()) return;
  message["key"] = rules.name(call.items.front().key);
  message["ttl_ms"] = whole_ms(rules.ttl);
  const Json brought = arguments_of<Json>(call);
  for (const Argument& argument : call.op->arguments) {
    Json value = call.op->declared_in_lua
                     ? brought.value(argument.name, Json())
                     : std::visit(ArgumentJson{call, rules}, argument.value(call, rules));
    if (!value.is_null()) message[argument.adapter_name] = std::move(value);
  }
}

}  // namespace

std::string call_line(std::int64_t id, Process client, const Call& call, const Rules& rules) {
  Json message = {{"id", id}};
  add_call(message, client, call, rules);
  return json_line(message);
}

std::string past_call_line(const PastCall& made, std::int64_t round, const TrialContext& context) {
  const Complete& result = made.result;
  const Op op = result.call.op;
  Json message;
  add_call(message, made.process, result.call, context.rules);
  message["type"] = name_of(result.outcome);
  if (!result.detail.empty()) message[result.outcome == Outcome::info ? "error" : "reason"] = result.detail;
  if (result.fence) message["fence"] = *result.fence;
  if (result.lease) message["lease_ms"] = whole_ms(*result.lease);
  if (!result.answer.text.empty()) message[op->result_name] = Json::parse(result.answer.text);
  if (result.value) {
    message[op->result_name] =
        op->returns == OpSpec::Returns::integer ? Json(*result.value) : Json(subject_text(op, *result.value));
  }
  message["started_ms"] = context.world.epoch_ms() + whole_ms(result.started);
  message["ended_ms"] = context.world.epoch_ms() + whole_ms(made.ended);
  message["round"] = round;
  return json_line(message);
}

std::string verify_line(std::int64_t id, const std::vector<PastCall>& past, std::int64_t round,
                        const TrialContext& context) {
  std::string line = fmt::format(R"({{"id":{},"op":"verify","client":0,"calls":[)", id);
  for (const PastCall& made : past) {
    line += past_call_line(made, round, context);
    line.back() = ',';
  }
  if (!past.empty()) line.pop_back();
  return line + "]}\n";
}

}  // namespace lockstep::adapter
