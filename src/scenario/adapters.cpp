#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "redis/transport/url.hpp"
#include "scenario/commands.hpp"
#include "scenario/layout.hpp"
#include "scenario/recipes.hpp"

namespace lockstep::scenario {
namespace {

using namespace std::chrono_literals;

constexpr int most_processes = 256;
// A sweep ends the load itself.
constexpr Duration longest_sweep = 1h;

void lay_over(Option::Table& lower, const Option::Table& upper) {
  for (std::size_t at = 0; at < upper.names.size(); ++at) {
    const auto place = std::ranges::lower_bound(lower.names, upper.names[at]);
    const auto value = lower.values.begin() + (place - lower.names.begin());
    if (place != lower.names.end() && *place == upper.names[at]) {
      *value = upper.values.at(at);
    } else {
      lower.values.insert(value, upper.values.at(at));
      lower.names.insert(place, upper.names[at]);
    }
  }
}

void leave_out(Plan& plan, std::string_view fault, std::string_view reason) {
  const auto is_it = [&](const FaultSpec& spec) { return spec.kind->name == fault; };
  if (std::ranges::any_of(plan.faults, [&](const FaultSpec& spec) { return is_it(spec) && spec.by_name; })) {
    throw InputError(printable(
        fmt::format("{} cannot be injected into the adapter `{}`: {}", fault, plan.recipe, reason)));
  }
  if (std::erase_if(plan.faults, is_it) > 0) plan.not_tested.push_back(fmt::format("{}: {}", fault, reason));
}

// Null for a profile.
const FaultKind* kind_of(const Value& fault) {
  const Value* name = fault.is_table() ? fault.find("name") : &fault;
  return name == nullptr ? nullptr : find_fault(plain_name(name->text()));
}

bool is_live_only(const Value& fault) { return kind_of(fault) != nullptr && kind_of(fault)->live_only; }

bool asks_for_real_time(const Value& root) {
  const auto has = [&](std::string_view key) { return root.find(key) != nullptr; };
  const Value* gates = root.find("gates");
  // As a flag, a duration is also a budget for `sim`.
  return std::ranges::any_of(name_list("rate", "warmup", "min_iterations", "min_injections"), has) ||
         (has("duration") && !root.has_from_flag("duration")) || !has_simulable_topology(root) ||
         (gates != nullptr &&
          (gates->find("latency") != nullptr || gates->find("min_throughput") != nullptr)) ||
         std::ranges::any_of(root.items_of("faults"), is_live_only);
}

}  // namespace

RecipeSource read_adapter(const Value& entry, const std::filesystem::path& folder) {
  entry.allow_only({"adapter", "name", "options", "servers"});
  const Value& command = entry.needed("adapter");
  check_command(command, "the adapter's command");
  const Value* name = entry.find("name");
  if (name != nullptr && name->text().empty()) name->refuse("the adapter's name is empty");
  const Value* options = entry.find("options");
  return {.name = printable(name == nullptr ? redis::without_credentials(command.text()) : name->text()),
          .file = entry.from_flag ? std::filesystem::path() : folder,
          .adapter = command.text(),
          .options = options == nullptr ? Option() : read_options(*options)};
}

bool insists_on_sim(const Value& root) {
  const Value* mode = root.find("mode");
  // A file's mode is for its own recipes.
  return mode != nullptr &&
         (mode->from_flag || std::ranges::none_of(root.items_of("recipes"), &Value::from_flag));
}

void go_live_if_needed(Value& root, bool needs_sim) {
  const Value* mode = root.find("mode");
  if (mode != nullptr && mode->choice<Mode>("mode") == Mode::live) return;
  // The usual advice, to go live, would only lead to the next refusal.
  if (needs_sim &&
      (!has_simulable_topology(root) || std::ranges::any_of(root.items_of("faults"), is_live_only))) {
    root.refuse(
        "its topology or one of its faults needs real time, so it cannot have --exhaustive or --shard");
  }
  if (const Value* sweep = root.find("sweep"); sweep != nullptr && sweep->boolean()) {
    if (mode != nullptr && (mode->from_flag || !sweep->from_flag))
      mode->refuse(
          "a sweep runs in live; in sim, leave it out, and --exhaustive 1 tries each fault at each point");
  } else {
    const bool adapts = std::ranges::any_of(root.items_of("recipes"), &Value::is_table);
    if (!adapts || needs_sim || insists_on_sim(root) || !asks_for_real_time(root)) return;
  }
  root.set("mode", std::string(name_of(Mode::live)));
}

void refuse_faults_of_own_servers(const Value& root) {
  for (const Value& fault : root.items_of("faults")) {
    const FaultKind* kind = kind_of(fault);
    if (kind != nullptr && kind->needs_own_server && !kind->topologies.empty())
      fault.refuse("the fault {} needs a server that lockstep has started, so it cannot run with --redis",
                   kind->name);
  }
}

void read_process_keys(const Value& root, Plan& plan) {
  Settings& settings = plan.settings;
  if (const Value* count = root.find("clients_per_process"))
    settings.clients_per_process = static_cast<int>(count->integer(1, most_clients));
  const Value* sweep = root.find("sweep");
  plan.sweep = sweep != nullptr && sweep->boolean();
  if (!plan.sweep) return;

  const auto is_none = [](const Value& item) {
    return !item.is_table() && plain_name(item.text()) == "none";
  };
  if (std::ranges::all_of(root.items_of("faults"), is_none))
    sweep->refuse("a sweep needs faults to inject; name some, as in --faults client");
  if (!settings.rate.empty())
    sweep->refuse("a sweep holds clients back, so it cannot keep a rate; leave `rate` out");
  if (settings.min_iterations > 0 && (!sweep->from_flag || root.has_from_flag("min_iterations")))
    sweep->refuse("a sweep ends when it has tried every point; leave `min_iterations` out");
  settings.min_iterations = settings.min_injections = 0;
  settings.open_ended = false;
  const Value* duration = root.find("duration");
  if (duration == nullptr || (sweep->from_flag && !duration->from_flag))
    settings.duration = settings.warmup + longest_sweep;
}

void fit_to_adapter(Plan& plan, const RecipeSource& adapter, const RecipeTraits& traits) {
  Settings& settings = plan.settings;
  if (!adapter.service && settings.clients > most_processes * settings.clients_per_process) {
    throw InputError(fmt::format(
        "{} clients would be over {} processes of an adapter; set clients_per_process to {} or more",
        settings.clients, most_processes, (settings.clients + most_processes - 1) / most_processes));
  }
  plan.adapter = adapter;
  lay_over(std::get<Option::Table>(settings.options.value), std::get<Option::Table>(adapter.options.value));
  if (!traits.cancels) leave_out(plan, "cancel", R"(its reply to init has no "cancel": true)");
  if (!traits.skews) {
    leave_out(plan, "clock-skew",
              "its clock cannot be set in live, as in Go, in a static program, or behind a launcher that "
              "drops LD_PRELOAD");
  }
  if (plan.sweep && plan.faults.empty())
    throw InputError("no fault of the sweep can be injected into " + plan.recipe);
}

}  // namespace lockstep::scenario
