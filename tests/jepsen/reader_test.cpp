#include "jepsen/checked.hpp"

namespace lockstep::jepsen {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

// One line for each call: process, request, outcome and result.
std::string calls_of(const std::string& text) {
  const Loaded loaded(text);
  const History& history = loaded.history;
  std::string lines;
  for (const Call& call : history.calls) {
    lines += std::to_string(call.process) + " " + request_text(history, call) + " " +
             std::string(name_of(call.outcome)) + " " + reply_text(history, call) + "\n";
  }
  return lines + history.cut_off;
}

const std::string edn = R"edn(; A comment, {:with "a map"
[{:process 0, :type :invoke, :f :cas, :value [1 +2N], :time 5}
 #jepsen.history.Op{:index 1 :process 12 :type :invoke :f :read}
 {:process :nemesis, :type :info, :f :start, :value {"n1" #{"n2" :n3}, \} #inst "2020", ##Inf 1/2}}
 #_{:process 9}
 {:type :info,
  :f :cas, :value :timed-out, :error (#object[a.B 0x1f "two\"
lines"] #"\d+" -1.5e3M),
  :process 0}
 {:process 12, :type :ok, :f :read, :value 20}])edn";
const std::string json_lines = R"({"process":0,"type":"invoke","f":"cas","value":[1,2]}
{"process": 12, "type": "invoke", "f": "read", "value": null}
{"process":"nemesis","type":"info","f":"start","value":{"n1":[true,1.5e3,"\u00e9\ud83d\ude00"]}}
{"process":0,"type":"info","f":"cas","value":"timed-out"}
{"process":12,"type":"ok","f":"read","value":20})";
const std::string log_lines =
    "INFO  jepsen.core - Worker 0 starting\n"
    "INFO  jepsen.util - 0\t:invoke\t:cas\t[1 2]\n"
    "INFO [2017-01-01 10:00:00,000] jepsen worker 2 - jepsen.util 12\t:invoke\t:read\tnil\r\n"
    "INFO  jepsen.util - :nemesis\t:info\t:start\tCut off {n1\n\n"
    "0\t:info\t:cas\t:timed-out\tindeterminate: \"lost\n"
    "INFO  jepsen.util - 12 :ok :read 20\n";

std::string json_array() {
  std::string array = "[" + json_lines + "]";
  std::ranges::replace(array, '\n', ',');
  return array;
}

TEST(JepsenReader, EveryFormatGivesTheSameCalls) {
  for (const std::string& text : {edn, json_lines, json_array(), log_lines, "\xef\xbb\xbf" + json_lines}) {
    EXPECT_EQ(calls_of(text), "0 cas [1 2] info \n12 read ok 20\n") << text;
    EXPECT_EQ(Loaded(text).history.skipped(), 1);
  }
}

TEST(JepsenReader, EqualValuesAreEqualHoweverTheyAreWritten) {
  const auto answer = [](const std::string& written, const std::string& seen) {
    return name_of(checked(call(0, "write", written) + call(0, "read", "nil", seen)).answer);
  };
  EXPECT_EQ(answer("{:a #{1 2}, :b (3)}", "{:b [3], :a #{2 1}}"), "linearizable");
  EXPECT_EQ(answer(R"("\u00e9\ud83d\ude00")", "\"\xc3\xa9\xf0\x9f\x98\x80\""), "linearizable");
  EXPECT_EQ(answer("1", "\"1\""), "violated");
  EXPECT_EQ(answer("[1 2]", "[2 1]"), "violated");
  EXPECT_EQ(answer("18446744073709551617", "1"), "violated");
}

TEST(JepsenReader, JsonHasOneKindOfNumberAndEdnHasTwo) {
  const auto equal = [](const std::string& written, const std::string& seen) {
    return checked(json_call("write", written) + json_call("read", "null", seen)).answer ==
           linear::Answer::linearizable;
  };
  for (const auto& [one, other] :
       std::vector<std::pair<std::string, std::string>>{{"1", "1.0"},
                                                        {"100", "1E+2"},
                                                        {"1", "10e-1"},
                                                        {"0", "-0.0"},
                                                        {"0", "0e5"},
                                                        {"-1.5", "-1.50"},
                                                        {"0.015", "1.5e-2"},
                                                        {R"([1, {"a": [2]}])", R"([1.0, {"a": [2.00]}])"}})
    EXPECT_TRUE(equal(one, other)) << other;
  for (const auto& [one, other] :
       std::vector<std::pair<std::string, std::string>>{{"1", "10.0"},
                                                        {"1", "-1.0"},
                                                        {"1", "0.1"},
                                                        {"1", "1.0000000000000000001"},
                                                        {"1.0", R"("1")"},
                                                        {"9007199254740993", "9007199254740992.0"}})
    EXPECT_FALSE(equal(one, other)) << other;
  for (const char* number : {"1.", "1e", "1.2.3", "1/2", "1e999999999"})
    EXPECT_THAT(complaint(json_call("write", number)), HasSubstr("where a number is due"));
  EXPECT_EQ(calls_of(R"({"process": 3.0, "type": "invoke", "f": "write", "value": 2.50})"),
            "3 write 2.5 info \n");
  EXPECT_EQ(checked(json_call("write", "[1, 5]") + json_call("read", "[1.0, null]", "[1.0, 5]")).answer,
            linear::Answer::linearizable);
  EXPECT_EQ(checked(call(0, "write", "1") + call(0, "read", "nil", "1.0")).answer, linear::Answer::violated);
}

TEST(JepsenReader, ACutAnywhereInsideABracketIsNoticed) {
  for (const std::string& text : {edn, json_array()}) {
    for (std::size_t size = text.find('[') + 1; size < text.size(); ++size)
      EXPECT_THAT(Loaded(text.substr(0, size)).history.cut_off, StartsWith("line ")) << text.substr(0, size);
  }
  EXPECT_EQ(calls_of(json_lines.substr(0, json_lines.size() - 2)),
            "0 cas [1 2] info \n12 read info \nline 5");
}

TEST(JepsenReader, ALogsLastNumberMayHaveLostDigits) {
  const std::string start = "0 :invoke :write 12\n0 :ok :write 12\n1 :invoke :read nil\n";
  EXPECT_EQ(Loaded(start + "1 :ok :read 1").history.cut_off, "line 4");
  EXPECT_EQ(Loaded(start + "1 :ok :read ni").history.cut_off, "line 4");
  EXPECT_EQ(Loaded(start + "INFO  jepsen.ut").history.cut_off, "line 4");
  EXPECT_EQ(calls_of(start + "1 :ok :read 12"), "0 write 12 ok \n1 read ok 12\n");
}

TEST(JepsenReader, AnEntryMaySpanThePiecesInWhichAFileIsRead) {
  const std::string value = '"' + std::string(300'000, 'x') + '"';
  EXPECT_EQ(checked(call(0, "write", value) + call(0, "read", "nil", value)).answer,
            linear::Answer::linearizable);
}

TEST(JepsenReader, RefusesWithTheLine) {
  const std::string good = entry(0, "invoke", "write", "1");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {entry(1, "ok", "write", "1"), "process 1 completes a call that it has not invoked"},
      {good, "process 0 invokes again, but its call of line 1 has not completed"},
      {entry(0, "ok", "read", "1"), "process 0 completes :read, but its call of line 1 is :write"},
      {entry(0, "okk", "write", "1"), R"(unknown type :okk; did you mean "ok"?)"},
      {entry(-1, "invoke", "read", "1"), "the process -1 is not between 0 and 2147483647"},
      {entry(1, "invoke", "add", "1"),
       "the model cas-register has no operation :add; it has read, write and cas"},
      {entry(1, "invoke", "cas", "1"), "a cas needs [from to], not 1"},
      {entry(1, "invoke", "write", "1x"), R"(found "1x" where a number is due)"},
      {entry(1, "invoke", "write", "{1}"), "a map has a key without a value"},
      {entry(1, "invoke", "write", "1 :value 2"), R"("value" is given twice)"},
      {entry(1, "invoke", "write", std::string(100, '[')), "nested more than 64 deep"},
      {"{:type :ok}\n", R"("process" is missing)"},
      {"garbage\n", R"(found "g" where "{" is due)"},
      {"{:process 1\n" + good, R"(found "{" where a field's name or "}" is due, in line 3)"},
      {"{:process 1 :value \"open\n" + good, "this entry is never closed"},
      {std::string(longest_entry + 1, ' '), "an entry is longer than 16 MiB"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(complaint(good + text), "h:2: " + expected);
  EXPECT_EQ(complaint("[" + good + "]\n" + good), "h:3: there is more after the history's closing bracket");
  EXPECT_EQ(complaint("[{\"process\":\"n\"}\n{}]"), "h:2: a comma is missing");
  EXPECT_EQ(complaint("{\"process\":nil}\n"), R"(h:1: found "nil" where a value is due)");
  EXPECT_THAT(complaint(log_lines + "INFO  jepsen.util - 3 :ok\n"),
              StartsWith("h:8: not EDN, JSON or a log line"));
  EXPECT_THAT(complaint(log_lines + "INFO  jepsen.utl - 3 :ok :read 1\n"), StartsWith("h:8: "));
  EXPECT_THAT(complaint("hello"), StartsWith("h:1: not EDN, JSON or a log line"));
}

TEST(JepsenReader, NestingByTagsAndDiscardsIsLimitedToo) {
  for (const std::string prefix : {"#_", "#a "}) {
    std::string text = "{:value ";
    for (int count = 0; count < 100'000; ++count) text += prefix;
    EXPECT_THAT(complaint(text + "1}\n"), HasSubstr("nested more than 64 deep"));
  }
}

}  // namespace
}  // namespace lockstep::jepsen
