#include "report/forms.hpp"

#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "report/xml.hpp"

namespace lockstep::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using Runs = std::vector<RunReport>;

constexpr std::size_t plenty = 1U << 20U;

CheckReport check(std::string name, Result result, bool required = true) {
  CheckReport report{.name = std::move(name), .result = result, .required = required};
  if (result == Result::unknown || result == Result::skipped) report.reason = "no lease was granted";
  if (result != Result::violated) return report;
  report.violations = 3;
  const StoryLine line{.process = Process{1}, .op = "release", .text = "DEL lock:0", .reply = "1"};
  report.witness =
      Witness{.summary = "Clients 2 and 3 both held it.", .story = {.lines = {line}}, .replay = "r.json"};
  return report;
}

RunReport run(Verdict verdict, std::vector<CheckReport> checks, std::string recipe = "./mine.lua") {
  return {.scenario = "lock",
          .recipe = std::move(recipe),
          .mode = "sim",
          .server = "redis 7.0.15",
          .verdict = verdict,
          .checks = std::move(checks)};
}

RunReport passing() { return run(Verdict::pass, {check("progress", Result::held)}); }
RunReport failing() { return run(Verdict::fail, {check("lease-exclusion", Result::violated)}); }

void expect_true_counts(const Element& element) {
  const auto count = [&](const std::string& tag) { return std::to_string(element.all(tag).size()); };
  EXPECT_EQ(element.attributes.at("tests"), count("testcase"));
  EXPECT_EQ(element.attributes.at("failures"), count("failure"));
  EXPECT_EQ(element.attributes.at("errors"), count("error"));
  if (element.tag == "testsuite") {
    EXPECT_EQ(element.attributes.at("skipped"), count("skipped"));
  }
}

// Every document of every test must count rightly, name uniquely, and give the verdict of the runs.
Element junit(const Runs& runs) {
  Element root = parse_xml(report::junit_xml(runs, "my out"));
  expect_true_counts(root);
  for (const Element& suite : root.children) expect_true_counts(suite);
  std::set<std::pair<std::string, std::string>> names;
  for (const Element& each : root.all("testcase"))
    EXPECT_TRUE(names.emplace(each.attributes.at("classname"), each.attributes.at("name")).second);
  const Verdict unless_failed = root.all("error").empty() ? Verdict::pass : Verdict::inconclusive;
  EXPECT_EQ(root.all("failure").empty() ? unless_failed : Verdict::fail, overall_verdict(runs));
  return root;
}

// "name=tag" for each case that is not a pass.
std::vector<std::string> outcomes(const Runs& runs) {
  std::vector<std::string> found;
  for (const Element& each : junit(runs).all("testcase")) {
    const std::string name = each.attributes.at("name");
    for (const Element& child : each.children) {
      if (child.tag != "system-out") found.push_back(name.substr(name.rfind(": ") + 2) + "=" + child.tag);
    }
  }
  return found;
}

std::vector<std::string> suite_names(const Runs& runs) {
  std::vector<std::string> names;
  for (const Element& suite : junit(runs).children) names.push_back(suite.attributes.at("name"));
  return names;
}

TEST(Junit, AViolationIsAFailureWithItsStoryAndReplay) {
  const Element violated = junit({failing()}).all("testcase").at(1);
  EXPECT_EQ(violated.attributes.at("classname"), "lockstep.lock");
  EXPECT_EQ(violated.attributes.at("name"), "./mine.lua: lease-exclusion");
  const Element failure = violated.all("failure").at(0);
  EXPECT_EQ(failure.attributes.at("message"), "Clients 2 and 3 both held it.");
  EXPECT_THAT(failure.text, AllOf(HasSubstr("both held it"), HasSubstr("DEL lock:0"),
                                  HasSubstr("lockstep replay 'my out/r.json'")));
  EXPECT_THAT(outcomes({failing()}), ElementsAre("lease-exclusion=failure"));
}

