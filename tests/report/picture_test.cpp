#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "report/forms.hpp"
#include "report/timeline.hpp"
#include "report/witness.hpp"
#include "support/written_history.hpp"

namespace lockstep::testing {
namespace {

using Json = nlohmann::json;
using limiter::ops::allow;
using lock::ops::acquire;
using lock::ops::release;
using stock::ops::deduct;
using stock::ops::fill;
using stock::ops::transfer;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr std::int64_t ms = 1'000'000;

Rules lock_rules() { return {.schema = &lock::schema, .keys = {"lock"}, .ttl = 100ms}; }
Rules stock_rules() { return with({.schema = &stock::schema, .keys = {"stock"}}, stock::per_user, 1); }
Call units(Op op, std::int64_t subject, std::int64_t quantity) {
  return call(op, subject, {Item{{}, quantity}});
}

// Of the first violation that the real check finds, from the events after the first `forgotten`.
Json picture_of(const WrittenHistory& history, const CheckKind& check, std::size_t forgotten = 0) {
  const Violation violation = history.judge(check).violations.at(0);
  return Json::parse(report::picture_json(
      {std::span(history.events).subspan(forgotten), history.header.rules, violation}, check));
}

std::vector<std::string> damage_in(const Json& picture) {
  std::vector<std::string> texts;
  for (const Json& harm : picture["damage"])
    texts.push_back(harm["amount"].get<std::string>() + " " + harm["what"].get<std::string>());
  return texts;
}

// As "CLIENT:FROM-TO", in milliseconds, with "+" if it goes on, and "/WHEN" if it was given up.
std::vector<std::string> spans_in(const Json& picture, const std::string& kind) {
  std::vector<std::string> texts;
  for (const Json& lane : picture["lanes"]) {
    for (const Json& span : lane["spans"]) {
      if (span["kind"] != kind) continue;
      texts.push_back(
          lane["process"].dump() + ":" + std::to_string(span["from"].get<std::int64_t>() / ms) + "-" +
          std::to_string(span["to"].get<std::int64_t>() / ms) + (span.contains("goes_on") ? "+" : "") +
          (span.contains("given_up") ? "/" + std::to_string(span["given_up"].get<std::int64_t>() / ms) : ""));
    }
  }
  return texts;
}

WrittenHistory paused_holder() {
  WrittenHistory history(lock_rules());
  history.invoke(0, 1, call(acquire, 1)).ok(1, 1).add(2, 1, FaultStart{FaultId{1}, "gc-pause"});
  history.add(3, 2, FaultStart{FaultId{2}, "delay"}).add(3, 0, FaultEnd{FaultId{2}, true});
  history.invoke(110, 2, call(acquire, 2)).ok(111, 2);
  return history;
}

TEST(Picture, ShowsALeaseThatLapsesInsideItsHoldAndTheOverlap) {
  WrittenHistory history = paused_holder();
  history.add(150, 0, FaultEnd{FaultId{1}}).invoke(151, 1, call(release, 1)).ok(152, 1);
  history.invoke(160, 2, call(release, 2)).ok(161, 2).invoke(500, 3, call(acquire, 3)).ok(501, 3);
  const Json picture = picture_of(history, lock::mutual_exclusion());
  EXPECT_THAT(spans_in(picture, "hold"), ElementsAre("1:1-151", "2:111-160"));
  EXPECT_THAT(spans_in(picture, "lease"), ElementsAre("1:1-100", "2:111-210/160"));
  EXPECT_THAT(spans_in(picture, "fault"), ElementsAre("1:2-150"));
  EXPECT_THAT(spans_in(picture, "call"), ElementsAre("1:0-1", "1:151-152", "2:110-111", "2:160-161"));
  EXPECT_EQ(picture["overlaps"], Json({{111 * ms, 151 * ms}}));
  EXPECT_THAT(damage_in(picture), ElementsAre("40ms with two holders"));
}

TEST(Picture, DoesNotGuessTheEndOfAHoldThatOutlastsTheEvents) {
  WrittenHistory history = paused_holder();
  history.invoke(120, 3, call(acquire, 3));
  const Json picture = picture_of(history, lock::mutual_exclusion());
  EXPECT_THAT(spans_in(picture, "hold"), ElementsAre("1:1-120+", "2:111-120+"));
  EXPECT_THAT(damage_in(picture), ElementsAre("9ms or more with two holders"));
}

TEST(Picture, CountsOnlyValidLeasesAsTheirOverlap) {
  WrittenHistory history(lock_rules());
  history.invoke(0, 1, call(acquire, 1)).ok(1, 1).invoke(50, 2, call(acquire, 2)).ok(60, 2);
  history.add(120, 1, Renewed{1, 300ms}).invoke(130, 1, call(release, 1)).ok(131, 1).add(140, 2, Crashed{});
  const Json picture = picture_of(history, lock::lease_exclusion());
  EXPECT_THAT(spans_in(picture, "lease"), ElementsAre("1:1-100", "1:120-300/130", "2:60-150/140"));
  EXPECT_THAT(damage_in(picture), ElementsAre("50ms with two valid leases"));
}

TEST(Picture, DrawsALeaseToItsEndButCountsOnlyTheOverlapThatWasSeen) {
  WrittenHistory history(lock_rules());
  history.invoke(0, 1, call(acquire, 1)).ok(1, 1).invoke(50, 2, call(acquire, 2)).ok(60, 2);
  history.invoke(70, 3, call(acquire, 3));
  const Json picture = picture_of(history, lock::lease_exclusion());
  EXPECT_THAT(spans_in(picture, "lease"), ElementsAre("1:1-100", "2:60-150"));
  EXPECT_THAT(spans_in(picture, "hold"), ElementsAre("1:1-70+", "2:60-70+"));
  EXPECT_EQ(picture["overlaps"], Json({{60 * ms, 70 * ms}}));
  EXPECT_THAT(damage_in(picture), ElementsAre("10ms or more with two valid leases"));
}

TEST(Picture, KeepsWhatANestedHoldWasPromised) {
  WrittenHistory history(lock_rules());
  history.invoke(0, 1, call(acquire, 1)).ok(1, 1).invoke(40, 1, call(acquire, 1)).ok(41, 1);
  history.invoke(50, 2, call(acquire, 2)).ok(60, 2).invoke(70, 1, call(release, 1)).ok(71, 1);
  history.invoke(200, 3, call(acquire, 3));
  const Json picture = picture_of(history, lock::lease_exclusion());
  EXPECT_THAT(spans_in(picture, "lease"), ElementsAre("1:1-140/100", "2:60-150"));
  EXPECT_THAT(damage_in(picture), ElementsAre("40ms with two valid leases"));
}

TEST(Picture, MarksALeaseThatRanOutBeforeItsAcquireReturned) {
  WrittenHistory history(lock_rules());
  history.invoke(0, 1, call(acquire, 1)).invoke(110, 2, call(acquire, 2)).ok(111, 2).ok(120, 1);
  EXPECT_THAT(spans_in(picture_of(history, lock::mutual_exclusion()), "mark"), ElementsAre("1:100-100"));
}

TEST(Picture, DrawsTheClaimsOfATaskThatIsHandedOutTwice) {
  WrittenHistory history({.schema = &queue::schema, .keys = {"queue"}, .ttl = 100ms});
  history.invoke(0, 1, call(queue::ops::claim)).ok(1, 1, {.value = 7});
  history.invoke(2, 3, call(queue::ops::claim)).ok(3, 3, {.value = 8});
  history.invoke(10, 2, call(queue::ops::claim)).ok(11, 2, {.value = 7});
  history.invoke(20, 1, call(queue::ops::finish, 7)).ok(21, 1);
  EXPECT_THAT(spans_in(picture_of(history, queue::single_claim()), "lease"),
              ElementsAre("1:1-100/20", "2:11-110"));
}

TEST(Picture, DrawsAFaultOfAWholeProcessOnceBesideAClientOfTheViolation) {
  const FaultId pause{1};
  WrittenHistory history(lock_rules());
  history.invoke(0, 1, call(acquire, 1)).ok(1, 1).add(2, 3, FaultStart{pause, "gc-pause"});
  for (const int client : {4, 1})
    history.add(2, client, FaultStart{share_of(pause, Process(client)), "gc-pause"});
  history.add(105, 0, FaultEnd{pause});
  for (const int client : {4, 1}) history.add(105, 0, FaultEnd{share_of(pause, Process(client))});
  history.add(106, 5, FaultStart{FaultId{2}, "clock-skew"});
  history.add(107, 2, FaultStart{share_of(FaultId(), Process{2}), "clock-skew"});
  history.invoke(110, 2, call(acquire, 2)).ok(111, 2);
  const Json picture = picture_of(history, lock::mutual_exclusion());
  EXPECT_THAT(spans_in(picture, "fault"), ElementsAre("1:2-105", "2:106-111+"));
  EXPECT_THAT(picture.dump(), ::testing::HasSubstr("gc-pause, on clients 1, 3 and 4"));
}

TEST(Picture, CountsTheUpdatesThatAStaleWriteUndoes) {
  WrittenHistory history = paused_holder();
  for (const int value : {1, 2, 3})
    history.add(111 + value, 2, lock::CounterAccess{2, {}, true, true, value}.note());
  history.add(150, 1, lock::CounterAccess{1, {}, true, true, 1}.note());
  EXPECT_EQ(damage_in(picture_of(history, lock::no_lost_update())).at(0), "3 updates lost");
}

// 100 in stock; 80 and 50 are sold, the 80 twice under one id, and 7 more may have been.
WrittenHistory oversold(std::int64_t left) {
  WrittenHistory history(stock_rules());
  history.invoke(0, 0, units(fill, 0, 100)).ok(1, 0);
  history.invoke(2, 1, units(deduct, 1, 80)).ok(3, 1).invoke(4, 1, units(deduct, 1, 80)).ok(5, 1);
  history.invoke(6, 2, units(deduct, 2, 50)).ok(7, 2).invoke(8, 2, units(deduct, 3, 7)).info(9, 2);
  history.invoke(10, 0, call(stock::ops::read))
      .ok(11, 0, {.value = left})
      .add(12, 0, PhaseChange{Phase::settled});
  history.invoke(13, 0, units(fill, 0, 100)).ok(14, 0).invoke(15, 1, units(deduct, 4, 90)).ok(16, 1);
  return history;
}

TEST(Picture, CountsStockWithUnknownOutcomesInTheRecipesFavour) {
  EXPECT_THAT(damage_in(picture_of(oversold(20), stock::no_overdraft())), ElementsAre("30 units oversold"));
  EXPECT_THAT(damage_in(picture_of(oversold(20), stock::conservation())),
              ElementsAre("50 units too many left in stock"));
  EXPECT_THAT(damage_in(picture_of(oversold(-38), stock::conservation())),
              ElementsAre("1 unit missing from the stock"));
}

TEST(Picture, CountsWhatAnUnknownTransferLeftBehind) {
  WrittenHistory history({.schema = &stock::schema, .keys = {"from", "to"}});
  const Item from{Key{0}, 5};
  const Item to{Key{1}, 5};
  history.invoke(0, 0, call(fill, 0, {from})).ok(1, 0).invoke(2, 0, call(fill, 0, {to})).ok(3, 0);
  history.invoke(4, 1, call(transfer, 1, {from, to})).info(5, 1);
  WrittenHistory twice = history;
  history.invoke(6, 0, call(stock::ops::read, 0, {from})).ok(7, 0, {.value = 0});
  history.invoke(8, 0, call(stock::ops::read, 0, {to})).ok(9, 0, {.value = 5});
  EXPECT_THAT(damage_in(picture_of(history, stock::conservation())),
              ElementsAre("5 units missing from the stock"));
  twice.invoke(6, 0, call(stock::ops::read, 0, {from})).ok(7, 0, {.value = -5});
  EXPECT_THAT(damage_in(picture_of(twice, stock::no_overdraft())),
              ElementsAre("5 units below zero at the end"));
}

TEST(Picture, GivesNoFigureForAStockWhoseFillingIsForgotten) {
  EXPECT_THAT(damage_in(picture_of(oversold(20), stock::no_overdraft(), 2)), IsEmpty());
}

TEST(Picture, CountsOneUsersOrdersOverTheLimit) {
  WrittenHistory history(stock_rules());
  history.invoke(0, 0, units(fill, 0, 100)).ok(1, 0);
  for (const int order : {1, 2, 3, 4}) {
    Call purchase = units(deduct, order, 5);
    purchase.values[0] = order == 1 ? 8 : 9;
    history.invoke(10L * order, 1, purchase).ok(10L * order + 1, 1);
  }
  EXPECT_THAT(damage_in(picture_of(history, stock::per_user_limit())),
              ElementsAre("2 orders over one user's limit"));
}

TEST(Picture, CountsWhatOneOversizedCallTookBeyondTheLimit) {
  WrittenHistory history(
      with({.schema = &limiter::schema, .keys = {"user"}}, limiter::limit, 5, limiter::window, 1s));
  history.invoke(0, 1, units(allow, 1, 8)).ok(1, 1);
  EXPECT_THAT(damage_in(picture_of(history, limiter::rate_bound())), ElementsAre("3 units over the limit"));
}

TEST(Picture, StaysSmallHoweverManyTookPartAndStillCountsThemAll) {
  WrittenHistory history(
      with({.schema = &limiter::schema, .keys = {"user"}}, limiter::limit, 100, limiter::window, 10s));
  for (int request = 1; request <= 500; ++request)
    history.invoke(request, 1 + request % 9, call(allow, request)).ok(request, 1 + request % 9);
  const Json picture = picture_of(history, limiter::rate_bound());
  EXPECT_THAT(damage_in(picture), ElementsAre("400 calls over the limit"));
  EXPECT_EQ(picture["lanes"].size(), report::most_lanes);
  EXPECT_EQ(spans_in(picture, "call").size(), report::most_spans);
  EXPECT_EQ(picture["omitted_spans"], 500 - report::most_spans);
}

TEST(Timeline, KeepsEveryCallAndFaultOfALongRunInFewBuckets) {
  WrittenHistory history(lock_rules());
  for (std::int64_t second = 0; second < 1000; ++second) {
    history.invoke(second * 1000, 1, call(acquire)).fail(second * 1000 + 4, 1);
    if (second >= 100 && second < 200) {
      history.add(second * 1000 + 5, 2, FaultStart{FaultId{second}, second == 150 ? "missed" : "delay"});
      history.add(second * 1000 + 10, 0, FaultEnd{FaultId{second}, second == 150});
    }
    if (second == 900) history.add(900'500, 3, FaultStart{FaultId{second}, "clock-skew"});
  }
  const Json timeline = Json::parse(report::timeline_json(history.events));
  std::vector<int> expected(63, 16);
  expected.back() = 8;
  EXPECT_EQ(timeline["bucket_ms"], 16'000);
  EXPECT_EQ(timeline["fail"], Json(expected));
  EXPECT_NEAR(timeline["p99_ms"][0].get<double>(), 4, 0.04);
  EXPECT_EQ(timeline["faults"],
            Json::parse(R"({"delay": [[100005, 199010]], "clock-skew": [[900500, 999004]]})"));
}

TEST(PageData, FitsAnyRoomAndGivesUpAFailureLast) {
  const Json witness = {{"story", std::vector<std::string>(20, "</script>")},
                        {"picture", std::vector<std::string>(20, "<!--")}};
  const auto run = [&](bool fails) {
    return Json{{"verdict", fails ? "fail" : "pass"},
                {"checks", {{"verify", {{"fails", fails}, {"witness", witness}}}}}};
  };
  Json report = {{"verdict", "fail"}, {"runs", std::vector(200, run(false))}};
  report["runs"].push_back(run(true));
  for (const std::size_t room : {10'000U, 50'000U, 200'000U}) {
    const std::string text = report::page_data(report.dump(), room);
    const Json data = Json::parse(text);
    EXPECT_LE(text.size(), room);
    EXPECT_EQ(text.find('<'), std::string::npos);
    EXPECT_EQ(data["runs"].back(), run(true));
    EXPECT_EQ(data["runs"].size() + data["left_out"].value("run", 0U), 201);
    EXPECT_EQ(data["left_out"].empty(), room == 200'000U);
  }
}

TEST(PageData, GivesUpToleratedWitnessesFirstAndThenFurtherOnes) {
  const Json witness = {{"story", std::vector(100, std::string(97, 'x'))}};
  Json tolerated = witness;
  tolerated["tolerated_by"] = "gc-pause";
  const Json check = {{"fails", true}, {"witness", witness}, {"other_witnesses", {tolerated, witness}}};
  const Json run = {{"verdict", "fail"}, {"checks", {{"a/~b", check}}}};
  const Json report = {{"verdict", "fail"}, {"runs", {run, run}}};
  const std::size_t whole = report::page_data(report.dump(), 1'000'000).size();
  // Each story takes 10,000 bytes.
  const std::size_t room = whole - 25'000;
  const std::string text = report::page_data(report.dump(), room);
  EXPECT_LE(text.size(), room);
  const Json data = Json::parse(text);
  std::vector<bool> kept;
  for (const Json& each : data["runs"]) {
    const Json& shown = each["checks"]["a/~b"];
    for (const Json& one : {shown["witness"], shown["other_witnesses"][0], shown["other_witnesses"][1]})
      kept.push_back(!one["story"].is_null());
  }
  EXPECT_THAT(kept, ElementsAre(true, false, true, true, false, false));
  EXPECT_EQ(data["left_out"], Json({{"story", 3}}));
}

TEST(PageData, RefusesWhatIsNoReport) {
  for (const std::string& text : {std::string("{"), std::string("[]"), std::string(100'000, '['),
                                  std::string(R"({"verdict": "pass", "runs": [7]})")}) {
    EXPECT_THROW(report::page_data(text, 100'000), InputError);
  }
}

}  // namespace
}  // namespace lockstep::testing
