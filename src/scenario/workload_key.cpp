#include "scenario/workload_key.hpp"

#include "base/text.hpp"
#include "os/files.hpp"
#include "scenario/library.hpp"
#include "scenario/written.hpp"

namespace lockstep::scenario {
namespace {

// Those of a scenario, of its workload's table, and of a history's rules.
std::vector<std::string> taken_names() {
  std::vector<std::string> names = top_level_keys();
  const Schema no_parameters;
  std::ranges::copy(keys_of({.schema = &no_parameters}), std::back_inserter(names));
  names.insert(names.end(), {"keys_per_call", "hold", "lease", "wait", "grant_within", "origin", "verifies",
                             "simulated", "round_trip", "ttl_ns"});
  return names;
}

}  // namespace

const Workload& read_workload(const Value& root, const std::filesystem::path& folder) {
  const Value* workload = root.find("workload");
  if (workload == nullptr) {
    for (const Value& member : root.members()) {
      if (nearest(member.key, {"workload"})) member.refuse_unknown("key", member.key, {"workload"});
    }
    root.refuse(
        "the scenario needs a workload, above its first [table]: one of {}, or a file such as \"./mine.lua\"",
        joined(workload_names(), ", "));
  }
  const std::string name(trimmed(workload->text()));
  const bool names_a_file = name.ends_with(".lua") || contains_text(name, "/");
  if (!names_a_file) {
    if (!index_meant(name, workload_names()) && is_file(file_named(name + ".lua", *workload, folder)))
      workload->refuse_unknown("workload", name, {name + ".lua"});
    return *all_workloads().at(workload->choice("workload", workload_names()));
  }
  const std::filesystem::path file = file_named(name, *workload, folder);
  if (!is_file(file)) workload->refuse("there is no workload file {}", file.string());
  return load_workload({file, read_text_file(file)}, taken_names());
}

const Workload* held_workload(const Value& root) {
  const Value* workload = root.find("workload");
  if (workload == nullptr || !workload->is_table()) return nullptr;
  return &load_workload({workload->needed("file").text(), workload->needed("text").text()}, taken_names());
}

}  // namespace lockstep::scenario
