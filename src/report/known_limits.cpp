#include "report/known_limits.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace lockstep::report {
namespace {

// The words of the first damage in the witness's picture, which read "with two holders" or "units oversold".
std::string harm_of(const CheckReport& check) {
  if (!check.witness) return "";
  const auto picture = nlohmann::json::parse(check.witness->picture_json, nullptr, false);
  const nlohmann::json::json_pointer place("/damage/0/what");
  if (!picture.contains(place) || !picture[place].is_string()) return "";
  std::string_view words = picture[place].get_ref<const std::string&>();
  take_prefix(words, "with ");
  return std::string(words);
}

// One check may do several kinds of harm. A plural is no other kind.
void add_harm(std::string& harms, const std::string& harm) {
  const auto without_s = [](std::string words) {
    std::erase(words, 's');
    return words;
  };
  if (!contains_text(without_s(harms), without_s(harm))) harms += (harms.empty() ? "" : " or ") + harm;
}

KnownLimit::Reason reason_for(const CheckReport& check) {
  using enum KnownLimit::Reason;
  if (check.decisive()) return check.expected ? expected : in_baseline;
  return check.tolerated == check.violations ? tolerated : not_required;
}

constexpr std::string_view stall_words = "a stall of the machine";

// The commonest first.
std::vector<std::string> tolerating_causes(const CheckReport& check) {
  std::vector<std::string> names;
  for (const auto& [name, count] : check.tolerated_by) names.push_back(name);
  std::ranges::stable_sort(names, std::greater(),
                           [&](const std::string& name) { return check.tolerated_by.at(name); });
  std::ranges::replace(names, stall_cause, stall_words);
  return names;
}

// Only a witness that is shrunk knows its own. Any other has the faults that it shows.
std::vector<std::string> witnessed_causes(const CheckReport& check) {
  std::vector<std::string> causes;
  const auto add = [&](const Witness& witness) {
    std::vector<std::string> shown;
    for (const StoryLine& line : witness.story.lines) {
      if (line.kind == StoryLine::Kind::fault)
        add_once(shown, line.text.substr(0, line.text.find_first_of(", ")));
    }
    if (witness.causes || !shown.empty()) add_once(causes, joined(witness.causes.value_or(shown), " with "));
  };
  if (check.witness) add(*check.witness);
  std::ranges::for_each(check.other_witnesses, add);
  return causes;
}

std::string causes_text(std::vector<std::string> causes) {
  const bool needs_none = std::erase(causes, "") > 0;
  if (causes.empty()) return needs_none ? " with no fault" : "";
  return fmt::format("{} after {}", needs_none ? " with no fault, or" : "", listed(causes, "or"));
}

std::string permission_text(const KnownLimit& limit) {
  using enum KnownLimit::Reason;
  constexpr std::size_t most_named = 2;
  std::vector<std::string> sources = limit.sources;
  if (sources.size() > most_named) {
    sources.resize(1);
    sources.push_back(fmt::format("{} more", limit.sources.size() - 1));
  }
  if (!sources.empty())
    return (limit.reason == not_required ? "not required by " : "allowed by ") + listed(sources);
  if (limit.causes.size() == 1 && limit.causes.front() == stall_words) return "a stall is always allowed";
  // An older report does not say where.
  return std::string(name_list("allowed by [expect]", "allowed by --baseline", "tolerated", "not required")
                         .at(number(limit.reason)));
}

}  // namespace

std::string KnownLimit::text(std::size_t of_runs) const {
  const std::string where = runs.size() < of_runs ? " in " + runs_text(runs) : "";
  return fmt::format("{}{}{} ({}{})", harm.empty() ? check + " breaks" : harm, causes_text(causes), where,
                     harm.empty() ? "" : check + ", ", permission_text(*this));
}

std::string KnownLimit::brief_text() const {
  return harm.empty() ? check : fmt::format("{} ({})", harm, check);
}

KnownLimit known_limit(const RunReport& run, const CheckReport& check) {
  KnownLimit limit{.reason = reason_for(check), .check = check.name, .harm = harm_of(check), .runs = {&run}};
  limit.causes =
      limit.reason == KnownLimit::Reason::tolerated ? tolerating_causes(check) : witnessed_causes(check);
  if (!check.allowed_by.empty()) limit.sources = {check.allowed_by};
  return limit;
}

std::vector<KnownLimit> known_limits(std::span<const RunReport> runs) {
  std::vector<KnownLimit> limits;
  for (const RunReport& run : runs) {
    if (run.verdict == Verdict::fail) continue;
    for (const CheckReport& check : run.checks) {
      if (check.result != Result::violated) continue;
      KnownLimit own = known_limit(run, check);
      const auto same = std::ranges::find_if(limits, [&](const KnownLimit& other) {
        return other.reason == own.reason && other.check == own.check;
      });
      if (same == limits.end()) {
        limits.push_back(std::move(own));
        continue;
      }
      add_harm(same->harm, own.harm);
      for (const std::string& cause : own.causes) add_once(same->causes, cause);
      for (const std::string& source : own.sources) add_once(same->sources, source);
      same->runs.push_back(&run);
    }
  }
  std::ranges::stable_sort(limits, {}, &KnownLimit::reason);
  return limits;
}

std::string runs_text(const std::vector<const RunReport*>& runs) {
  constexpr std::size_t most_named = 3;
  if (runs.size() > most_named) return counted(std::ssize(runs), "run");
  std::vector<std::string> recipes;
  for (const RunReport* run : runs) add_once(recipes, run->recipe);
  return listed(recipes);
}

}  // namespace lockstep::report
