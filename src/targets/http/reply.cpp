#include <fmt/format.h>

#include "base/text.hpp"
#include "targets/http/marshal.hpp"
#include "targets/process/any_value.hpp"

namespace lockstep::service {
namespace {

using adapter::BadMessage;
using adapter::Json;

// The body is parsed only if something is read from it.
class Body {
 public:
  explicit Body(const std::string& text) : text_(text) {}

  [[nodiscard]] bool is_json() { return !whole().is_discarded(); }

  // Null if there is nothing at that place.
  const Json* find(const JsonPath& path) {
    const Json* value = is_json() ? &whole() : nullptr;
    for (auto step = path.begin(); value != nullptr && step != path.end(); ++step) {
      const auto index = static_cast<std::size_t>(parse_integer(*step).value_or(-1));
      if (value->is_array() && index < value->size()) {
        value = &value->at(index);
      } else {
        value = value->contains(*step) ? &value->at(*step) : nullptr;
      }
    }
    return value;
  }

 private:
  const Json& whole() {
    if (parsed_) return *parsed_;
    try {
      refuse_oversized_json(text_, {.depth = 64, .values = 100'000});
      return parsed_.emplace(Json::parse(text_, nullptr, false));
    } catch (const BadJson&) {
      return parsed_.emplace(Json::value_t::discarded);
    }
  }

  const std::string& text_;
  std::optional<Json> parsed_;
};

std::optional<ReplyRule::Meaning> meaning_of(const HttpOperation& operation, unsigned status, Body& body) {
  const auto holds = [&](const auto& wanted) {
    const Json* value = body.find(wanted.first);
    return value != nullptr && *value == Json::parse(wanted.second);
  };
  for (const ReplyRule& rule : operation.rules) {
    if (rule.status == status && std::ranges::all_of(rule.values, holds)) return rule.meaning;
  }
  return std::nullopt;
}

// By way of an adapter's answer, so that both give a workload the same results. Throws BadMessage.
void read_values(const HttpOperation& operation, unsigned status, Body& body, Complete& result) {
  Json answer = Json::object();
  // Absent from a 404, or where the value may be nil. Otherwise a misspelt path would pass for "no value".
  const auto take = [&](const char* name, const std::optional<JsonPath>& path, bool may_lack) {
    const Json* value = path ? body.find(*path) : nullptr;
    if (value != nullptr) answer[name] = *value;
    if (value == nullptr && path && !may_lack)
      throw BadMessage(body.is_json() ? fmt::format("has no \"{}\"", joined(*path, ".")) : "is no JSON");
  };
  const OpSpec::Returns returns = operation.op->returns;
  const bool may_be_nil = returns == OpSpec::Returns::any || returns == OpSpec::Returns::subject_or_nil;
  if (status != 204 && status != 404) take("value", operation.result, may_be_nil && body.is_json());
  take("fence", operation.fence, false);
  take("lease_ms", operation.lease_ms, false);

  const std::string line = answer.dump(-1, ' ', false, Json::error_handler_t::replace);
  const adapter::Fields fields(line);
  adapter::Response response{
      .outcome = Outcome::ok, .fence = fields.integer("fence"), .lease = fields.lease()};
  if (returns == OpSpec::Returns::any) {
    response.answer = adapter::any_value_in(fields);
  } else {
    response.value = fields.word("value");
  }
  adapter::read_result(response, result);
}

}  // namespace

std::string show_reply(const HttpReply& reply) {
  constexpr std::size_t longest = 160;
  std::string start = reply.body.substr(0, 2 * longest);
  std::ranges::replace_if(start, [](unsigned char letter) { return std::isspace(letter) != 0; }, ' ');
  return fmt::format("HTTP {}{}{}", reply.status, start.empty() ? "" : ": ", shortened(start, longest));
}

void read_reply(const HttpOperation& operation, const HttpReply& reply, Complete& result,
                SavedValues& saved) {
  using enum ReplyRule::Meaning;
  Body body(reply.body);
  const auto meaning = meaning_of(operation, reply.status, body);
  if (!meaning) {
    adapter::read_result({.outcome = Outcome::info, .cause = Cause::raised, .detail = show_reply(reply)},
                         result);
  } else if (meaning == refused) {
    adapter::read_result({.outcome = Outcome::fail}, result);
  } else if (meaning == gave_up) {
    const std::string reason = fmt::format("HTTP {}", reply.status);
    adapter::read_result({.outcome = Outcome::fail, .cause = Cause::gave_up, .detail = reason}, result);
  }
  if (meaning != ok) return;
  result.outcome = Outcome::ok;
  try {
    if (operation.result || operation.fence || operation.lease_ms)
      read_values(operation, reply.status, body, result);
    for (const auto& [name, path] : operation.saved) {
      const Json* value = body.find(path);
      if (value == nullptr) throw BadMessage(fmt::format("has no \"{}\"", joined(path, ".")));
      saved[name] = value->dump();
    }
  } catch (const BadMessage& error) {
    result = {.call = std::move(result.call),
              .started = result.started,
              .outcome = Outcome::info,
              .cause = Cause::raised,
              .detail = printable(fmt::format("{}; the reply {}", show_reply(reply), error.what()))};
  }
}

}  // namespace lockstep::service
