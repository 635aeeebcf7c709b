#include "report/cases.hpp"

#include <set>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "base/text.hpp"
#include "report/forms.hpp"
#include "report/known_limits.hpp"

namespace lockstep::report {
namespace {

using State = Case::State;

constexpr std::size_t longest_message = 2000;

std::string one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  if (text.size() <= longest_message) return inert(text);
  std::size_t end = longest_message;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80) --end;
  return inert(text.substr(0, end)) + " ...";
}

std::string story_of(const RunReport& run, CheckReport check, const std::filesystem::path& folder) {
  if (!check.witness) return "";
  check.witness->summary.clear();  // the case's message has it
  std::string text = witnesses_text(run.recipe, check, folder, Painter(false));
  if (!check.witness->replay.empty() || run.history.empty()) return text;
  return text + "History: " + printable(shell_word((folder / run.history).string())) + "\n";
}

// What was left open is an error only where it decided the verdict.
State undecided(const RunReport& run, bool required) {
  return required && run.verdict == Verdict::inconclusive ? State::inconclusive : State::skipped;
}

Case case_of(const RunReport& run, const CheckReport& check, const std::filesystem::path& folder) {
  const std::string& name = check.name;
  const std::string story = story_of(run, check, folder);
  const std::string summary =
      check.witness ? check.witness->summary : counted(check.violations, "violation") + ".";
  if (check.fails() && check.expected) {
    const std::string outcome =
        check.violations > 0 ? "every violation was tolerated. " + summary : "it was not.";
    return {name, State::failed, "Expected to be violated, but " + outcome, story};
  }
  if (check.fails())
    return {name, State::failed, (check.change ? "New since the baseline. " : "") + summary, story};
  if (check.result == Result::violated) {
    const KnownLimit limit = known_limit(run, check);
    return {name, State::tolerated, fmt::format("{}: {}. {}", limit.label(), limit.text(1), summary), story};
  }
  if (check.result == Result::unknown)
    return {name, undecided(run, check.required), "Unknown: " + check.reason, ""};
  if (check.result == Result::skipped) return {name, State::skipped, "Skipped: " + check.reason, ""};
  return {name, State::passed, check.change == Change::fixed ? "Fixed since the baseline." : "", ""};
}

Case case_of(const RunReport& run, const GateReport& gate) {
  const std::array states = {State::passed, State::failed, undecided(run, true), State::skipped};
  return {"gate " + gate.name, states.at(number(gate.result)), gate.summary, ""};
}

// It carries the verdict that no check or gate does.
Case own_case(const RunReport& run, const std::vector<Case>& others, bool all_skipped) {
  const auto unless_told = [&](State state) {
    return std::ranges::find(others, state, &Case::state) == others.end() ? state : State::passed;
  };
  const std::array states = {State::passed, unless_told(State::failed), unless_told(State::inconclusive),
                             all_skipped ? State::inconclusive : State::skipped};
  std::vector<std::string> reasons = run.reasons;
  if (all_skipped) reasons.emplace_back("every run was skipped, so nothing was tested");
  const std::string why = reasons.empty() ? "" : fmt::format(" ({})", joined(reasons, "; "));
  std::string notes;
  for (const std::string& note : run.notes) notes += note + "\n";
  for (const std::string& gap : run.not_tested) notes += "Not tested: " + gap + "\n";
  return {"run", states.at(number(run.verdict)), fmt::format("Verdict: {}{}.", name_of(run.verdict), why),
          notes};
}

std::string without_patch(const std::string& server) { return server.substr(0, server.rfind('.')); }

// A CI system follows a case by its name, so an upgrade of the server should rename as few as can be.
std::string subject_of(const RunReport& run, const std::set<std::string>& servers) {
  std::vector<std::string> marks;
  if (run.mode != "sim") marks.push_back(run.mode);
  if (servers.size() > 1) {
    const std::string series = without_patch(run.server);
    marks.push_back(std::ranges::count(servers, series, without_patch) > 1 ? run.server : series);
  }
  return inert(marks.empty() ? run.recipe : fmt::format("{} ({})", run.recipe, joined(marks, ", ")));
}

}  // namespace

std::string inert(std::string_view bytes, bool keep_line_feeds) {
  std::string text = printable(bytes, keep_line_feeds);
  // U+FFFE and U+FFFF are valid UTF-8, but no XML may hold them.
  boost::replace_all(text, "\xef\xbf\xbe", R"(\xef\xbf\xbe)");
  boost::replace_all(text, "\xef\xbf\xbf", R"(\xef\xbf\xbf)");
  // GitLab and Jenkins would take what follows for a file to show.
  boost::replace_all(text, "[[ATTACHMENT|", R"([[ATTACHMENT\x7c)");
  return text;
}

std::vector<Suite> suites_of(const std::vector<RunReport>& runs, const std::filesystem::path& folder) {
  const bool all_skipped =
      std::ranges::count(runs, Verdict::skipped, &RunReport::verdict) == std::ssize(runs);
  std::set<std::string> servers;
  for (const RunReport& run : runs) servers.insert(run.server);

  std::set<std::pair<std::string, std::string>> taken;
  std::vector<Suite> suites;
  for (const RunReport& run : runs) {
    const std::string subject = subject_of(run, servers);
    Suite suite{inert(run.scenario), subject, {}};
    for (int copy = 2; !taken.emplace(suite.scenario, suite.subject).second; ++copy)
      suite.subject = fmt::format("{} #{}", subject, copy);

    for (const CheckReport& check : run.checks) suite.cases.push_back(case_of(run, check, folder));
    for (const GateReport& gate : run.gates) suite.cases.push_back(case_of(run, gate));
    suite.cases.insert(suite.cases.begin(), own_case(run, suite.cases, all_skipped));
    for (Case& each : suite.cases)
      each = {inert(each.name), each.state, one_line(each.message), inert(each.detail, true)};
    suites.push_back(std::move(suite));
  }
  return suites;
}

}  // namespace lockstep::report
