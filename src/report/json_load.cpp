#include "history/fields.hpp"
#include "report/json_values.hpp"

namespace lockstep::report {
namespace {

using namespace std::chrono_literals;

using fields::Is;

// Each lists the fields once, for writing and for reading.
void list(auto& field, Is<OperationLoad> auto& operation) {
  field("calls_per_s", operation.calls_per_s);
  field("ok_per_s", operation.ok_per_s);
  field("commands_per_ok", operation.commands_per_ok);
  field("retries_per_ok", operation.retries_per_ok);
}

void list(auto& field, Is<Recovery> auto& recovery) {
  field("faults", recovery.faults);
  field("unrecovered", recovery.unrecovered);
  field("time_ms", recovery.time);
}

void list(auto& field, Is<Pace> auto& pace) {
  field("length_ms", pace.length);
  field("offered_per_s", pace.offered_per_s);
  field("achieved_per_s", pace.achieved_per_s);
  field("latency_ms", pace.latency);
  field("bottleneck", pace.bottleneck);
}

void list(auto& field, Is<OpenLoop> auto& loop) {
  field("offered_per_s", loop.offered_per_s);
  field("achieved_per_s", loop.achieved_per_s);
  field("planned", loop.planned);
  field("unserved", loop.unserved);
  field("start_delay_ms", loop.start_delay);
  field("steps", loop.steps);
}

void list(auto& field, Is<Load> auto& load) {
  field("measured_ms", load.measured);
  field("successes_per_s", load.successes_per_s);
  field("commands_per_success", load.commands_per_success);
  field("retries_per_success", load.retries_per_success);
  field("operations", load.operations);
  field("time_to_acquire_ms", load.time_to_acquire);
  field("hand_over_ms", load.hand_over);
  field("longest_wait_ms", load.longest_wait);
  field("recovery", load.recovery);
  field("server_cpu_per_success_ms", load.server_cpu_per_success);
  field("server_busy", load.server_busy);
  field("harness_busy", load.harness_busy);
  field("restocking", load.restocking);
  field("open_loop", load.open_loop);
  field("bottleneck", load.bottleneck);
}

struct Writer {
  Json json = Json::object();

  void operator()(const char* name, const auto& figure) { json[name] = of(figure); }
  template <typename Figure>
  void operator()(const char* name, const std::optional<Figure>& figure) {
    if (figure) json[name] = of(*figure);
  }

  static Json of(double figure) { return figure; }
  static Json of(std::int64_t count) { return count; }
  static Json of(Duration duration) { return std::chrono::duration<double, std::milli>(duration).count(); }
  static Json of(const Percentiles& percentiles) { return percentiles_json(percentiles); }
  static Json of(Bottleneck bottleneck) { return name_of(bottleneck); }
  static Json of(const std::vector<Pace>& steps) {
    Json items = Json::array();
    for (const Pace& step : steps) items.push_back(of(step));
    return items;
  }
  template <typename Figures>
  static Json of(const std::map<std::string, Figures>& table) {
    Json members = Json::object();
    for (const auto& [name, figures] : table) members[json_text(name)] = of(figures);
    return members;
  }
  static Json of(const auto& figures) {
    Writer writer;
    list(writer, figures);
    return writer.json;
  }
};

struct Reader {
  const Json* json;

  void operator()(const char* name, auto& figure) const { read(json->at(name), figure); }
  template <typename Figure>
  void operator()(const char* name, std::optional<Figure>& figure) const {
    if (json->contains(name)) read(json->at(name), figure.emplace());
  }

  static void read(const Json& value, double& figure) { figure = value.get<double>(); }
  static void read(const Json& value, std::int64_t& count) { count = read_count(value); }
  static void read(const Json& value, Duration& duration) { duration = read_time(value, 1ms); }
  static void read(const Json& value, Percentiles& percentiles) { percentiles = read_percentiles(value); }
  static void read(const Json& value, Bottleneck& bottleneck) { bottleneck = read_name<Bottleneck>(value); }
  static void read(const Json& items, std::vector<Pace>& steps) {
    for (const Json& item : items) read(item, steps.emplace_back());
  }

  template <typename Figures>
  static void read(const Json& members, std::map<std::string, Figures>& table) {
    for (const auto& [name, member] : members.items()) read(member, table[name]);
  }
  static void read(const Json& members, auto& figures) {
    const Reader reader{&members};
    list(reader, figures);
  }
};

}  // namespace

Json percentiles_json(const Percentiles& percentiles) {
  Json json;
  for (std::size_t index = 0; index < percentiles.size(); ++index)
    json[std::string(name_of(static_cast<Percentile>(index)))] = Writer::of(percentiles.at(index));
  return json;
}

Percentiles read_percentiles(const Json& json) {
  Percentiles percentiles{};
  for (std::size_t index = 0; index < percentiles.size(); ++index)
    percentiles.at(index) = read_time(json.at(std::string(name_of(static_cast<Percentile>(index)))), 1ms);
  return percentiles;
}

Duration read_time(const Json& json, Duration unit) {
  const double count = json.get<double>() * static_cast<double>(unit.count());
  if (count < 0 || count > static_cast<double>(never.count()))
    throw std::invalid_argument("it has a time out of range");
  return Duration(std::llround(count));
}

void write_load(const Load& load, Json& run) {
  if (load.calls_per_s) run["calls_per_s"] = *load.calls_per_s;
  if (load.fairness) run["fairness"] = *load.fairness;
  if (load.measured) run["load"] = Writer::of(load);
}

Load read_load(const Json& run) {
  Load load;
  const Reader reader{&run};
  reader("calls_per_s", load.calls_per_s);
  reader("fairness", load.fairness);
  if (run.contains("load")) Reader::read(run["load"], load);
  return load;
}

}  // namespace lockstep::report
