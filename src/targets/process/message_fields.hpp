#pragma once

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/json_limits.hpp"
#include "base/text.hpp"
#include "targets/process/messages.hpp"

namespace lockstep::adapter {

using Json = nlohmann::ordered_json;

inline std::string json_line(const Json& message) {
  return message.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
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
    return field == nullptr ? std::nullopt : std::optional(from_milliseconds(field->get<double>()));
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

}  // namespace lockstep::adapter
