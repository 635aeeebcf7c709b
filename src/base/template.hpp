#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::inline base {

using Placeholders = std::map<std::string, std::string, std::less<>>;

// Text with placeholders, as in "/orders/{order_id}". `{{name}}` stands for `{name}` itself. Braces around
// anything but a name are text, and so is a shell's `${name}`.
class Template {
 public:
  Template() = default;
  explicit Template(std::string_view text);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  // It is one placeholder and nothing else.
  [[nodiscard]] bool lone() const { return names_.size() == 1 && texts_[0].empty() && texts_[1].empty(); }

  // Values are never searched for placeholders.
  [[nodiscard]] std::string fill(const std::function<std::string(const std::string&)>& value_of) const;
  [[nodiscard]] std::string fill(const Placeholders& values) const {
    return fill([&](const std::string& name) { return values.at(name); });
  }

 private:
  std::vector<std::string> texts_{""};  // before each name, and after the last
  std::vector<std::string> names_;
};

using NamedTemplates = std::vector<std::pair<std::string, Template>>;

bool uses_placeholder(const Template& command, const NamedTemplates& environment, std::string_view name);

}  // namespace lockstep::inline base
