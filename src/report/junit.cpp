#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "base/text.hpp"
#include "report/forms.hpp"

namespace lockstep::report {
namespace {

using State = Case::State;

// For text and attributes alike.
std::string escaped(std::string inert_text) {
  for (const auto& [letter, entity] :
       {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}})
    boost::replace_all(inert_text, letter, entity);
  return inert_text;
}

std::ptrdiff_t count(const std::vector<Case>& cases, State state) {
  return std::ranges::count(cases, state, &Case::state);
}

std::string totals_of(const std::vector<Case>& cases, Duration elapsed) {
  return fmt::format(R"(tests="{}" failures="{}" errors="{}" time="{:.3f}")", cases.size(),
                     count(cases, State::failed), count(cases, State::inconclusive), in_seconds(elapsed));
}

// Some readers show only the message and some only the text, so the text repeats it.
std::string outcome_xml(const Case& each, const std::string& setting) {
  if (each.state == State::skipped) return fmt::format(R"(<skipped message="{}"/>)", escaped(each.message));
  const std::string text = escaped(each.message + "\n" + each.detail);
  if (each.state == State::passed || each.state == State::tolerated)
    return each.message.empty() ? "" : fmt::format("<system-out>{}</system-out>", text);
  return fmt::format(R"(<{0} type="{1}" message="{2}">{3}{4}</{0}>)",
                     each.state == State::failed ? "failure" : "error",
                     each.state == State::failed ? "violation" : "inconclusive", escaped(each.message), text,
                     escaped(inert(setting)));
}

std::string properties_xml(const RunReport& run) {
  const std::map<std::string, std::string> properties = {{"digest", fmt::format("{:016x}", run.digest)},
                                                         {"mode", run.mode},
                                                         {"seed", std::to_string(run.seed)},
                                                         {"server", run.server},
                                                         {"trials", std::to_string(run.trials)},
                                                         {"verdict", std::string(name_of(run.verdict))}};
  std::string xml = "    <properties>\n";
  for (const auto& [name, value] : properties)
    xml += fmt::format("      <property name=\"{}\" value=\"{}\"/>\n", name, escaped(inert(value)));
  return xml + "    </properties>\n";
}

std::string suite_xml(const Suite& suite, Duration elapsed, const std::string& properties,
                      const std::string& setting) {
  std::string xml = fmt::format("  <testsuite name=\"{}: {}\" skipped=\"{}\" ", escaped(suite.scenario),
                                escaped(suite.subject), count(suite.cases, State::skipped));
  xml += totals_of(suite.cases, elapsed) + ">\n" + properties;
  for (const Case& each : suite.cases) {
    // GitLab ignores a suite's name and time, so the cases carry both.
    const Duration time = &each == suite.cases.data() ? elapsed : Duration{};
    xml +=
        fmt::format("    <testcase classname=\"lockstep.{}\" name=\"{}: {}\" time=\"{:.3f}\">{}</testcase>\n",
                    escaped(suite.scenario), escaped(suite.subject), escaped(each.name), in_seconds(time),
                    outcome_xml(each, setting));
  }
  return xml + "  </testsuite>\n";
}

std::string document(const std::vector<Case>& cases, Duration elapsed, const std::string& body) {
  // The schema of Jenkins's xUnit plugin allows no `skipped` on the root.
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"lockstep\" {}>\n{}</testsuites>\n",
      totals_of(cases, elapsed), body);
}

}  // namespace

std::string junit_xml(const std::vector<RunReport>& runs, const std::filesystem::path& folder) {
  const std::vector<Suite> suites = suites_of(runs, folder);
  std::vector<Case> cases;
  Duration elapsed{};
  std::string body;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const RunReport& run = runs[index];
    const std::string setting =
        fmt::format("({}, {}, seed {}, {})", run.mode, run.server, run.seed, counted(run.trials, "trial"));
    std::ranges::copy(suites[index].cases, std::back_inserter(cases));
    elapsed += run.elapsed;
    body += suite_xml(suites[index], run.elapsed, properties_xml(run), setting);
  }
  return document(cases, elapsed, body);
}

std::string junit_xml(const Suite& suite, Duration elapsed) {
  return document(suite.cases, elapsed, suite_xml(suite, elapsed, "", ""));
}

}  // namespace lockstep::report