TEST(Junit, ToleratedViolationsPassButAreTold) {
  RunReport tolerated =
      run(Verdict::pass, {check("a", Result::violated), check("b", Result::violated),
                          check("c", Result::violated), check("d", Result::violated, false)});
  tolerated.checks[0].tolerated = 3;
  tolerated.checks[1].expected = true;
  tolerated.checks[2].change = Change::unchanged;
  EXPECT_THAT(outcomes({tolerated}), ElementsAre());
  std::vector<std::string> told;
  for (const Element& out : junit({tolerated}).all("system-out")) told.push_back(out.text);
  EXPECT_THAT(told, ElementsAre(HasSubstr("pass"), HasSubstr("Known limit: a breaks (tolerated). Clients 2"),
                                HasSubstr("Broken as expected: b"), HasSubstr("allowed by --baseline"),
                                HasSubstr("d breaks (not required)")));
}

TEST(Junit, TheWantOfAnExpectedViolationIsAFailure) {
  RunReport fixed = run(Verdict::fail, {check("progress", Result::held)});
  fixed.checks[0].expected = true;
  EXPECT_EQ(junit({fixed}).all("failure").at(0).attributes.at("message"),
            "Expected to be violated, but it was not.");
}

TEST(Junit, AnUnknownCheckIsAnErrorOnlyWhereItDecides) {
  const std::vector checks = {check("a", Result::unknown), check("b", Result::unknown, false),
                              check("c", Result::skipped)};
  EXPECT_THAT(outcomes({run(Verdict::inconclusive, checks)}),
              ElementsAre("a=error", "b=skipped", "c=skipped"));
  EXPECT_THAT(outcomes({run(Verdict::pass, checks)}), ElementsAre("a=skipped", "b=skipped", "c=skipped"));
}

TEST(Junit, TheRunsOwnCaseCarriesAVerdictThatNoCheckDoes) {
  RunReport empty = run(Verdict::inconclusive, {check("progress", Result::held)});
  empty.reasons = {"gc-pause was never injected"};
  EXPECT_THAT(outcomes({empty}), ElementsAre("run=error"));
  EXPECT_THAT(junit({empty}).all("error").at(0).attributes.at("message"),
              HasSubstr("gc-pause was never injected"));
  EXPECT_THAT(outcomes({run(Verdict::fail, {})}), ElementsAre("run=failure"));
}

TEST(Junit, ASkippedRunIsSkippedUnlessAllAre) {
  EXPECT_THAT(outcomes({run(Verdict::skipped, {}), passing()}), ElementsAre("run=skipped"));
  EXPECT_THAT(outcomes({run(Verdict::skipped, {})}), ElementsAre("run=error"));
}

TEST(Junit, GatesAreCases) {
  RunReport gated = run(Verdict::fail, {});
  gated.gates = {{"latency", Result::violated, "p99 is 9 ms, above 5 ms"},
                 {"throughput", Result::held, "fine"}};
  EXPECT_THAT(outcomes({gated}), ElementsAre("gate latency=failure"));
  gated.verdict = Verdict::inconclusive;
  gated.gates[0].result = Result::unknown;
  EXPECT_THAT(outcomes({gated}), ElementsAre("gate latency=error"));
}

TEST(Junit, NamesHoldOnlyWhatTellsRunsApart) {
  EXPECT_THAT(suite_names({passing()}), ElementsAre("lock: ./mine.lua"));
  Runs runs(5, passing());
  runs[1].mode = "live";
  runs[2].server = "valkey 8.1.0";
  runs[3].server = "valkey 8.1.3";
  EXPECT_THAT(suite_names(runs),
              ElementsAre("lock: ./mine.lua (redis 7.0)", "lock: ./mine.lua (live, redis 7.0)",
                          "lock: ./mine.lua (valkey 8.1.0)", "lock: ./mine.lua (valkey 8.1.3)",
                          "lock: ./mine.lua (redis 7.0) #2"));
}

TEST(Junit, NamesThatAreSpelledAlikeStayApart) {
  EXPECT_THAT(suite_names({run(Verdict::pass, {}, "a\x01"), run(Verdict::pass, {}, R"(a\x01)")}),
              ElementsAre(R"(lock: a\x01)", R"(lock: a\x01 #2)"));
}

RunReport saying_everywhere(const std::string& text) {
  RunReport report = run(Verdict::fail, {check("a", Result::violated), check("b", Result::skipped)}, text);
  report.scenario = report.server = report.checks[1].reason = text;
  report.reasons = report.notes = {text};
  report.gates = {{text, Result::violated, text}};
  const StoryLine line{.op = text, .text = text, .reply = text};
  report.checks[0].witness = Witness{.summary = text, .story = {.lines = {line}}, .replay = text};
  return report;
}

