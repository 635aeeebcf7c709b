// How one recipe fared under one fault, in words.
#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "compare/tables.hpp"
#include "report/forms.hpp"
#include "workloads/table.hpp"

namespace lockstep::compare {
namespace {

std::string url_encoded(std::string_view text) {
  return percent_encoded(text, [](unsigned char byte) {
    return std::isalnum(byte) == 0 && byte != '-' && byte != '_' && byte != '.';
  });
}

std::vector<const CheckReport*> violated_checks(const Survival& survival,
                                                const std::vector<RunReport>& runs) {
  std::vector<const CheckReport*> checks;
  if (!survival.run) return checks;
  for (const auto* names : {&survival.broken, &survival.tolerated}) {
    for (const std::string& name : *names) {
      if (const CheckReport* check = runs.at(*survival.run).find_check(name)) checks.push_back(check);
    }
  }
  return checks;
}

}  // namespace

report::Cell outcome_words(const Comparison& comparison, const Contender& contender, std::size_t column) {
  using enum Survival::Outcome;
  const Survival& survival = contender.survival.at(column);
  // Under load there is always something to show, though safety does not depend on it.
  const bool applies = survival.outcome != moot || comparison.columns.at(column) == load_column;
  std::vector<std::string> limits;
  std::vector<std::string> optional;
  for (const std::string& name : survival.tolerated)
    (contains(comparison.required, name) ? limits : optional).push_back(name);

  std::vector<std::string> parts;
  if (survival.outcome == held) parts.emplace_back("held");
  if (survival.outcome == unshown || survival.outcome == moot)
    parts.push_back((applies ? "not shown: " : "does not apply: ") + survival.reason);
  if (!survival.broken.empty()) parts.push_back("breaks " + listed(survival.broken));
  if (!limits.empty()) parts.push_back("known limit: " + listed(limits));
  if (!optional.empty()) parts.push_back("breaks " + listed(optional) + " (not required)");
  if (!survival.unjudged.empty() && (survival.outcome == held || survival.outcome == tolerated))
    parts.push_back("nothing to judge for " + listed(survival.unjudged));

  using report::Color;
  const std::array colors = {Color::green, Color::yellow, Color::red, Color::yellow, Color::dim};
  return {joined(parts, "; "), colors.at(number(survival.outcome))};
}

std::string effort_words(const Survival& survival) {
  if (!survival.run) return "";
  const Effort& effort = survival.effort;
  std::string words = survival.live ? report::counted_with_commas(effort.calls(), "call") + " in live"
                                    : report::counted_with_commas(effort.trials, "trial");
  if (survival.live && effort.refused > 0)
    words += fmt::format(", {} refused", fmt::group_digits(effort.refused));
  return effort.faults == 0 ? words : words + ", " + report::counted_with_commas(effort.faults, "fault");
}

std::vector<WitnessLink> witness_links(const Survival& survival, const std::vector<RunReport>& runs) {
  std::vector<WitnessLink> links;
  for (const CheckReport* check : violated_checks(survival, runs)) {
    if (!check->witness) continue;
    const std::string page =
        fmt::format("report.html#run-{}-{}", survival.run.value() + 1, url_encoded(check->name));
    links.push_back({check->name, page, check->witness->replay});
    int ordinal = 1;
    for (const Witness& other : check->other_witnesses) {
      ++ordinal;
      links.push_back(
          {fmt::format("{} {}", check->name, ordinal), fmt::format("{}-{}", page, ordinal), other.replay});
    }
  }
  return links;
}

std::vector<std::string> survival_legend(const Comparison& comparison, const std::vector<RunReport>& runs) {
  std::vector<std::string> lines = {"Required: " + joined(comparison.required, ", ") + "."};
  bool any_limit = false;
  for (const Contender& contender : comparison.contenders) {
    for (const Survival& survival : contender.survival) {
      for (const CheckReport* check : violated_checks(survival, runs)) {
        const CheckKind* kind = find_check(check->name);
        const std::string rule =
            check->rule.empty() && kind != nullptr ? std::string(kind->summary) : check->rule;
        if (!rule.empty()) add_once(lines, fmt::format("{}: {}.", check->name, rule));
        any_limit = any_limit || (check->required && !check->decisive());
      }
    }
  }
  if (any_limit)
    lines.emplace_back("A known limit is a violation that the scenario tolerates after that fault.");
  return lines;
}

}  // namespace lockstep::compare
