#include "recheck/recorded_scenario.hpp"

#include "scenario/json.hpp"
#include "scenario/overrides.hpp"
#include "scenario/policy.hpp"
#include "workload/settings.hpp"
#include "workloads/table.hpp"

namespace lockstep::recheck {
namespace {

using scenario::Value;

// Faults are taken by name alone: another program may have its own.
Policy policy_of(const Value& root, const Workload& workload) {
  Value required = root;
  std::erase_if(required.members(), [](const Value& member) { return member.key != "require"; });
  Policy policy = scenario::read_policy(required, workload, {});
  if (const Value* origin = root.find("origin"))
    policy.named = scenario::read_checks(origin->needed("named_checks"), workload);
  const Value* tolerate = root.find("tolerate");
  if (tolerate == nullptr) return policy;
  for (const Value& entry : tolerate->members()) {
    const std::string check =
        scenario::read_checks({.data = entry.key, .where = entry.where}, workload).front();
    for (const Value& fault : entry.items()) policy.tolerate[check].push_back(fault_meant(fault.text()));
  }
  return policy;
}

}  // namespace

std::string fault_meant(const std::string& typed) {
  const FaultKind* kind = find_fault(plain_name(typed));
  return kind == nullptr ? typed : std::string(kind->name);
}

RecordedScenario read_recorded_scenario(const Header& header, const std::string& place) {
  const Value root = scenario::parse_json(header.scenario_json, place);
  const Value origin = root.find("origin") == nullptr ? Value() : root.needed("origin");
  RecordedScenario recorded{.policy = policy_of(root, *find_workload(header.rules.schema->name))};
  for (const Value& name : origin.items_of("scenario")) recorded.name = name.text();
  for (const Value& recipe : root.items_of("recipes")) recorded.recipe = recipe.text();
  if (const Value* mode = root.find("mode")) recorded.mode = name_of(mode->choice<Mode>("mode"));
  if (const Value* seed = root.find("seed"))
    recorded.seed = static_cast<std::uint64_t>(seed->integer(0, std::numeric_limits<std::int64_t>::max()));
  for (const Value& fault : root.items_of("faults"))
    recorded.faults.push_back(fault_meant((fault.is_table() ? fault.needed("name") : fault).text()));
  for (const Value& index : origin.items_of("named_faults")) {
    recorded.named_faults.push_back(
        recorded.faults.at(static_cast<std::size_t>(index.integer(0, std::ssize(recorded.faults) - 1))));
  }
  return recorded;
}

Policy required_by_flag(const std::string& checks, const Workload& workload) {
  Value root{.where = "--require " + checks, .from_flag = true};
  root.put(scenario::with_names(root.child("require"), checks));
  return scenario::read_policy(root, workload, {});
}

}  // namespace lockstep::recheck
