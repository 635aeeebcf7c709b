#include <sstream>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "compare/compare.hpp"
#include "scenario/layout.hpp"
#include "scenario/written.hpp"

namespace lockstep::compare {
namespace {

using scenario::Scenario;
using scenario::Value;

constexpr int default_repeats = 5;
constexpr std::size_t most_compared = 16;
constexpr std::size_t most_points = 12;
constexpr std::int64_t highest_rate = 10'000'000;

Value& table_of_workload(Value& root, const Workload& workload) {
  const std::string name(workload.name());
  Value* table = root.find(name);
  return table == nullptr ? root.put(root.child(name)) : *table;
}

// A flag outranks the file, wherever in it the key stands.
void lay_over(Value& table, const Value& layer) {
  for (const Value& value : layer.members()) {
    Value* old = table.find(value.key);
    if (old == nullptr) {
      table.members().push_back(value);
    } else if (old->is_table() && value.is_table()) {
      lay_over(*old, value);
    } else if (value.from_flag || !old->from_flag) {
      *old = value;
    }
  }
}

// What is measured must be what was shown to be safe, and by the same rules.
void lay_over_from(Value& root, const Workload& workload, const Value& compare, std::string_view name) {
  const Value* layer = compare.find(name);
  if (layer == nullptr) return;
  for (const std::string_view key :
       name_list("workload", "recipes", "options", "topology", "nodes", "sweep", "faults", "require",
                 "tolerate", "expect", "regressions", "gates", "mode", "compare")) {
    if (const Value* fixed = layer->find(key))
      fixed->refuse("[{}] cannot change \"{}\", which is the whole scenario's", layer->path, key);
  }
  const Schema& schema = *workload.schema;
  const Value* table = layer->find(schema.name);
  for (const ParameterSpec& spec : schema.parameters) {
    if (const Value* promise = table != nullptr && spec.in_recipe ? table->find(spec.name) : nullptr)
      promise->refuse("[{}] cannot change the {}, which is the whole scenario's", layer->path, spec.name);
  }
  lay_over(root, *layer);
}

// Returns whether the scenario was written for `live`.
bool set_mode(Value& root, Mode mode) {
  const Value* written = root.find("mode");
  const bool was_live =
      written != nullptr && written->choice<Mode>("mode") == Mode::live && !written->from_flag;
  root.set("mode", std::string(name_of(mode)));
  root.take("sweep");
  return was_live;
}

// Short trials of a few clients could never exhaust what was sized for a load.
void shrink_for_sim(Value& root, const Workload& workload) {
  root.take("clients");
  const UnderLoad& under_load = workload.under_load;
  Value& table = table_of_workload(root, workload);
  const bool sized_calls = std::ranges::any_of(
      under_load.call_size_keys, [&](std::string_view key) { return table.find(key) != nullptr; });
  for (const std::string_view key : under_load.supply_keys) {
    if (!sized_calls && !table.has_from_flag(key)) table.take(key);
  }
}

void shape_sim(Value& root, const Workload& workload, const Value& compare) {
  if (set_mode(root, Mode::sim)) shrink_for_sim(root, workload);
  for (const std::string_view key : name_list("faults", "duration", "min_iterations", "rate", "warmup"))
    root.take(key);
  lay_over_from(root, workload, compare, "sim");
}

// Times that were meant for a virtual clock would stall a run in real time, or outlast its shorter TTL.
void drop_if_long(Value& table, std::string_view key) {
  constexpr Duration longest = std::chrono::milliseconds(50);
  const Value* time = table.find(key);
  if (time != nullptr && !time->from_flag && time->duration(Duration(), scenario::longest_time) > longest)
    table.take(key);
}

void adapt_to_real_time(Value& root, const Workload& workload) {
  drop_if_long(root, "think");
  Value& table = table_of_workload(root, workload);
  drop_if_long(table, "hold");
  const UnderLoad& under_load = workload.under_load;
  if (under_load.least_supply == 0 || table.find(under_load.supply_fixed_by) != nullptr) return;
  const std::string key(under_load.supply_keys.front());
  const Value* supply = table.find(key);
  if (supply == nullptr || (!supply->from_flag && supply->integer(1, INT64_MAX) < under_load.least_supply))
    table.set(key, under_load.least_supply);
}

// Drawn pauses last up to a TTL, and would hide what the recipe costs.
void shape_load(Value& root, const Workload& workload, const Value& compare) {
  const bool was_live = set_mode(root, Mode::live);
  root.take("faults");
  root.take("regressions");
  if (!was_live) adapt_to_real_time(root, workload);
  lay_over_from(root, workload, compare, "load");
  if (root.find("think") == nullptr && root.find("rate") == nullptr) root.set("think", std::string("0s"));
  Value& table = table_of_workload(root, workload);
  if (contains(workload.shared_keys, "hold") && table.find("hold") == nullptr)
    table.set("hold", std::string("1ms"));
}

Value flag_value(const std::string& name, const std::string& argument, const std::string& path) {
  return {.key = name,
          .path = path,
          .where = printable(fmt::format("--{} {}", name, argument)),
          .from_flag = true};
}

Value with_number(Value place, const std::string& text) {
  place.data = text;
  if (const auto whole = parse_integer(trimmed(text))) place.data = *whole;
  return place;
}

// As the file's `vary` would say it.
Value vary_of(const std::string& argument) {
  Value vary = flag_value("vary", argument, "vary");
  if (plain_name(argument) == "none") return vary;
  const std::size_t equals = argument.find('=');
  if (equals == std::string::npos)
    vary.refuse("write clients=2,8,32 or keys=1,10,100 or rate=500,2000,8000, or none");
  Value key = vary.child(plain_name(argument.substr(0, equals)));
  Value::List points;
  std::istringstream list(argument.substr(equals + 1));
  for (std::string word; std::getline(list, word, ',');) points.push_back(with_number(key, word));
  key.data = std::move(points);
  vary.members().push_back(std::move(key));
  return vary;
}

// The points of the curve, rising, each of which can stand in the scenario for the key that is varied.
Value::List read_points(const Value& vary) {
  vary.allow_only({"clients", "keys", "rate"});
  if (vary.members().empty()) return {};
  if (vary.members().size() > 1) vary.refuse("vary only one of clients, keys and rate");
  const Value& list = vary.members().front();
  Value::List points = list.items();
  if (points.size() < 2 || points.size() > most_points)
    list.refuse("{} must list from 2 to {} numbers", list.path, most_points);
  const std::map<std::string, std::int64_t> highest = {
      {"clients", scenario::most_clients}, {"keys", scenario::most_keys}, {"rate", highest_rate}};
  std::int64_t last = 0;
  for (Value& point : points) {
    const std::int64_t value = point.integer(1, highest.at(list.key));
    if (value <= last) list.refuse("{} must rise, but {} follows {}", list.path, value, last);
    last = value;
    point.key = list.key;
  }
  return points;
}

}  // namespace

Compared load_compared(const std::filesystem::path& file, const scenario::Overrides& overrides,
                       const CompareFlags& flags) {
  // The number of clients is a matter of the load; more of them would only slow the search for bugs.
  scenario::Overrides for_faults = overrides;
  for_faults.clients.reset();
  Value compare;
  bool simulable = false;
  Compared compared{.live = Scenario::load(file, for_faults, [&](Value& root, const Workload&) {
                      if (const Value* table = root.find("compare")) compare = *table;
                      set_mode(root, Mode::live);
                      simulable = scenario::has_simulable_topology(root);
                    })};
  compare.allow_only({"repeats", "vary", "sim", "load"});
  if (const std::size_t count = compared.live.recipes().size(); count < 2 || count > most_compared) {
    throw InputError(
        fmt::format("a comparison takes from 2 to {} recipes, but {} has {}; name each with --recipe",
                    most_compared, compared.live.name(), count));
  }

  if (flags.repeats) {
    compare.put(with_number(flag_value("repeats", *flags.repeats, "repeats"), *flags.repeats));
  }
  const Value* repeats = compare.find("repeats");
  compared.repeats =
      repeats == nullptr ? default_repeats : static_cast<int>(repeats->integer(1, most_repeats));

  if (simulable)
    compared.sim = Scenario::load(
        file, for_faults, [&](Value& root, const Workload& workload) { shape_sim(root, workload, compare); });
  compared.load = Scenario::load(
      file, overrides, [&](Value& root, const Workload& workload) { shape_load(root, workload, compare); });
  const Value* written_vary = compare.find("vary");
  const Value vary = written_vary == nullptr ? Value() : *written_vary;
  for (const Value& point : read_points(flags.vary ? vary_of(*flags.vary) : vary)) {
    compared.varied = point.key;
    compared.points.push_back(std::get<std::int64_t>(point.data));
    compared.curve.push_back(Scenario::load(file, overrides, [&](Value& root, const Workload& workload) {
      shape_load(root, workload, compare);
      // A rate and a duration fix the number of iterations.
      if (point.key == "rate") root.take("min_iterations");
      Value& table = point.key == "keys" ? table_of_workload(root, workload) : root;
      table.put(point);
    }));
  }
  return compared;
}

}  // namespace lockstep::compare