TEST(Junit, HostileTextStaysText) {
  const std::string markup = R"(</failure></script>]]><!-- &amp; "é' )";
  const Element root = junit({saying_everywhere(markup + std::string(1, '\0') +
                                                "\x1b\r\t\xff\xef\xbf\xbe\xef\xbf\xbf[[ATTACHMENT|x]]")});
  const std::string shown = markup + R"(\x00\x1b\x0d\x09\xff\xef\xbf\xbe\xef\xbf\xbf[[ATTACHMENT\x7cx]])";
  EXPECT_EQ(root.all("testcase").at(1).attributes.at("name"), shown + ": a");
  EXPECT_EQ(root.all("failure").at(0).attributes.at("message"), shown);
  EXPECT_THAT(root.all("failure").at(0).text, HasSubstr(shown + "  " + shown));
}

TEST(Junit, ALongMessageIsCutBetweenCharacters) {
  std::string summary = "x";
  while (summary.size() < 5000) summary += "é";
  const std::string message =
      junit({saying_everywhere(summary)}).all("failure").at(0).attributes.at("message");
  EXPECT_EQ(message, summary.substr(0, 1999) + " ...");
}

TEST(Markdown, TellsTheVerdictThenTheFailuresThenTheRuns) {
  const std::string text = report::summary_markdown({passing(), failing()}, "out", plenty);
  EXPECT_THAT(
      text, StartsWith("## lockstep: FAIL\n\n2 runs (1 pass, 1 fail). Checks violated: `lease-exclusion`."));
  EXPECT_THAT(text.substr(0, text.find("### Runs")),
              AllOf(HasSubstr("Clients 2 and 3 both held it."), HasSubstr("DEL lock:0"),
                    HasSubstr("Replay: lockstep replay out/r.json\n```")));
  EXPECT_THAT(text, HasSubstr("| `lock` | `./mine.lua` | pass | none |"));
}

TEST(Markdown, APassDoesNotHideAViolation) {
  EXPECT_THAT(report::summary_markdown(
                  {run(Verdict::pass, {check("mutual-exclusion", Result::violated, false)})}, "out", plenty),
              AllOf(StartsWith("## lockstep: PASS"),
                    HasSubstr("\n- Known limit: mutual-exclusion breaks (not required)\n")));
}

TEST(Markdown, HostileTextIsSetAsCode) {
  const std::string text =
      report::summary_markdown({saying_everywhere("<b> a|b ``` @me x:lock:y www.a.b \xff")}, "out", plenty);
  EXPECT_THAT(text, HasSubstr("**Failed.** `<b>` `a|b` ```` ``` ```` `@me` `x:lock:y` `www.a.b` `\\xff`\n"));
  EXPECT_THAT(text, HasSubstr("\n| ```` <b> a\\|b ``` @me x:lock:y www.a.b \\xff ```` |"));
  EXPECT_THAT(text, AllOf(HasSubstr("\n````text\n"), Not(HasSubstr("\xff"))));
}

TEST(Markdown, FitsAnyRoomAndKeepsTheFailuresLongest) {
  const Runs runs = {passing(), run(Verdict::inconclusive, {check("a", Result::unknown)}), failing()};
  const std::string whole = report::summary_markdown(runs, "out", plenty);
  const std::vector<std::string> by_worth = {"FAIL", "both held it", "no lease was granted", "r.json\n```\n",
                                             "| pass |"};
  std::set<std::ptrdiff_t> stages;
  for (std::size_t room = 0; room < whole.size(); ++room) {
    const std::string text = report::summary_markdown(runs, "out", room);
    ASSERT_LE(text.size(), room);
    const auto kept = [&](const std::string& part) { return text.find(part) != std::string::npos; };
    ASSERT_TRUE(std::ranges::is_partitioned(by_worth, kept)) << text;
    ASSERT_EQ(kept("```text"), kept("\n```\n")) << text;
    ASSERT_TRUE(room < 100 || kept("Cut short")) << text;
    stages.insert(std::ranges::count_if(by_worth, kept));
  }
  EXPECT_EQ(stages.size(), by_worth.size() + 1);
  EXPECT_EQ(report::summary_markdown(runs, "out", whole.size()), whole);
}

}  // namespace
}  // namespace lockstep::testing
