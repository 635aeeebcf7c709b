#include "workloads/table.hpp"

#include <cassert>
#include <set>

namespace lockstep::inline workloads {

#include "workloads/rows.inc"

namespace {

[[maybe_unused]] bool is_well_formed(const Workload* workload) {
  std::set<std::size_t> slots;
  return workload->driver != nullptr && workload->checks.demand != nullptr &&
         std::ranges::all_of(workload->schema->parameters, [&](const ParameterSpec& spec) {
           return spec.slot < Parameters().slots.size() && slots.insert(spec.slot).second;
         });
}

}  // namespace

const std::vector<const Workload*>& all_workloads() {
  static const std::vector<const Workload*> table = [] {
    assert(std::ranges::all_of(rows(), is_well_formed));
    return rows();
  }();
  return table;
}

Schemas all_schemas() {
  Schemas schemas;
  for (const Workload* workload : all_workloads()) schemas.push_back(workload->schema);
  return schemas;
}

std::vector<std::string> workload_names() { return each_name(all_schemas()); }

const Workload* find_workload(std::string_view name) {
  const auto found = std::ranges::find(all_workloads(), name, &Workload::name);
  return found == all_workloads().end() ? nullptr : *found;
}

const std::vector<const CheckKind*>& all_checks() {
  static const std::vector<const CheckKind*> table = [] {
    std::vector<const CheckKind*> kinds;
    for (const Workload* workload : all_workloads()) {
      for (const CheckKind& kind : workload->checks.kinds) {
        // Those that all workloads have end up last.
        std::erase_if(kinds, [&](const CheckKind* earlier) { return earlier->name == kind.name; });
        kinds.push_back(&kind);
      }
    }
    return kinds;
  }();
  return table;
}

const CheckKind* find_check(std::string_view name) {
  const auto found = std::ranges::find(all_checks(), name, &CheckKind::name);
  return found == all_checks().end() ? nullptr : *found;
}

}  // namespace lockstep::inline workloads
