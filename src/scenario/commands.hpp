// What the tables that hold shell commands have in common: [service], [verify] and [servers].
#pragma once

#include "base/template.hpp"
#include "scenario/value.hpp"

namespace lockstep::scenario {

// Refuses a placeholder that is not among those known, with the nearest that is.
Template read_template(const Value& text, const std::vector<std::string>& known);
// The same, and refuses what no shell could be given. `what` is as in "the service's command".
Template read_command(const Value& text, std::string_view what, const std::vector<std::string>& known);
void check_command(const Value& text, std::string_view what);

// A number or a flag stands for its text, as in PORT = 80.
Value as_text(Value value);

// The `env` of a table.
NamedTemplates read_environment(const Value& table, const std::vector<std::string>& known);

// "db_port" for [servers.db].
std::vector<std::string> port_placeholders(const Value& root);

}  // namespace lockstep::scenario
