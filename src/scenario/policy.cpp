#include "scenario/policy.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "scenario/faults.hpp"
#include "scenario/written.hpp"
#include "workloads/table.hpp"

namespace lockstep::scenario {
namespace {

std::string checked_name(const std::string& typed, const Value& place, const Workload& workload) {
  const auto own = each_name(workload.checks.kinds);
  std::string name = plain_name(typed);
  if (contains(own, name)) return name;
  if (find_check(name) == nullptr) place.refuse_unknown("check", typed, own);
  place.refuse(fmt::format("{} is not a check of the {} workload, whose checks are {}", name, workload.name(),
                           listed(own)));
}

// Code that swallows an error refuses what a fault kept from it. Who names the check asks for more.
void tolerate_refusals(Policy& policy, const Workload& workload) {
  const std::string check(refusals_check);
  if (!contains(policy.required, check) || contains(policy.named, check) || policy.tolerate.contains(check))
    return;
  policy.refusals_tolerated_by_default = true;
  for (const FaultKind& kind : all_faults()) {
    if (kind.applies_to(*workload.schema)) policy.tolerate[check].emplace_back(kind.name);
  }
}

}  // namespace

std::vector<std::string> in_report_order(const std::vector<std::string>& checks) {
  std::vector<std::string> names = each_name(all_checks());
  std::erase_if(names, [&](const std::string& name) { return !contains(checks, name); });
  return names;
}

std::vector<std::string> read_checks(const Value& list, const Workload& workload) {
  std::vector<std::string> names;
  for (const Value& item : list.items()) names.push_back(checked_name(item.text(), item, workload));
  return in_report_order(names);
}

Policy read_policy(const Value& root, const Workload& workload, const std::filesystem::path& folder) {
  Policy policy;
  const Value* require = root.find("require");
  bool with_defaults = require == nullptr;
  for (const Value& item : root.items_of("require")) {
    if (plain_name(item.text()) == "default") {
      with_defaults = true;
    } else {
      policy.named.push_back(checked_name(item.text(), item, workload));
    }
  }
  policy.named = in_report_order(policy.named);
  if (policy.named.empty() && !with_defaults)
    require->refuse(
        "require is empty, so nothing could fail; name a check, or leave it out for the defaults");
  for (const CheckKind& check : workload.checks.kinds) {
    if (contains(policy.named, check.name) || (with_defaults && check.required_by_default))
      policy.required.emplace_back(check.name);
  }
  if (const Value* tolerate = root.find("tolerate")) {
    refuse_top_level_keys(*tolerate);
    for (const Value& entry : tolerate->members()) {
      const std::string check = checked_name(entry.key, entry, workload);
      policy.tolerate[check] = read_fault_names(entry, workload, folder);
    }
  }
  tolerate_refusals(policy, workload);
  return policy;
}

}  // namespace lockstep::scenario
