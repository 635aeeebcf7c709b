#include <ranges>

#include <fmt/format.h>

#include "base/text.hpp"
#include "faults/table.hpp"
#include "report/known_limits.hpp"
#include "report/load_tables.hpp"
#include "report/terminal_parts.hpp"

namespace lockstep::report {
namespace {

// So that a short report is not one of a few endless lines.
constexpr std::size_t longest_line = 160;

// The items after their label, on as few lines as they fit. Only one that is too long is broken, at a space.
std::string flowed(const std::string& label, const std::vector<std::string>& items, Color color,
                   std::size_t indent, const Painter& painter) {
  if (items.empty()) return "";
  std::string text;
  std::string line = label;
  const auto end_line = [&](std::string rest) {
    text += painter.line(line, color, text.empty() ? indent : indent + 2);
    line = std::move(rest);
  };
  const std::size_t width = longest_line - indent - 3;
  for (const std::string& item : items) {
    if (&item == items.data()) {
      line += item;
    } else if (line += ";"; line.size() + 1 + item.size() <= width) {
      line += " " + item;
    } else {
      end_line(item);
    }
    while (line.size() > width) {
      const std::size_t space = line.rfind(' ', width);
      if (space == std::string::npos) break;
      std::string rest = line.substr(space + 1);
      line.resize(space);
      end_line(std::move(rest));
    }
  }
  end_line("");
  return text;
}

struct Remark {
  std::string text;
  Color color{};
  std::vector<const RunReport*> runs;
};

void add_remark(std::vector<Remark>& remarks, const RunReport& run, const std::string& text, Color color) {
  auto same = std::ranges::find(remarks, text, &Remark::text);
  if (same == remarks.end()) same = remarks.insert(same, {text, color, {}});
  add_once(same->runs, &run);
}

std::string commonest_errors(const RunReport& run) {
  constexpr std::size_t most_errors_shown = 4;
  constexpr std::size_t longest_error_shown = 120;
  std::vector<std::pair<std::string, std::int64_t>> errors(run.tally.errors.begin(), run.tally.errors.end());
  std::ranges::stable_sort(errors, std::greater(), &decltype(errors)::value_type::second);
  std::vector<std::string> shown;
  for (const auto& [error, count] : errors | std::views::take(most_errors_shown))
    shown.push_back(fmt::format("{} ({})", shortened(error, longest_error_shown), count));
  if (errors.size() > shown.size())
    shown.push_back(fmt::format("{} more in the report", errors.size() - shown.size()));
  return joined(shown, "; ");
}

std::vector<Remark> remarks_of(Runs runs, Brevity brevity) {
  std::vector<Remark> remarks;
  for (const RunReport& run : runs) {
    const auto add = [&](const std::string& text, Color color) { add_remark(remarks, run, text, color); };
    for (const std::string& reason : run.reasons) add(reason, Color::yellow);
    for (const CheckReport& check : run.checks) {
      if (check.change == Change::fixed) add(check.name + " is fixed", Color::green);
    }
    for (const std::string& note : run.notes) add(note, Color::plain);
    if (brevity > Brevity::ample) continue;
    for (const GateReport& gate : run.gates) {
      if (gate.result == Result::held) add("gate " + gate.name + " holds: " + gate.summary, Color::dim);
    }
    if (!run.tally.counts.empty()) add(counts_text(run), Color::plain);
    // Timeouts and lost connections are what faults bring. Other errors may be why a run proves little.
    const bool telling = brevity == Brevity::verbose || run.verdict == Verdict::inconclusive ||
                         run.faults_injected() == 0 || run.tally.failed_tasks > 0;
    if (telling && !run.tally.errors.empty()) add("errors: " + commonest_errors(run), Color::dim);
  }
  return remarks;
}

// The run's own list has what its scenario asked for in vain. This is what the scenario did not ask for.
std::optional<std::string> unlisted_faults(const RunReport& run) {
  if (run.verdict != Verdict::pass || run.mode == "jepsen") return std::nullopt;
  if (run.faults.empty()) return "any fault: the run has none";
  const auto on_servers = [](const auto& entry) {
    const FaultKind* kind = find_fault(entry.first);
    return kind != nullptr && kind->on_servers;
  };
  // A service's run says so itself.
  const auto told = [](const std::string& gap) { return contains_text(gap, "the profile `server`"); };
  if (std::ranges::any_of(run.faults, on_servers) || std::ranges::any_of(run.not_tested, told))
    return std::nullopt;
  return "a Redis that restarts or fails over: those faults are in the profile `server`";
}

std::vector<Remark> gaps_of(Runs runs, Brevity brevity) {
  std::vector<Remark> gaps;
  for (const RunReport& run : runs) {
    std::vector<std::string> own = run.not_tested;
    if (const auto faults = unlisted_faults(run)) own.push_back(*faults);
    for (const std::string& gap : own)
      add_remark(gaps, run, brevity >= Brevity::topics ? gap.substr(0, gap.find(": ")) : gap, Color::plain);
  }
  return gaps;
}

std::string packed_gaps(std::vector<Remark> gaps, Runs runs, Brevity brevity, const Painter& painter) {
  constexpr std::size_t most_in_overview = 6;
  std::ranges::stable_sort(gaps, std::greater(), [](const Remark& gap) { return gap.runs.size(); });
  std::vector<std::string> items;
  for (const Remark& gap : gaps) {
    if (brevity == Brevity::overviews && items.size() == most_in_overview) {
      items.push_back(fmt::format("{} more with --verbose", gaps.size() - items.size()));
      break;
    }
    const bool of_all = gap.runs.size() == runs.size();
    items.push_back(of_all ? gap.text : fmt::format("{} ({})", gap.text, runs_text(gap.runs)));
  }
  return flowed("not tested: ", items, Color::plain, 2, painter);
}

}  // namespace

std::string remarks_text(Runs runs, Brevity brevity, const Painter& painter) {
  std::string text;
  const auto add = [&](const Remark& remark, const std::string& label) {
    const std::string whose = remark.runs.size() < runs.size() ? runs_text(remark.runs) + ": " : "";
    // Where lines are not counted, one that is whole is easier to search for.
    const bool short_report = brevity != Brevity::verbose && remark.runs.front()->verdict == Verdict::pass;
    text += short_report ? flowed(whose + label, {remark.text}, remark.color, 2, painter)
                         : painter.line(whose + label + remark.text, remark.color, 2);
  };
  for (const Remark& remark : remarks_of(runs, brevity)) add(remark, "");
  if (brevity >= Brevity::packed) return text + packed_gaps(gaps_of(runs, brevity), runs, brevity, painter);
  for (const Remark& gap : gaps_of(runs, brevity)) add(gap, "not tested: ");
  return text;
}

std::string limits_text(Runs runs, Brevity brevity, const Painter& painter, std::string_view told) {
  std::vector<KnownLimit> limits = known_limits(runs);
  std::erase_if(limits, [&](const KnownLimit& limit) {
    return limit.check == told && limit.reason == KnownLimit::Reason::expected;
  });
  std::string text;
  std::vector<std::string> items;
  for (auto limit = limits.begin(); limit != limits.end(); ++limit) {
    add_once(items, brevity == Brevity::overviews ? limit->brief_text() : limit->text(runs.size()));
    const auto next = std::next(limit);
    if (brevity >= Brevity::packed && next != limits.end() && next->label() == limit->label()) continue;
    const bool plural = items.size() > 1 && limit->reason != KnownLimit::Reason::expected;
    items.back() += ".";
    text +=
        flowed(fmt::format("{}{}: ", limit->label(), plural ? "s" : ""), items, Color::yellow, 0, painter);
    items.clear();
  }
  return text;
}

}  // namespace lockstep::report
