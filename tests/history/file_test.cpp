#include <sstream>

#include <gmock/gmock.h>

#include "base/errors.hpp"
#include "history/samples.hpp"
#include "history/scratch.hpp"
#include "os/files.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using testing::read_trials;
using testing::ScratchFile;
using ::testing::ThrowsMessage;
using testing::Trial;
using testing::write_trials;

const std::string header =
    R"({"format":1,"trial":0,"epoch_ms":0,"scenario":{},"rules":{"workload":"lock","keys":["a"],"ttl_ns":9}})"
    "\n";

std::string line(int index, const std::string& rest, int time = 5) {
  return R"({"index":)" + std::to_string(index) + R"(,"time":)" + std::to_string(time) + "," + rest + "}\n";
}

std::string note(const std::string& function, const std::string& value) {
  return line(0, R"("process":1,"type":"note","f":")" + function + R"(","value":)" + value);
}

std::string acquire(int index, const std::string& type, const std::string& more, int time = 5) {
  return line(
      index,
      R"("process":1,"type":")" + type + R"(","f":"acquire","value":{"items":[{"key":"a"}],)" + more + "}",
      time);
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

std::string header_with(const std::string& from, const std::string& to) { return replaced(header, from, to); }

// What the reader says of the text, from the line's number on.
std::string complaint(const std::string& text, const Schemas& schemas = all_schemas()) {
  const ScratchFile file("bad.jsonl");
  write_file(file.path, text);
  try {
    read_trials(file.path, schemas);
  } catch (const InputError& error) {
    return std::string(error.what()).substr(file.path.string().size() + 1);
  }
  return "accepted";
}

Trial sample() {
  const Rules rules{.schema = &testing::sample_schema(),
                    .keys = {"a", "b"},
                    .ttl = Duration(1),
                    .verifies = true,
                    .grant_within = Duration(3)};
  return {{.trial = 7,
           .epoch_ms = 8,
           .rules = with(rules, testing::sample_permits, 2, testing::sample_per_user, 4, limiter::contract,
                         limiter::Contract::bucket, limiter::limit, 5, limiter::window, Duration(6),
                         limiter::burst, 7, limiter::resolution, Duration(8)),
           .scenario_json = R"({"z":1.5,"a":[]})"},
          testing::stored_events()};
}

TEST(HistoryFile, KeepsItsFrozenFormat) {
  const fs::path frozen = LOCKSTEP_SOURCE_DIR "/tests/stored/every-event-1.jsonl";
  const ScratchFile file("frozen.jsonl");
  write_trials(file.path, {sample()});
  // The order of members means nothing, and a writer puts a workload's parameters last.
  EXPECT_EQ(read_text_file(file.path), replaced(read_text_file(frozen), R"("permits":2,"grant_within_ns":3)",
                                                R"("grant_within_ns":3,"permits":2)"));
  const Trial read = read_trials(frozen, {&testing::sample_schema()}).at(0);
  EXPECT_TRUE(read.events == sample().events);
  EXPECT_TRUE(read.header.rules == sample().header.rules);
  EXPECT_EQ(read.header.scenario_json, sample().header.scenario_json);
}

TEST(HistoryFile, TheDocsExampleIsWhatAWriterWrites) {
  std::istringstream page(read_text_file(LOCKSTEP_SOURCE_DIR "/docs/history.md"));
  std::string example;
  for (std::string text; std::getline(page, text);) {
    if (text.starts_with("{\"")) example += text + "\n";
  }
  const ScratchFile file("example.jsonl");
  write_file(file.path, example);
  write_trials(file.path, read_trials(file.path));
  EXPECT_EQ(read_text_file(file.path), example);
}

TEST(HistoryFile, AnIndentedScenarioStaysOnOneLine) {
  const ScratchFile file("indented.jsonl");
  write_trials(file.path,
               {{{.rules = {.schema = &lock::schema}, .scenario_json = "{\n \"a\": \"b\\n\"\r\n}"}}});
  EXPECT_EQ(read_trials(file.path).at(0).header.scenario_json, R"({"a":"b\n"})");
}

TEST(HistoryFile, ZstdIsKnownByContentAndMayBeConcatenated) {
  const ScratchFile file("packed.zst");
  write_trials(file.path, {sample()});
  const std::string packed = read_text_file(file.path);
  ASSERT_TRUE(packed.starts_with("\x28\xb5\x2f\xfd"));
  const Schemas schemas{&testing::sample_schema()};
  EXPECT_EQ(complaint(packed + packed, schemas), "accepted");
  EXPECT_THAT(complaint(packed.substr(0, packed.size() - 1), schemas), HasSubstr("the zstd data is cut off"));
  EXPECT_EQ(complaint(packed.substr(0, 30), schemas), "1: the zstd data is cut off");
  EXPECT_THAT(complaint(packed + "garbage", schemas), HasSubstr("the zstd data is damaged"));
  write_file(file.path, header);
  EXPECT_EQ(read_trials(file.path).size(), 1);
}

TEST(HistoryFile, AFullDiskIsTheMachinesFault) {
  const ScratchFile packed("full.zst");
  fs::create_symlink("/dev/full", packed.path);
  const Trial large{.events = {{.body = Received{.message = std::string(1 << 20, 'x')}}}};
  for (const fs::path& path : {fs::path("/dev/full"), packed.path}) {
    for (const Trial& trial : {sample(), large}) {
      EXPECT_THAT([&] { write_trials(path, {trial}); },
                  ThrowsMessage<EnvironmentError>(HasSubstr("No space left on device")));
    }
    EXPECT_NO_THROW(HistoryWriter(path).begin_trial(Trial().header));
  }
}

TEST(HistoryFile, NamesAPathThatItCannotUse) {
  const ScratchFile absent("absent");
  EXPECT_THAT([&] { write_trials(absent.path / "h.jsonl", {}); },
              ThrowsMessage<EnvironmentError>(HasSubstr("h.jsonl: No such file")));
  EXPECT_THAT([&] { read_trials(absent.path); },
              ThrowsMessage<InputError>(HasSubstr("absent: No such file")));
  EXPECT_THAT([] { read_trials(LOCKSTEP_SOURCE_DIR); },
              ThrowsMessage<InputError>(HasSubstr("Is a directory")));
}

TEST(HistoryReader, AcceptsWhatOtherWritersMayDo) {
  EXPECT_EQ(complaint("\xef\xbb\xbf" + header + "\r\n" +
                      R"({"f":"crash","value":{},"host":"x","type":"note","process":1,"time":0,"index":0})"),
            "accepted");
  EXPECT_EQ(complaint(header + acquire(0, "invoke", R"("call":1,"user":null,"probe":false)")), "accepted");
  EXPECT_EQ(complaint(header_with(R"("lock")", R"("limiter","limit":1,"window_ns":1)")), "accepted");
}

TEST(HistoryReader, RefusesBadHeaders) {
  EXPECT_EQ(complaint(""), "1: the history is empty");
  EXPECT_EQ(complaint(R"({"format":2})"),
            "1: the history has format 2, and this lockstep reads format 1; use a newer lockstep");
  EXPECT_THAT(complaint(note("crash", "{}")), HasSubstr("1: not a lockstep history"));
  EXPECT_EQ(complaint(header_with("lock", "lokc")), R"(1: unknown workload "lokc"; did you mean "lock"?)");
  EXPECT_EQ(complaint(header_with(R"("a")", R"("a","a")")), R"(1: the key "a" is listed twice)");
  EXPECT_EQ(complaint(header_with("lock", "limiter")), R"(1: a limiter needs "limit" and "window_ns")");
  EXPECT_EQ(complaint(header_with("9", "-9")), R"(1: no number in "rules" may be negative)");
  EXPECT_EQ(complaint(header_with("9", R"(9,"permits":0)")), R"(1: "permits" must be at least 1)");
}

TEST(HistoryReader, RefusesMalformedLines) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"index":0,"ti)", "the line is cut off"},
      {"hello", "not JSON, at column 1"},
      {std::string("{}\0{", 4),
       "not JSON: it holds a zero byte; the file is not UTF-8 text, so save it as UTF-8"},
      {"[1]", "a line must be a JSON object"},
      {note("lost", "{}"), R"("token" is missing)"},
      {note("lost", R"({"token":1.5})"), R"("token" must be an integer)"},
      {note("lost", R"({"token":9223372036854775808})"), R"("token" must be nearer to zero)"},
      {note("lost", R"({"token":1e999})"), "a number is too large"},
      {note("stall", R"({"since":9223372036854775807})"), R"("since" must be nearer to zero)"},
      {note("", "{}"), R"(unknown note "")"},
      {note("\\u001b", "{}"), R"(unknown note "\x1b")"},
      {note("probe", R"({"keys":["b"]})"), R"(the header does not list the key "b")"},
      {note("message", R"({"call":1,"message":{"hex":"4g"}})"),
       R"("message" must be a string, or {"hex": "pairs of digits"})"},
      {acquire(0, "invoke", R"("call":1,"usr":1)"), R"(unknown member "usr"; did you mean "user"?)"},
      {acquire(0, "invok", R"("call":1)"), R"(unknown type "invok"; did you mean "invoke"?)"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(complaint(header + text), "2: " + expected);
  EXPECT_EQ(
      complaint(
          header_with("lock", "register") +
          line(0, R"("process":1,"type":"invoke","f":"write","value":{"call":1,"items":[{"key":"a"}]})")),
      R"(2: values must be positive, and "subject" gives the new one)");
}

