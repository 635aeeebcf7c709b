#pragma once

#include "base/template.hpp"
#include "workload/traits.hpp"

namespace lockstep::inline workload {

// A JSON value whose strings are templates. One that is a lone placeholder takes its value's type.
struct JsonTemplate {
  enum class Kind : std::uint8_t { constant, text, array, object };

  Kind kind{};
  std::string key;       // in its object, as JSON
  std::string constant;  // as JSON
  Template text;
  std::vector<JsonTemplate> parts;
};

struct RequestTemplate {
  std::string method;
  Template target;  // the path and the query
  NamedTemplates headers;
  std::optional<JsonTemplate> json;
  NamedTemplates form;
  std::set<std::string> placeholders;  // of all the above
};

// What a placeholder makes of an argument, by the ending of its name: {user} is "user7", and {user_n} is 7.
enum class ArgumentForm : std::uint8_t { text, number, uuid };
constexpr auto names_of(ArgumentForm) { return name_list("", "_n", "_uuid"); }

// Null if the placeholder is for none of the operation's arguments.
inline std::pair<const Argument*, ArgumentForm> find_argument(Op op, std::string_view placeholder) {
  for (const ArgumentForm form : {ArgumentForm::text, ArgumentForm::number, ArgumentForm::uuid}) {
    if (!placeholder.ends_with(name_of(form))) continue;
    const std::string_view name = placeholder.substr(0, placeholder.size() - name_of(form).size());
    for (const Argument& argument : op->arguments) {
      if (argument.adapter_name == name) return {&argument, form};
    }
  }
  return {};
}

// The way to a value in a JSON reply. Empty for the whole.
using JsonPath = std::vector<std::string>;

// Replies that mean one outcome.
struct ReplyRule {
  enum class Meaning : std::uint8_t { ok, refused, gave_up };

  Meaning meaning{};
  unsigned status = 0;
  std::vector<std::pair<JsonPath, std::string>> values;  // that the reply must have, as JSON
};
constexpr auto names_of(ReplyRule::Meaning) { return name_list("ok", "refused", "gave_up"); }

// One operation of a service.
struct HttpOperation {
  Op op;
  RequestTemplate request;
  std::vector<ReplyRule> rules;  // the first that fits counts
  std::optional<JsonPath> result, fence, lease_ms;
  std::vector<std::pair<std::string, JsonPath>> saved;  // as placeholders of the client's later calls
  bool idempotent = false;                              // a copy of the request must have no further effect
};

// A scenario's [service].
struct ServiceSpec {
  Template command;
  NamedTemplates environment;
  int instances = 2;
  std::optional<RequestTemplate> ready;  // absent: it is ready when it takes a connection
  Duration start_timeout = std::chrono::seconds(30);
  std::vector<HttpOperation> operations;
  RecipeTraits traits;

  [[nodiscard]] const HttpOperation* find(Op op) const {
    const auto found = std::ranges::find(operations, op, &HttpOperation::op);
    return found == operations.end() ? nullptr : &*found;
  }
};

}  // namespace lockstep::inline workload
