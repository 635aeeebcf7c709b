#pragma once

#include "scenario/value.hpp"
#include "workload/service_spec.hpp"

namespace lockstep::scenario {

// Makes [service] an entry of `recipes`, unless a flag has replaced those, and gives it its default faults.
void list_service(Value& root);
// The table of that entry, if it is a service's.
const Value* service_in(const Value& entry);
bool has_service(const Value& root);

// Its name and command, without the rest.
RecipeSource name_service(const Value& entry, const std::filesystem::path& folder);
std::shared_ptr<const ServiceSpec> read_service(const Value& table, const Value& root,
                                                const Workload& workload, const std::string& name);

// Leaves out or refuses the faults on HTTP that cannot be injected into that recipe, and says what a
// service's run leaves untested.
void fit_to_service(Plan& plan, const RecipeSource& recipe);

// One operation's table. `saved` are the names that any operation saves.
HttpOperation read_operation(const Value& table, Op op, const std::vector<std::string>& saved);
std::vector<std::string> placeholders_of(const Value& table, Op op, const std::vector<std::string>& saved);
// "GET /healthz".
RequestTemplate read_request_line(const Value& line, const std::vector<std::string>& known);
NamedTemplates read_headers(const Value& table, const std::vector<std::string>& known);

}  // namespace lockstep::scenario