TEST(HistoryReader, RefusesWhatChecksWouldMisjudge) {
  const std::string invoked = header + acquire(0, "invoke", R"("call":1)");
  const std::vector<std::pair<std::string, std::string>> cases{
      {acquire(2, "ok", R"("call":1,"started":5)"), R"("index" is 2 where 1 is due)"},
      {acquire(1, "ok", R"("call":1,"started":5)", 4), "time runs backwards, from 5 to 4"},
      {acquire(1, "ok", R"("call":2,"started":5)"), "this call was not invoked, or has already completed"},
      {acquire(1, "ok", R"("call":1,"started":4)"), R"("started" must be the time of the invocation)"},
      {acquire(1, "ok", R"("call":1,"started":5,"subject":2)"),
       "a completion must repeat its invocation's process, function and fields"},
      {acquire(1, "invoke", R"("call":1)"), R"("call" must rise from one invocation to the next)"},
      {line(1, R"("process":2,"type":"invoke","f":"release","value":{"call":2})"),
       R"("release" cannot have 0 items)"},
      {line(1, R"("process":"nemesis","type":"info","f":"delay","value":{"end":1})"),
       "this fault has not started, or has already ended"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(complaint(invoked + text), "3: " + expected);
}

TEST(HistoryReader, KeepsToItsLimits) {
  EXPECT_EQ(complaint(header + std::string(100'000, '[')), "2: nested more than 512 deep");
  EXPECT_EQ(complaint(header + '{' + std::string(100'000, ':')), "2: not JSON, at column 2");
  std::string members;
  for (int member = 0; member < 100'000; ++member) members += '"' + std::to_string(member) + "\":0,";
  EXPECT_EQ(complaint(header + '{' + members), "2: more than 10000 members in one object");
  EXPECT_EQ(complaint(header + std::string((64 << 20) + 1, 'x')), "2: a line is longer than 64 MiB");
  EXPECT_EQ(complaint(header + note("message", R"({"call":1,"message":"\")" + std::string(600, '[') + "\"}")),
            "accepted");
}

}  // namespace
}  // namespace lockstep
