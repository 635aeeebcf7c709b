#include <sstream>

#include "program/broken_checks.hpp"

namespace lockstep::testing {
namespace {

using nlohmann::json;
using ::testing::Contains;

constexpr const char* whole_sale = R"(
  faults = "client"
  [stock]
  keys_per_call = 2
  initial = 8
  users = 4
  per_user = 2
  refund_share = 0.2
  duplicate_share = 0.2
  retry_unknown = true
)";

// Its stock is a hash field, and its markers have a TTL. Members that come later in the table replace these.
constexpr const char* own_layout = R"(
  workload = "stock",
  fill = function(c, item) c:call("HSET", item.key, "left", item.initial) end,
  read = function(c, item) return c:call("HGET", item.key, "left") end,
  deduct = function(c, order)
    local keys = { order.key, c.prefix .. "order:" .. order.id, c.prefix .. "sold" }
    if c:eval(script("app/buy.lua"), keys, { order.quantity }) == 1 then return true end
    return false, c.options.reason
  end,
)";

constexpr const char* buy = R"(
  if redis.call('EXISTS', KEYS[2]) == 1 then return 1 end
  if tonumber(redis.call('HGET', KEYS[1], 'left') or 0) < tonumber(ARGV[1]) then return 0 end
  redis.call('HINCRBY', KEYS[1], 'left', -ARGV[1])
  redis.call('SET', KEYS[2], 1, 'EX', 86400)
  redis.call('INCRBY', KEYS[3], ARGV[1])
  return 1
)";

class Sale : public ProgramTest {
 protected:
  // `settings` is the rest of the scenario.
  Ran run(const std::string& recipe, const std::string& settings, const std::string& workload = "stock") {
    write("s.toml", "trials = 100\nworkload = '" + workload + "'\nrecipes = '" + recipe + "'\n" + settings);
    return lockstep({"run", "s.toml"});
  }

  Ran run_own(const std::string& members, const std::string& settings = "") {
    write("app/buy.lua", buy);
    write("own.lua", std::string("return {") + own_layout + members + "}");
    return run("./own.lua", settings);
  }

  Names broken() { return broken_in(report()["runs"][0]); }
  json check(const std::string& name) { return report()["runs"][0]["checks"][name]; }

  // Of every trial that was kept, each with a member `trial`.
  std::vector<json> events() {
    std::vector<json> found;
    std::istringstream lines(read("lockstep-out/" + report()["runs"][0]["history"].get<std::string>()));
    int trial = 0;
    for (std::string line; std::getline(lines, line);) {
      json event = json::parse(line);
      if (event.contains("format")) {
        ++trial;
      } else {
        event["trial"] = trial;
        found.push_back(std::move(event));
      }
    }
    return found;
  }
};

::testing::AssertionResult ended(const Ran& ran, int status, const std::string& text = "") {
  const std::string said = ran.out + ran.err;
  return ::testing::AssertionResult(ran.status == status && said.find(text) != std::string::npos)
         << "status " << ran.status << "\n"
         << said;
}

int count_lines(const std::string& text, const std::string& wanted) {
  std::istringstream lines(text);
  int count = 0;
  for (std::string line; std::getline(lines, line);) count += line == wanted ? 1 : 0;
  return count;
}

TEST_F(Sale, ASoundScriptPassesEveryCheck) {
  ASSERT_TRUE(ended(run("stock/flash-sale", whole_sale), 0));
  for (const char* name : {"no-overdraft", "conservation", "per-user-limit", "no-false-refusal"})
    EXPECT_EQ(check(name)["result"], "held") << name;
}

TEST_F(Sale, DuplicatesOfOrdersAndRefundsAreAlikeAndAlsoOverlap) {
  ASSERT_TRUE(ended(run("stock/flash-sale", R"(
    calls = 40
    think = "0s"
    stock = { keys_per_call = 2, initial = 30, users = 50, refund_share = 0.3, duplicate_share = 0.3 })"),
                    0));
  std::map<json, json> contents;
  std::map<json, int> in_flight;
  Names overlapped;
  for (const json& event : events()) {
    if (event["f"] != "deduct" && event["f"] != "refund") continue;
    const json& call = event["value"];
    const json order = {event["trial"], call["subject"]};
    const json content = {call["items"], call["user"]};
    EXPECT_EQ(contents.emplace(order, content).first->second, content);
    int& senders = in_flight[{order, event["f"]}];
    senders += event["type"] == "invoke" ? 1 : -1;
    if (senders > 1) overlapped.insert(event["f"].get<std::string>());
  }
  EXPECT_EQ(overlapped, (Names{"deduct", "refund"}));
}

