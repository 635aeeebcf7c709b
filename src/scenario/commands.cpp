#include "scenario/commands.hpp"

#include "base/text.hpp"

namespace lockstep::scenario {

Template read_template(const Value& text, const std::vector<std::string>& known) {
  Template read(text.text());
  for (const std::string& name : read.names()) {
    if (contains(known, name)) continue;
    // By its letters, {redis_url} is nearer to {redis_port}.
    const bool is_url = name.ends_with("_url") || name.ends_with("_uri");
    const auto meant = nearest(is_url ? name.substr(0, name.rfind('_')) : name, known);
    text.refuse("unknown placeholder {{{0}}} in {1}; {2}For the text itself, write {{{{{0}}}}}", name,
                text.path,
                meant           ? "did you mean {" + *meant + "}? "
                : known.empty() ? "it has none. "
                                : "it has {" + joined(known, "}, {") + "}. ");
  }
  return read;
}

void check_command(const Value& text, std::string_view what) {
  constexpr std::size_t longest_command = 8000;
  if (text.text().find_first_not_of(" \t\n") == std::string::npos) text.refuse("{} is empty", what);
  if (text.text().size() > longest_command || text.text().find('\0') != std::string::npos)
    text.refuse("{} must have at most {} bytes, none of them zero", what, longest_command);
}

Template read_command(const Value& text, std::string_view what, const std::vector<std::string>& known) {
  check_command(text, what);
  return read_template(text, known);
}

Value as_text(Value value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value.data)) value.data = std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&value.data)) value.data = fmt::format("{}", *real);
  if (const auto* flag = std::get_if<bool>(&value.data)) value.data = fmt::format("{}", *flag);
  return value;
}

NamedTemplates read_environment(const Value& table, const std::vector<std::string>& known) {
  NamedTemplates environment;
  const Value* variables = table.find("env");
  for (const Value& variable : variables == nullptr ? Value::List() : variables->members()) {
    if (variable.key.empty() || contains(variable.key, '=') || contains(variable.key, '\0'))
      variable.refuse("\"{}\" cannot be the name of a variable", variable.key);
    const Value text = as_text(variable);
    if (contains(text.text(), '\0')) variable.refuse("a variable holds no zero byte");
    environment.emplace_back(variable.key, read_template(text, known));
  }
  return environment;
}

std::vector<std::string> port_placeholders(const Value& root) {
  std::vector<std::string> names;
  if (const Value* servers = root.find("servers")) {
    for (const Value& server : servers->members()) names.push_back(server.key + "_port");
  }
  return names;
}

}  // namespace lockstep::scenario
