#include "report/load_tables.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace lockstep::report {
namespace {

using Row = LoadTables::Row;

std::string figure(std::optional<double> value) {
  if (!value) return "-";
  return *value < 100 ? fmt::format("{:.3g}", *value) : fmt::format("{:.0f}", *value);
}

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

Row with_headings(Row row) {
  row.insert(row.end(), {"p50", "p90", "p99", "p99.9", "max"});
  return row;
}

Row with_times(Row row, const std::optional<Percentiles>& times) {
  for (const Duration time : times.value_or(Percentiles())) row.push_back(times ? show_duration(time) : "-");
  return row;
}

std::vector<Row> steps_table(const OpenLoop& loop) {
  std::vector<Row> rows = {with_headings({"open loop", "offered/s", "achieved/s", "held back by"})};
  for (const Pace& step : loop.steps) {
    rows.push_back(with_times(
        {fmt::format("step {} ({})", rows.size(), show_duration(step.length)), figure(step.offered_per_s),
         figure(step.achieved_per_s), std::string(step.bottleneck ? name_of(*step.bottleneck) : "-")},
        step.latency));
  }
  return rows;
}

std::vector<Row> delays_table(const Load& load) {
  std::vector<Row> rows = {with_headings({"delay"})};
  const auto add = [&](const std::string& name, const std::optional<Percentiles>& times) {
    if (times) rows.push_back(with_times({name}, times));
  };
  add("time to acquire", load.time_to_acquire);
  add("hand-over", load.hand_over);
  if (load.open_loop) add("late start", load.open_loop->start_delay);
  for (const auto& [fault, recovery] : load.recovery) {
    const std::string open =
        recovery.unrecovered > 0 ? fmt::format(", {} unrecovered", recovery.unrecovered) : "";
    add(fmt::format("recovery from {} ({}{})", fault, counted(recovery.faults, "time"), open), recovery.time);
  }
  return rows;
}

void add_facts(const Load& load, LoadTables& text) {
  const auto add = [&](const char* name, std::string fact) {
    text.facts.emplace_back(name, std::move(fact));
  };
  if (load.calls_per_s) {
    add("throughput",
        fmt::format("{} calls and {} successes a second, over {}", figure(load.calls_per_s),
                    figure(load.successes_per_s), show_duration(load.measured.value_or(Duration()))));
  }
  if (load.commands_per_success) {
    const auto cpu = load.server_cpu_per_success;
    add("per success",
        fmt::format(
            "{} commands, {} retries{}", figure(load.commands_per_success), figure(load.retries_per_success),
            cpu ? ", " + figure(static_cast<double>(cpu->count()) / 1e3) + "us of the server's CPU" : ""));
  }
  if (load.fairness) add("fairness", figure(load.fairness));
  if (load.longest_wait) add("longest wait", show_duration(*load.longest_wait));
  if (load.harness_busy) {
    add("busy", "lockstep " + percent(*load.harness_busy) +
                    (load.server_busy ? ", the server " + percent(*load.server_busy) + " of a core" : ""));
  }
}

}  // namespace

std::vector<Row> calls_table(const RunReport& run) {
  std::vector<Row> rows = {with_headings({"call", "calls/s", "ok/s", "commands/ok", "retries/ok"})};
  for (const auto& [op, latency] : run.latency) {
    const auto found = run.load.operations.find(op);
    const OperationLoad own = found == run.load.operations.end() ? OperationLoad() : found->second;
    rows.push_back(with_times({op, figure(own.calls_per_s), figure(own.ok_per_s), figure(own.commands_per_ok),
                               figure(own.retries_per_ok)},
                              latency));
  }
  return rows;
}

LoadTables load_tables(const RunReport& run) {
  LoadTables text;
  if (!run.load.measured) return text;
  text.tables.push_back(calls_table(run));
  if (run.load.open_loop) text.tables.push_back(steps_table(*run.load.open_loop));
  text.tables.push_back(delays_table(run.load));
  std::erase_if(text.tables, [](const auto& rows) { return rows.size() == 1; });
  add_facts(run.load, text);
  return text;
}

std::string counts_text(const RunReport& run) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : run.tally.counts) {
    std::string& part = parts.emplace_back(fmt::format("{} {}", name, count));
    std::ranges::replace(part, '_', ' ');
  }
  return joined(parts, ", ");
}

}  // namespace lockstep::report