TEST_F(Sale, OrdersKeepToTheUsersCartsAndQuantities) {
  ASSERT_TRUE(
      ended(run("stock/flash-sale", "stock = { keys_per_call = 2, users = 2, quantities = [2, 7] }"), 0));
  std::set<int> users;
  std::set<int> quantities;
  for (const json& event : events()) {
    const json& call = event["value"];
    if (event["f"] != "deduct" || call.contains("probe")) continue;
    users.insert(call["user"].get<int>());
    ASSERT_EQ(call["items"].size(), 2);
    EXPECT_NE(call["items"][0]["key"], call["items"][1]["key"]);
    for (const json& item : call["items"]) quantities.insert(item["quantity"].get<int>());
  }
  EXPECT_EQ(users, (std::set{1, 2}));
  EXPECT_EQ(quantities, (std::set{2, 7}));
}

TEST_F(Sale, OnlyARetryExposesAScriptWithoutAMarker) {
  for (const std::string fault : {"connection-kill", "client-crash"}) {
    const std::string faults = "faults = '" + fault + "'\n";
    EXPECT_TRUE(ended(run("stock/lua", faults), 0));
    EXPECT_TRUE(ended(run("stock/lua", faults + "stock.retry_unknown = true"), 1));
    EXPECT_EQ(broken(), Names{"conservation"}) << fault;
  }
}

TEST_F(Sale, ARecipeGetsItsOwnKeysPrefixAndOptions) {
  const Ran ran = run_own(R"(verify = function(c)
    return { table.concat(c:call("KEYS", "*item*"), " "), c.prefix, c.options.shop.regions[2] }
  end)",
                          R"(
    prefix = "{eu}:"
    stock.key = "{prefix}item:{n}"
    options.shop.regions = ["north", "south"])");
  EXPECT_TRUE(ended(ran, 1, "{eu}:item:0; {eu}:; south"));
  EXPECT_EQ(broken(), Names{"verify"});
  const std::vector<json> history = events();
  EXPECT_TRUE(std::ranges::any_of(history, [](const json& event) {
    return event["f"] == "verify" && event["type"] == "fail" &&
           event["value"]["detail"] == "{eu}:item:0\n{eu}:\nsouth";
  }));
}

// The counter `sold`, which `setup` makes, must match the calls of this round and no other.
constexpr const char* audit = R"(
  setup = function(c) c:call("SETNX", c.prefix .. "sold", 0) c:call("SET", c.prefix .. "open", "yes") end,
  verify = function(c, calls)
    local seen, least, most, left = {}, 0, 0, 0
    for _, call in ipairs(calls) do
      if call.op == "read" then left = call.value end
      if call.op == "deduct" and call.outcome ~= "fail" and seen[call.id] ~= "ok" then
        if not seen[call.id] then most = most + call.quantity end
        if call.outcome == "ok" then least = least + call.quantity end
        seen[call.id] = call.outcome
      end
    end
    if left < 3 then print("sold out") end
    local sold = tonumber(c:call("GET", c.prefix .. "sold"))
    if sold < least or sold > most then return ("sold %d, not %d to %d"):format(sold, least, most) end
    if not c:call("GET", c.prefix .. "open") then return "the sale is closed" end
  end,
)";

