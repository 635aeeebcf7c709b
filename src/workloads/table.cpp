#include "workloads/table.hpp"

#include <cassert>
#include <set>

#include "workloads/lua/loader.hpp"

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
    std::vector<const Workload*> all = in_lua::built_in();
    std::ranges::copy(rows(), std::back_inserter(all));
    std::ranges::sort(all, {}, &Workload::name);
    assert(std::ranges::all_of(all, is_well_formed));
    return all;
  }();
  return table;
}

Schemas all_schemas() {
  Schemas schemas;
  for (const Workload* workload : all_workloads()) schemas.push_back(workload->schema);
  return schemas;
}

std::vector<const Workload*> workloads_with(const Workload* expected) {
  std::vector<const Workload*> all = all_workloads();
  if (expected == nullptr || !expected->file) return all;
  std::erase_if(all, [&](const Workload* built_in) { return built_in->name() == expected->name(); });
  all.insert(all.begin(), expected);
  return all;
}

std::vector<std::string> workload_names(const std::vector<const Workload*>& workloads) {
  std::vector<std::string> names;
  names.reserve(workloads.size());
  for (const Workload* workload : workloads) names.emplace_back(workload->name());
  return names;
}

const Workload* find_workload(std::string_view name) {
  const auto found = std::ranges::find(all_workloads(), name, &Workload::name);
  return found == all_workloads().end() ? nullptr : *found;
}

const Workload& load_workload(const WorkloadFile& file, const std::vector<std::string>& taken_names) {
  return in_lua::load(file, taken_names);
}

const Workload& workload_of(const Schema& schema) {
  const Workload* own = in_lua::loaded_with(schema);
  return own != nullptr ? *own : *find_workload(schema.name);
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
