
#include <tuple>

#include "scenario/layout.hpp"
#include "scenario/library.hpp"
#include "scenario/selector.hpp"
#include "scenario/value.hpp"
#include "scenario/written.hpp"

namespace lockstep::scenario {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_faults = 64;
constexpr int most_profiles = 64;

bool same_selector(const FaultSpec& left, const FaultSpec& right) {
  const auto fields = [](const FaultSpec& spec) {
    return std::tie(spec.kind, spec.at, spec.command, spec.key, spec.client, spec.nth, spec.chance,
                    spec.duration, spec.max_ttl, spec.how, spec.nodes);
  };
  return fields(left) == fields(right);
}

fs::path profile_file(const Value& item, const fs::path& folder) {
  const std::string name(trimmed(item.text()));
  if (name.ends_with(".toml")) {
    fs::path file = file_named(name, item, folder);
    if (!is_file(file)) item.refuse("there is no profile file {}", file.string());
    return file;
  }
  if (plain_name(name) == "none") item.refuse("\"none\" cannot be combined with faults");
  auto known = each_name(all_faults());
  // A loose spelling must not put a built-in profile in the place of a user's file.
  const std::string meant = is_file(file_named(name + ".toml", item, folder)) ? name : plain_name(name);
  for (const BuiltIn& profile : built_in_profiles()) {
    if (profile.name == meant) return profile.file;
    known.push_back(profile.name);
  }
  item.refuse_unknown("fault or profile", name, known);
}

class Flattener {
 public:
  explicit Flattener(FaultScope scope) : scope_(scope) {}

  void add_list(const Value& list, const fs::path& folder) {
    const auto items = list.items();
    for (const Value& item : items) {
      if (item.is_table()) {
        add_fault(read_selector(item, scope_.clients), item);
      } else if (const FaultKind* kind = find_fault(plain_name(item.text()))) {
        add_fault({.kind = kind}, item);
      } else if (plain_name(item.text()) != "none" || items.size() > 1) {
        add_profile(profile_file(item, folder), item);
      }
    }
  }

  [[nodiscard]] const std::vector<FaultSpec>& faults() const { return faults_; }

 private:
  void add_fault(FaultSpec spec, const Value& item) {
    spec.by_name = open_profiles_.empty();
    const bool has_sections = scope_.workload->schema->has_sections;
    const bool kind_applies = spec.kind->applies_to(*scope_.workload->schema);
    if (!kind_applies || (spec.at == Site::section && !has_sections)) {
      if (!spec.by_name) return;
      item.refuse("{}{} cannot apply to the {} workload", spec.kind->name,
                  kind_applies ? " at \"section\"" : "", scope_.workload->name());
    }
    if (const auto why = scope_.written == nullptr ? std::nullopt : why_inapplicable(spec, *scope_.written)) {
      if (!spec.by_name) return;
      item.refuse(*why);
    }
    for (FaultSpec& earlier : faults_) {
      if (!same_selector(earlier, spec)) continue;
      earlier.by_name = earlier.by_name || spec.by_name;
      return;
    }
    if (faults_.size() == most_faults) item.refuse("over {} faults", most_faults);
    faults_.push_back(std::move(spec));
  }

  void add_profile(const fs::path& file, const Value& item) {
    if (contains(open_profiles_, identity_of(file))) {
      item.refuse("the profile \"{}\" includes itself", item.text());
    }
    if (++profiles_read_ > most_profiles) item.refuse("over {} profiles", most_profiles);
    const Value profile = read_toml(file);
    profile.allow_only({"summary", "faults"});
    if (const Value* summary = profile.find("summary")) std::ignore = summary->text();
    open_profiles_.push_back(identity_of(file));
    add_list(profile.needed("faults"), file.parent_path());
    open_profiles_.pop_back();
  }

  FaultScope scope_;
  std::vector<FaultSpec> faults_;
  std::vector<fs::path> open_profiles_;
  int profiles_read_ = 0;
};

}  // namespace

std::vector<FaultSpec> read_faults(const Value& list, FaultScope scope, const fs::path& folder) {
  Flattener flattener(scope);
  flattener.add_list(list, folder);
  return flattener.faults();
}

std::vector<std::string> read_fault_names(const Value& list, const Workload& workload,
                                          const fs::path& folder) {
  for (const Value& item : list.items()) {
    if (item.is_table()) item.refuse("{} takes names of faults or profiles, not selectors", list.path);
  }
  std::vector<std::string> names;
  for (const FaultSpec& spec : read_faults(list, {.workload = &workload, .clients = most_clients}, folder))
    add_once(names, std::string(spec.kind->name));
  return names;
}

}  // namespace lockstep::scenario