TEST_F(Sale, ARoundMeetsNoMemoryOfTheOneBefore) {
  write("flag.lua", R"(local sold_out = false
    return { workload = "stock",
      setup = function(c) c:call("SET", "session:" .. c.id, 1) end,
      deduct = function(c, order)
        if sold_out or not c:call("GET", "session:" .. c.id) then return false end
        local left = c:eval([[if redis.call("GET", KEYS[1]) == "0" then return -1 end
                              return redis.call("DECR", KEYS[1])]], { order.key })
        sold_out = left < 0
        return not sold_out
      end })");
  write("flag.toml",
        "workload = 'stock'\nrecipes = './flag.lua'\nmode = 'live'\nduration = '1ms'\nmin_iterations = "
        "500\nstock.max_quantity = 1");
  EXPECT_TRUE(ended(lockstep({"run", "flag.toml"}), 0));
  EXPECT_GT(report()["runs"][0]["calls"]["ok"], 22);
}

TEST_F(Sale, SaysWhenRefundsGoUntested) {
  const Ran ran = lockstep(
      {"run", "stock", "--recipe", "stock/flash-sale", "--trials", "10", "--set", "stock.refund_share=0"});
  EXPECT_NE(ran.out.find("not tested: refunds: stock.refund_share is 0"), std::string::npos) << ran.out;
}

TEST_F(Sale, VerifySeesTheCallsAndTheirOutcomes) {
  EXPECT_TRUE(ended(run_own(audit, "faults = 'client'\nstock.duplicate_share = 0.2"), 0));
  EXPECT_EQ(check("verify")["result"], "held");
}

constexpr const char* live = "mode = 'live'\nduration = '1ms'\nmin_iterations = 1000\nthink = '1ms'\n";

TEST_F(Sale, EachLiveRoundStartsAfreshAndIsVerified) {
  for (const std::string options : {"", "options.reason = 'sold out'"}) {
    const Ran ran = run_own(audit, live + ("stock.duplicate_share = 0.2\n" + options));
    EXPECT_TRUE(ended(ran, 0));
    EXPECT_GE(count_lines(ran.err, "sold out"), 2) << options;
  }
}

TEST_F(Sale, ALiveRoundEndsWhenTheBuyersHaveHadTheirShare) {
  EXPECT_TRUE(ended(run("stock/flash-sale", live + std::string("stock = { users = 2, per_user = 1 }")), 0));
  // One round has a fill, two orders, two probes and a read.
  EXPECT_GT(report()["runs"][0]["calls"]["ok"], 6);
}

TEST_F(Sale, EachLiveRoundIsJudged) {
  const Ran ran = run_own(R"(fill = function(c, item)
    ROUND = (ROUND or 0) + 1
    c:call("HSET", item.key, "left", ROUND == 2 and item.initial - 1 or item.initial)
  end)",
                          live);
  EXPECT_TRUE(ended(ran, 1));
  // The unit that was never filled is refused, too.
  EXPECT_EQ(broken(), (Names{"conservation", "no-false-refusal"}));
  EXPECT_EQ(check("conservation")["violations"], 1);
}

TEST_F(Sale, ExpiryHitsOnlyTheKeysOfItsPattern) {
  const std::string mortal_stock = R"(
    fill = function(c, item) c:call("HSET", item.key, "left", item.initial) c:call("EXPIRE", item.key, 86400) end,
    read = function(c, item) return c:call("HGET", item.key, "left") or 0 end,
    verify = function(c, calls)
      if c:call("EXISTS", "stock:0") == 0 then print("stock gone") end
      for _, call in ipairs(calls) do
        local placed = call.op == "deduct" and call.outcome == "ok"
        if placed and c:call("EXISTS", c.prefix .. "order:" .. call.id) == 0 then print("marker gone") end
      end
    end)";
  for (const bool markers : {true, false}) {
    const std::string pattern = markers ? "*:order:*" : "stock:*";
    const Ran ran =
        run_own(mortal_stock,
                "stock.duplicate_share = 0.3\nfaults = [{ name = 'ttl-expiry', key = '" + pattern + "' }]");
    EXPECT_THAT(broken(), Contains("conservation"));
    EXPECT_EQ(count_lines(ran.err, "marker gone") > 0, markers);
    EXPECT_EQ(count_lines(ran.err, "stock gone") > 0, !markers);
  }
}

