#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "history/arguments.hpp"
#include "targets/http/marshal.hpp"

namespace lockstep::service {
namespace {

using Json = nlohmann::ordered_json;

std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string for_url(const std::string& text) {
  const auto is_reserved = [](unsigned char byte) {
    return std::isalnum(byte) == 0 && !contains_text("-._~", std::string(1, static_cast<char>(byte)));
  };
  // A server would take ".." for a step up.
  if (text.find_first_not_of('.') == std::string::npos)
    return percent_encoded(text, [](unsigned char) { return true; });
  return percent_encoded(text, is_reserved);
}

std::string for_header(const std::string& text) {
  return percent_encoded(text, [](unsigned char byte) { return std::iscntrl(byte) != 0; });
}

// Of "order7", or of the key with that number.
std::int64_t number_in(const Json& value) {
  if (!value.is_string()) return value.is_number() ? value.get<std::int64_t>() : 0;
  const auto& text = value.get_ref<const std::string&>();
  return parse_integer(text.substr(text.find_last_not_of(digits) + 1)).value_or(0);
}

class Filler {
 public:
  Filler(const CallValues& values, std::vector<std::string>& words) : values_(values), words_(words) {}

  std::string text(const Template& pattern, std::string (*escaped)(const std::string&)) {
    return pattern.fill([&](const std::string& name) {
      const Json value = value_of(name);
      return escaped(value.is_string() ? value.get<std::string>() : value.is_null() ? "" : json_text(value));
    });
  }

  void write(const JsonTemplate& part, std::string& out) {
    using enum JsonTemplate::Kind;
    if (part.kind == constant) {
      out += part.constant;
    } else if (part.kind == JsonTemplate::Kind::text) {
      const auto as_it_is = [](const std::string& value) { return value; };
      out += json_text(part.text.lone() ? value_of(part.text.names().front())
                                        : Json(this->text(part.text, as_it_is)));
    } else {
      out += part.kind == array ? '[' : '{';
      for (const JsonTemplate& inner : part.parts) {
        if (&inner != part.parts.data()) out += ',';
        if (part.kind == object) out.append(inner.key).append(":");
        write(inner, out);
      }
      out += part.kind == array ? ']' : '}';
    }
  }

 private:
  struct ToJson {
    const Call& call;
    const Rules& rules;
    bool as_numbers;  // keys are

    Json operator()(std::monostate /*absent*/) const { return nullptr; }
    Json operator()(const auto& plain) const { return as_numbers ? Json(number_in(plain)) : Json(plain); }
    Json operator()(Key key) const { return as_numbers ? Json(number(key)) : Json(rules.name(key)); }
    Json operator()(Argument::AllKeys /*all*/) const {
      Json keys;
      for (const Item& item : call.items) keys.push_back((*this)(item.key));
      return keys;
    }
    Json operator()(Argument::AllItems /*all*/) const {
      Json items;
      for (const Item& item : call.items)
        items.push_back({{"key", (*this)(item.key)}, {"quantity", item.quantity}});
      return items;
    }
  };

  Json value_of(const std::string& name) {
    const Call& call = values_.call;
    // Text, since it is part of a name.
    if (name == "n") return std::to_string(number(call.items.front().key));
    if (name == "key_n") return number(call.items.front().key);
    if (name == "key") return values_.rules.name(call.items.front().key);
    if (const auto [argument, form] = find_argument(call.op, name); argument != nullptr) {
      Json value = value_of(*argument, form != ArgumentForm::text);
      if (form == ArgumentForm::uuid) value = fmt::format("00000000-0000-4000-8000-{:012}", number_in(value));
      if (value.is_string()) words_.push_back(value);
      return value;
    }
    if (name == "ttl_ms") return whole_ms(values_.rules.ttl);
    if (name == "client") return number(values_.client);
    if (name == "prefix") return values_.prefix;
    const auto saved = values_.saved.find(name);
    if (saved == values_.saved.end()) throw NotSaved{name};
    return Json::parse(saved->second);
  }

  [[nodiscard]] Json value_of(const Argument& argument, bool as_numbers) const {
    const Call& call = values_.call;
    if (!call.op->declared_in_lua)
      return std::visit(ToJson{call, values_.rules, as_numbers}, argument.value(call, values_.rules));
    const Json value = arguments_of<Json>(call).value(argument.name, Json());
    return as_numbers ? Json(number_in(value)) : value;
  }

  const CallValues& values_;
  std::vector<std::string>& words_;
};

}  // namespace

HttpRequest request_for(const RequestTemplate& request, const CallValues& values,
                        std::vector<std::string>& words) {
  Filler filler(values, words);
  const auto is_invisible = [](unsigned char byte) { return std::isgraph(byte) == 0; };
  HttpRequest made{.method = request.method,
                   .target = percent_encoded(filler.text(request.target, for_url), is_invisible)};
  for (const auto& [name, value] : request.headers)
    made.headers.emplace_back(name, filler.text(value, for_header));
  if (request.json) {
    made.content_type = "application/json";
    filler.write(*request.json, made.body);
  }
  for (const auto& [name, value] : request.form) {
    made.content_type = "application/x-www-form-urlencoded";
    const std::string text = filler.text(value, [](const std::string& part) { return part; });
    made.body += (made.body.empty() ? "" : "&") + for_url(name) + "=" + for_url(text);
  }
  return made;
}

}  // namespace lockstep::service
