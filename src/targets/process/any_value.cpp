#include "targets/process/any_value.hpp"

#include <cmath>

namespace lockstep::adapter {
namespace {

using SortedJson = nlohmann::json;

// Lua has one kind of table, no null, and whole numbers of 64 bits with a sign.
class LuaForm {
 public:
  explicit LuaForm(const Fields& fields) : fields_(fields) {}

  SortedJson of(const Json& value, int depth) {
    spend(sizeof(double));
    if (value.is_structured()) return of_table(value, depth + 1);
    if (value.is_number()) return of_number(value);
    if (!value.is_string()) return value.is_boolean() && value.get<bool>();
    spend(value.get_ref<const std::string&>().size());
    return value.get<std::string>();
  }

 private:
  static SortedJson of_number(const Json& value) {
    const bool too_large = value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX;
    if (value.is_number_integer() && !too_large) return value.get<std::int64_t>();
    const auto real = value.get<double>();
    if (real == std::floor(real) && std::abs(real) < 0x1p63) return static_cast<std::int64_t>(real);
    return real;
  }

  SortedJson of_table(const Json& table, int depth) {
    constexpr int deepest = 16;
    if (depth > deepest) fields_.refuse(fmt::format(R"(whose "value" is nested over {} deep)", deepest));
    SortedJson made;
    for (auto member = table.begin(); member != table.end(); ++member) {
      if (table.is_array()) {
        made.push_back(of(*member, depth));
      } else if (!member->is_null()) {
        spend(member.key().size());
        made[member.key()] = of(*member, depth);
      }
    }
    return made.is_null() ? SortedJson::array() : made;
  }

  void spend(std::size_t bytes) {
    constexpr std::size_t largest = std::size_t{64} << 10U;
    bytes_ += bytes;
    if (bytes_ > largest) fields_.refuse(fmt::format(R"(whose "value" takes over {} KiB)", largest >> 10U));
  }

  const Fields& fields_;
  std::size_t bytes_ = 0;
};

}  // namespace

JsonText any_value_in(const Fields& fields) {
  const Json* value = fields.find("value");
  if (value == nullptr) return {};
  const std::string text = LuaForm(fields).of(*value, 0).dump();
  return {text == "false" || text == "[]" ? "" : text};
}

}  // namespace lockstep::adapter
