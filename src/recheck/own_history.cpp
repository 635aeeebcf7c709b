#include <fmt/format.h>

#include "history/file.hpp"
#include "recheck/recheck.hpp"
#include "recheck/recorded_run.hpp"
#include "scenario/workload_key.hpp"
#include "workloads/table.hpp"

namespace lockstep::recheck {
namespace {

// Whether the first object has a member of that name; absent if the text ends before that shows.
std::optional<bool> opens_with_member(std::string_view text, std::string_view name) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"' && depth > 0) {
      const std::size_t from = ++at;
      for (; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
      const std::size_t next = text.find_first_not_of(" \t", at + 1);
      if (depth == 1 && next != std::string_view::npos && text[next] == ':' &&
          text.substr(from, at - from) == name)
        return true;
    } else if (letter == '{' || (letter == '[' && depth > 0)) {
      ++depth;
    } else if (letter == '}' || letter == ']') {
      if (--depth <= 0) return false;
    } else if (depth == 0 && std::string_view(" \t\r\n").find(letter) == std::string_view::npos) {
      return false;
    }
  }
  return std::nullopt;
}

// A fault that is none of lockstep's has no known effects.
void recognise(FaultStart& fault) {
  fault.name = fault_meant(fault.name);
  if (const FaultKind* kind = find_fault(fault.name)) fault.effects = kind->effects;
}

class Rechecker {
 public:
  Rechecker(TextSource source, const Rechecking& options)
      : name_(source.name()),
        options_(options),
        reader_(std::move(source), all_schemas(), [this](const std::string& scenario_json) -> const Schema* {
          const Workload* own = scenario::held_workload(scenario::parse_json(scenario_json, place()));
          return own == nullptr ? nullptr : own->schema;
        }) {}

  std::vector<RunReport> check() {
    std::string broken_off;
    try {
      read();
    } catch (const HistoryCutOff& cut) {
      broken_off = fmt::format("{}; it was checked up to there", cut.what());
    } catch (const linear::OutOfBudget& limit) {
      broken_off = fmt::format("{}; it was checked up to line {}", limit.what(), reader_.line());
    }
    if (run_) {
      end_run(broken_off);
    } else if (!broken_off.empty()) {
      reports_.push_back({.scenario = name_,
                          .recipe = "unknown",
                          .mode = "live",
                          .server = "unknown",
                          .verdict = Verdict::inconclusive,
                          .reasons = {broken_off}});
    }
    return std::move(reports_);
  }

 private:
  void read() {
    linear::Budget budget(options_.limits);
    while (auto line = reader_.next()) {
      budget.spend();
      if (auto* event = std::get_if<Event>(&*line)) {
        if (auto* fault = std::get_if<FaultStart>(&event->body)) recognise(*fault);
        run_->feed(std::move(*event));
      } else if (const auto* header = std::get_if<Header>(&*line)) {
        within_line([&] { begin_trial(*header); });
      } else {
        within_line([&] {
          take_summary(report::read_run_summary(std::get<SummaryLine>(*line).json, run_->workload()));
        });
      }
    }
  }

  void begin_trial(const Header& header) {
    const RunContext& context = reader_.context();
    if (run_ && !run_->includes(header, context)) end_run("");
    if (!run_) run_.emplace(header, context, place(), options_);
    run_->begin_trial(header, context, place());
    summed_up_ = false;
  }

  // The shards of a run, which `merge` has joined, are that one run.
  void take_summary(const report::RunSummary& summary) {
    if (summary_) {
      summary_->absorb(summary);
    } else {
      summary_ = summary;
    }
    summed_up_ = true;
    if (summary_->has_all_shards()) end_run("");
  }

  void end_run(const std::string& broken_off) {
    reports_.push_back(run_->finish(summed_up_ ? summary_ : std::nullopt, broken_off));
    run_.reset();
    summary_.reset();
  }

  [[nodiscard]] std::string place() const { return fmt::format("{}:{}", name_, reader_.line()); }

  void within_line(const std::function<void()>& step) const {
    try {
      step();
    } catch (const std::runtime_error&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      throw InputError(fmt::format("{}: the description of the run is damaged: {}", place(), error.what()));
    }
  }

  std::string name_;
  const Rechecking& options_;
  HistoryReader reader_;
  std::optional<RecordedRun> run_;
  std::optional<report::RunSummary> summary_;
  bool summed_up_ = false;  // it covers all of the run's trials so far
  std::vector<RunReport> reports_;
};

}  // namespace

Origin origin_of(TextSource& source) {
  constexpr std::size_t furthest = std::size_t{16} << 20U;
  try {
    do {
      if (const auto ours = opens_with_member(source.text(), "format"))
        return *ours ? Origin::lockstep : Origin::other;
    } while (source.text().size() < furthest && source.more());
  } catch (const BadLine& problem) {
    throw InputError(fmt::format("{}:1: {}", source.name(), problem.what()));
  }
  return Origin::unclear;
}

std::vector<RunReport> check_own_history(TextSource source, const Rechecking& options) {
  return Rechecker(std::move(source), options).check();
}

}  // namespace lockstep::recheck