TEST_F(Sale, BadInputNamesTheFileAndTheCause) {
  const std::string refunds = "stock.refund_share = 0.2";
  const auto refund_with = [](const std::string& file) {
    return "refund = function(c) return c:eval(script('" + file + "')) end";
  };
  write("app/refund.lua", "local a = 1\nreturn a +* 2\n");
  EXPECT_TRUE(ended(run_own(refund_with("app/refund.lua"), refunds), 2,
                    "app/refund.lua:2: the server cannot compile"));
  EXPECT_TRUE(
      ended(run_own(refund_with("app/gone.lua"), refunds), 2, "there is no script file app/gone.lua"));
  EXPECT_TRUE(
      ended(run_own("read = function() return 'many' end"), 2, "own.lua:10: `read` returned \"many\""));
  EXPECT_TRUE(ended(run_own("summary = script('app/refund.lua')"), 2, "app/refund.lua:2: the server"));
  EXPECT_TRUE(ended(run_own("read = function() end"), 2, "own.lua:10: `read` returned nothing"));
  EXPECT_TRUE(ended(run_own("", refunds), 2, "s.toml:4: refund_share needs a `refund` function"));
  EXPECT_TRUE(ended(run_own("", "stock.per_user = 1"), 2, "s.toml:4: per_user needs users"));
}

TEST_F(Sale, AnErrorInsideVerifyIsNeverAPass) {
  const std::string lenient = "require = 'conservation'";
  EXPECT_TRUE(
      ended(run_own("verify = function(c, calls) return calls.no.such end", lenient), 2, "own.lua:10"));
  EXPECT_TRUE(ended(run_own("verify = function(c) c:call('NOPE') end"), 1, "unknown command"));
  EXPECT_TRUE(ended(run_own("verify = function(c) c:call('NOPE') end", lenient), 3, "unknown command"));
  EXPECT_TRUE(ended(run_own("verify = function(c) c:call('BLPOP', 'idle', 0) end", lenient), 3,
                    "verify did not run to its end"));
  const std::string sometimes =
      "verify = function(c, calls) if #calls % 5 == 0 then error({ message = 'oops' }) end end";
  EXPECT_TRUE(ended(run_own(sometimes), 3, "oops"));
}

TEST_F(Sale, ALimiterInWholeSecondsIsAnAlarmOnlyWithoutItsResolution) {
  write("seconds.lua", R"(return { workload = "limiter", contract = "sliding", allow = function(c, request)
    return c:eval([[
      local now = redis.call('TIME')[1]
      redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - ARGV[2])
      return redis.call('ZCARD', KEYS[1]) < tonumber(ARGV[1]) and redis.call('ZADD', KEYS[1], now, ARGV[3])
    ]], { request.key }, { request.limit, request.window_ms / 1000, request.id }) == 1
  end })");
  EXPECT_TRUE(ended(run("./seconds.lua", "", "limiter"), 1));
  EXPECT_EQ(broken(), Names{"rate-bound"});
  EXPECT_TRUE(ended(run("./seconds.lua", "faults = 'client'\nlimiter.resolution = '1s'", "limiter"), 0));
  EXPECT_EQ(check("rate-bound")["result"], "held");
}

TEST_F(Sale, ABucketIsHeldToItsBurstAndItsCosts) {
  EXPECT_TRUE(ended(run("limiter/bucket", "limiter = { burst = 9, max_cost = 4 }", "limiter"), 0));
  EXPECT_EQ(check("rate-bound")["result"], "held");
  const auto bucket_with = [&](const std::string& oversight) {
    write("bucket.lua", "local bucket = load(script('" LOCKSTEP_SOURCE_DIR
                        "/lua/limiter/bucket.lua'))()\n"
                        "return { workload = 'limiter', contract = 'bucket', allow = function(c, request)\n" +
                            oversight + "\nreturn bucket.allow(c, request) end }");
    return "./bucket.lua";
  };
  for (const auto& [oversight, setting] : {std::pair{"request.burst = request.limit", "limiter.burst = 2"},
                                           std::pair{"request.cost = 1", "limiter.max_cost = 3"}}) {
    EXPECT_TRUE(ended(run(bucket_with(oversight), "", "limiter"), 0));
    EXPECT_TRUE(ended(run(bucket_with(oversight), setting, "limiter"), 1));
    EXPECT_EQ(broken(), Names{"rate-bound"}) << setting;
  }
}

}  // namespace
}  // namespace lockstep::testing
