#include "scenario/policy.hpp"

#include <set>

#include "base/text.hpp"
#include "scenario/selector.hpp"
#include "scenario/service_table.hpp"
#include "scenario/written.hpp"
#include "workloads/table.hpp"

namespace lockstep::scenario {
namespace {

constexpr std::string_view by_default = "default";

std::string checked_name(const std::string& typed, const Value& place, const Workload& workload) {
  const auto own = each_name(workload.checks.kinds);
  std::string name = plain_name(typed);
  if (contains(own, name)) return name;
  if (find_check(name) == nullptr) place.refuse_unknown("check", typed, own);
  place.refuse("{} is not a check of the {} workload, whose checks are {}", name, workload.name(),
               listed(own));
}

// Code that swallows an error refuses what a fault kept from it. Who names the check asks for more.
void tolerate_refusals(Policy& policy, const Workload& workload, bool of_service) {
  const std::string check(refusals_check);
  if (!contains(policy.required, check) || contains(policy.named, check) || policy.tolerate.contains(check))
    return;
  policy.refusals_tolerated_by_default = true;
  policy.sources[check] = by_default;
  for (const FaultKind& kind : all_faults()) {
    if (kind.applies_to(*workload.schema) && (of_service || !kind.needs_service()))
      policy.tolerate[check].emplace_back(kind.name);
  }
}

std::vector<std::string> timed_calls(const Workload& workload) {
  std::vector<Op> ops = workload.schema->ops;
  std::erase_if(ops, [](Op op) { return op->use == OpSpec::Use::harness; });
  return each_name(ops);
}

void read_latencies(const Value& table, const Workload& workload, std::vector<Threshold>& thresholds) {
  table.allow_only(timed_calls(workload));
  for (const Value& call : table.members()) {
    call.allow_only(all_names<Percentile>());
    for (const Value& bound : call.members()) {
      const Duration longest = bound.duration(std::chrono::microseconds(1), longest_time);
      thresholds.push_back({Threshold::Figure::latency, static_cast<double>(longest.count()), call.key,
                            named<Percentile>(bound.key).value()});
    }
  }
}

// A bound that every run meets would be a gate that cannot fail.
double read_bound(const Value& value, Threshold::Figure figure) {
  using enum Threshold::Figure;
  const double bound = value.real();
  const auto need = [&](bool holds, std::string_view range) {
    if (!holds) value.refuse("{} must be {}, not {}", value.path, range, bound);
  };
  if (figure == min_throughput) need(bound > 0 && bound < 1e12, "above 0, in calls a second");
  if (figure == max_unknown_share) need(bound >= 0 && bound < 1, "at least 0 and below 1");
  if (figure == min_fairness) need(bound > 0 && bound <= 1, "above 0 and at most 1");
  return bound;
}

}  // namespace

std::vector<std::string> in_report_order(const std::vector<std::string>& checks) {
  std::vector<std::string> names = each_name(all_checks());
  std::erase_if(names, [&](const std::string& name) { return !contains(checks, name); });
  std::set<std::string> own(checks.begin(), checks.end());
  for (const std::string& name : names) own.erase(name);
  names.insert(names.begin(), own.begin(), own.end());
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
    if (contains(policy.named, check.name) || (with_defaults && check.required_by_default)) {
      policy.required.emplace_back(check.name);
    } else {
      policy.sources.emplace(check.name, require == nullptr ? by_default : brief_place(*require));
    }
  }
  if (const Value* tolerate = root.find("tolerate")) {
    refuse_top_level_keys(*tolerate);
    for (const Value& entry : tolerate->members()) {
      const std::string check = checked_name(entry.key, entry, workload);
      policy.tolerate[check] = read_fault_names(entry, workload, folder);
      policy.sources[check] = brief_place(entry);
    }
  }
  tolerate_refusals(policy, workload, has_service(root));
  return policy;
}

std::vector<Threshold> read_gates(const Value& table, const Workload& workload) {
  refuse_top_level_keys(table);
  table.allow_only(all_names<Threshold::Figure>());
  std::vector<Threshold> thresholds;
  for (const Value& member : table.members()) {
    const auto figure = named<Threshold::Figure>(member.key).value();
    if (figure == Threshold::Figure::latency) {
      read_latencies(member, workload, thresholds);
    } else {
      thresholds.push_back({figure, read_bound(member, figure)});
    }
  }
  return thresholds;
}

}  // namespace lockstep::scenario
