#include "base/text.hpp"
#include "scenario/library.hpp"
#include "scenario/project.hpp"

namespace lockstep {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// A scenario from its third line on, and how its error must open.
using Cases = std::vector<std::pair<std::string, std::string>>;

class Refusals : public ::testing::Test, public Project {
 protected:
  void expect_refused(const RecipeTraits& traits, const Cases& cases) const {
    for (const auto& each : cases) {
      EXPECT_THAT(refusal_of([&] { return plan(traits, each.first); }), StartsWith(each.second))
          << each.first;
    }
  }
  void expect_refused(const Schema& workload, const Cases& cases) const {
    expect_refused(plain_recipe(workload), cases);
  }
  [[nodiscard]] std::string of_file(const std::string& text) const {
    return refusal_of([&] { return load(text); });
  }
  [[nodiscard]] std::string of_flags(const scenario::Overrides& overrides) const {
    return refusal_of([&] { return load(lock::schema, "", overrides); });
  }
};

TEST_F(Refusals, UnknownNamesGetTheNearestValidOne) {
  expect_refused(
      lock::schema,
      {{"clinets = 3", R"(s.toml:3: unknown key "clinets"; did you mean "clients"?)"},
       {"rate = 0", "s.toml:3: rate must be from 0.001 to 10000000, not 0"},
       {"rate = nan", "s.toml:3: rate must be from"},
       {"rate = [{ rate = 5, durration = '1s' }]",
        R"(s.toml:3: unknown key "durration" in rate; did you mean "duration"?)"},
       {"mode = 'live'\nduration = '2s'\nrate = { rate = 5, duration = '1s' }",
        "s.toml:4: duration is 2s, but the steps of rate last 1s"},
       {"mode = 'live'\nrate = [{ rate = 5, duration = '5s' }, 7]",
        "s.toml:4: a duration of 5s leaves no time"},
       {"min_iterations = -1", "s.toml:3: min_iterations must be a whole number from 0 to"},
       {"mode = 'live'\nrate = 5\nmin_iterations = 9", "s.toml:5: rate and duration already fix the number"},
       {"mode = 'live'\nfaults = 'client'\nmin_iterations = 9\nsweep = true",
        "s.toml:6: a sweep ends when it has tried every point"},
       {"lock.key_choice = 'zipf'", R"(s.toml:3: key_choice = "zipf" needs keys = 2 or more)"},
       {"lock.hot_share = 0.5", R"(s.toml:3: hot_share needs key_choice = "hot")"},
       {"lock = { keys = 4, key_choice = 'hot', hot_keys = 4 }",
        "s.toml:3: lock.hot_keys must be a whole number from 1 to 3"},
       {"[lock]\ntll = '1s'", R"(s.toml:4: unknown key "tll" in lock; did you mean "ttl"?)"},
       {"[lock]\nlimit = 3", R"(s.toml:4: unknown key "limit" in lock)"},
       {"mode = 'liev'", R"(s.toml:3: unknown mode "liev"; did you mean "live"?)"},
       {"faults = [\n'delay',\n'gc_puase']",
        R"(s.toml:5: unknown fault or profile "gc_puase"; did you mean "gc-pause"?)"},
       {"faults = 'clasic'", R"(s.toml:3: unknown fault or profile "clasic"; did you mean "classic"?)"},
       {"require = 'progres'", R"(s.toml:3: unknown check "progres"; did you mean "progress"?)"},
       {"[tolerate]\nprogres = 'delay'", R"(s.toml:4: unknown check "progres")"},
       {"[tolerate]\nprogress = 'dleay'", R"(s.toml:4: unknown fault or profile "dleay")"},
       {"topology = 'singel'", R"(s.toml:3: unknown topology "singel"; did you mean "single"?)"},
       {"topology = 'cluster'", R"(s.toml:3: the servers of the topology "cluster" talk to each other)"}});
  expect_refused(limiter::schema, {{"limiter.contract = 'slide'", R"(s.toml:3: unknown contract "slide")"}});
  EXPECT_EQ(of_file("workload = 'lokc'"), R"(s.toml:1: unknown workload "lokc"; did you mean "lock"?)");
  EXPECT_EQ(of_file("worklaod = 'lock'"), R"(s.toml:1: unknown key "worklaod"; did you mean "workload"?)");
  EXPECT_THAT(of_file(""), StartsWith("s.toml: the scenario needs a workload"));
}

TEST_F(Refusals, KeysInTheWrongPlace) {
  expect_refused(lock::schema,
                 {{"ttl = '1s'", R"(s.toml:3: "ttl" belongs in [lock])"},
                  {"[lock]\nclients = 3", R"(s.toml:4: "clients" is a top-level key; move it above)"},
                  {"[stock]\ninitial = 3", "s.toml:3: [stock] is another workload's table"},
                  {"require = 'rate-bound'", "s.toml:3: rate-bound is not a check of the lock workload"},
                  {"tolerate.rate-bound = 'delay'", "s.toml:3: rate-bound is not a check of the lock"},
                  {"expect.'mine.lua' = 'rate-bound'", "s.toml:3: rate-bound is not a check of the lock"}});
}

TEST_F(Refusals, ATopLevelKeyBelowAnotherTableOfNames) {
  expect_refused(lock::schema, {{"[tolerate]\nclients = 3", R"(s.toml:4: "clients" is a top-level key)"},
                                {"[expect]\nseed = 3", R"(s.toml:4: "seed" is a top-level key)"}});
}

TEST_F(Refusals, WrongTypesAndRanges) {
  expect_refused(
      lock::schema,
      {{"clients = '3'", R"(s.toml:3: clients must be a whole number from 1 to 10000, not the text "3")"},
       {"clients = 0", "s.toml:3: clients must be a whole number from 1 to 10000, not 0"},
       {"clients = 2.5", "s.toml:3: clients must be a whole number from 1 to 10000, not the decimal 2.5"},
       {"seed = 9007199254740992", "s.toml:3: seed must be a whole number from 0 to 9007199254740991"},
       {"lock = 3", "s.toml:3: lock must be a table, not 3"},
       {"options = [1]", "s.toml:3: options must be a table, not a list"},
       {"options.x = nan", "s.toml:3: options.x must be a finite number"},
       {"options.x = 2024-01-01", "s.toml:3: options.x is a date or a time"},
       {"options.x = " + std::string(20, '[') + std::string(20, ']'), "s.toml:3: options are nested over 16"},
       {"options.x = " + std::string(40, '[') + std::string(40, ']'), "s.toml:3: values are nested over 32"},
       {"faults = [['delay']]", "s.toml:3: faults must be text, not a list"},
       {"require = []", "s.toml:3: require is empty, so nothing could fail"},
       {"lock.key = ''", "s.toml:3: the key template is empty"}});
}

TEST_F(Refusals, Durations) {
  expect_refused(lock::schema,
                 {{"lock.ttl = 30", "s.toml:3: lock.ttl needs a unit"},
                  {"lock.ttl = '1.5'", "s.toml:3: lock.ttl needs a unit"},
                  {"lock.ttl = '30sec'", "s.toml:3: lock.ttl must be a duration such as"},
                  {"lock.ttl = '1m30s'", "s.toml:3: lock.ttl must be a duration such as"},
                  {"lock.ttl = '1,5s'", "s.toml:3: lock.ttl must be a duration such as"},
                  {"lock.ttl = '0s'", "s.toml:3: lock.ttl must be from 1ms to 24h, not 0s"},
                  {"lock.ttl = '99999999999999999999h'", "s.toml:3: lock.ttl must be from 1ms to 24h"},
                  {"lock.ttl = '1.5ms'", "s.toml:3: lock.ttl must be whole milliseconds"},
                  {"think = '-1s'", "s.toml:3: think must be from 0s to 48h"}});
}

TEST_F(Refusals, BrokenTomlNamesItsLineAndMissingQuotes) {
  EXPECT_THAT(of_file("workload = 'lock'\r\n[lock]\r\nttl = 30s # long\r\n"),
              AllOf(StartsWith("s.toml:3: not valid TOML"), EndsWith(R"(text goes in quotes: "30s")")));
  EXPECT_THAT(of_file("workload = lock"), EndsWith(R"(text goes in quotes: "lock")"));
  EXPECT_THAT(of_file("seed = 1\nseed = 2"), AllOf(StartsWith("s.toml:2:"), HasSubstr("seed")));
  EXPECT_THAT(of_file("workload = 'lock\x1b[2J'"), ::testing::Not(HasSubstr("\x1b")));
}

TEST_F(Refusals, AKeyOfVeryManyPartsDoesNotOverflowTheStack) {
  const auto key_of = [](std::size_t parts) { return joined(std::vector<std::string>(parts, "a"), "."); };
  EXPECT_EQ(of_file(key_of(10'001) + " = 1"), "s.toml:1: values are nested over 32 deep");
  EXPECT_EQ(of_file(key_of(200'000) + " = 1"), "s.toml: the file holds over 10000 dots");
  EXPECT_THAT(of_flags({.sets = {key_of(200'000) + "=1"}}), HasSubstr("write KEY=VALUE"));
}

TEST_F(Refusals, FlagsAreNamed) {
  EXPECT_EQ(of_flags({.sets = {"lock.tll=2s"}}),
            R"(--set lock.tll: unknown key "tll" in lock; did you mean "ttl"?)");
  EXPECT_THAT(of_flags({.sets = {"ttl=2s"}}), EndsWith(R"(did you mean "lock.ttl"?)"));
  EXPECT_THAT(of_flags({.sets = {"lock.ttl"}}), StartsWith("--set lock.ttl: write KEY=VALUE"));
  EXPECT_THAT(of_flags({.sets = {"lock..ttl=2s"}}), StartsWith("--set lock..ttl: write KEY=VALUE"));
  EXPECT_THAT(of_flags({.sets = {"lock.ttl=2"}}), StartsWith("--set lock.ttl: lock.ttl needs a unit"));
  EXPECT_THAT(of_flags({.sets = {"workload.x=2"}}), StartsWith("--set workload.x: workload is not a table"));
  EXPECT_THAT(of_flags({.sets = {"options.x=[1,"}}), StartsWith("--set options.x: [1, is not a valid TOML"));
  EXPECT_THAT(of_flags({.sets = {"prefix=\xff"}}), HasSubstr("not UTF-8"));
  EXPECT_THAT(of_flags({.clients = "many"}), StartsWith("--clients many: clients must be a whole number"));
  EXPECT_THAT(of_flags({.seed = "-1"}), StartsWith("--seed -1: seed must be a whole number from 0"));
  EXPECT_THAT(of_flags({.duration = "5"}), StartsWith("--duration 5: duration needs a unit"));
  EXPECT_THAT(of_flags({.mode = "7"}), StartsWith(R"(--mode 7: unknown mode "7")"));
  EXPECT_THAT(of_flags({.require = ""}), StartsWith("--require '': require is empty"));
  EXPECT_THAT(of_flags({.faults = "none,delay"}), StartsWith(R"(--faults none,delay: "none" cannot be)"));
  EXPECT_THAT(of_flags({.recipes = {"gone.lua"}}), StartsWith("--recipe gone.lua: there is no recipe file"));
}

// An unset shell variable must not turn a gate into a run without faults.
TEST_F(Refusals, AnEmptyFaultsFlag) {
  EXPECT_THAT(of_flags({.faults = ""}), StartsWith("--faults '': no fault is named"));
}

TEST_F(Refusals, Recipes) {
  const std::string opening = "workload = 'lock'\n";
  EXPECT_THAT(of_file(opening), StartsWith("s.toml: no recipe to test"));
  EXPECT_THAT(of_file(opening + "recipes = []"), StartsWith("s.toml:2: no recipe to test"));
  EXPECT_EQ(of_file(opening + "recipes = 'mine'"),
            R"(s.toml:2: unknown recipe "mine"; did you mean "mine.lua"?)");
  EXPECT_EQ(of_file(opening + "recipes = ['mine.lua', './mine.lua']"),
            R"(s.toml:2: the recipe "./mine.lua" is listed twice)");

  const scenario::Scenario scenario = load(lock::schema, "");
  EXPECT_THAT(
      refusal_of([&] { return scenario.plan(scenario.recipes()[0], plain_recipe(stock::schema), redis_7); }),
      StartsWith("s.toml:1: this scenario's workload is lock, but mine.lua is a stock recipe; run it"));
}

TEST_F(Refusals, ContradictionsOfLocks) {
  expect_refused(
      lock::schema,
      {{"lock.keys_per_call = 2", "s.toml:3: keys_per_call is 2, but mine.lua is not a joint lock"},
       {"[lock]\nkeys = 2\nkeys_per_call = 3", "s.toml:5: keys_per_call is 3, but keys is only 2"},
       {"[lock]\nkeys = 2\nkey = 'k'", R"(s.toml:5: the template "k" gives all 2 keys the same)"}});
  expect_refused(lock_recipe({lock::joint}),
                 {{"lock.keys = 1", "s.toml:3: mine.lua is a joint lock and takes 2 keys"},
                  {"lock.key = 'k'", R"(s.toml:3: the template "k" gives all 3 keys)"}});
}

TEST_F(Refusals, ContradictionsOfStock) {
  expect_refused(
      stock::schema,
      {{"stock.refund_share = 0.1", "s.toml:3: refund_share needs a `refund` function, and mine.lua"},
       {"stock.per_user = 1", "s.toml:3: per_user needs users"},
       {"stock.duplicate_share = 1", "s.toml:3: stock.duplicate_share must be at least 0 and below 1"},
       {"stock.duplicate_share = nan", "s.toml:3: stock.duplicate_share must be at least 0"},
       {"[stock]\nmax_quantity = 2\nquantities = [1]", "s.toml:5: give quantities or max_quantity"},
       {"stock.quantities = []", "s.toml:3: stock.quantities must list from 1 to 1000"},
       {"stock.quantities = [80, 50]", "s.toml:3: every quantity is above the initial stock of 20"}});
  expect_refused({.workload = &workload_of(stock::schema), .functions = {stock::ops::transfer}},
                 {{"stock.keys = 1", "s.toml:3: mine.lua has a `transfer` function, which needs keys = 2"},
                  {"stock.keys_per_call = 2", "s.toml:3: keys_per_call needs a `deduct` function"}});
}

TEST_F(Refusals, ContradictionsOfLimiters) {
  expect_refused({.workload = &workload_of(limiter::schema)},
                 {{"", "s.toml: mine.lua does not say what it promises; put contract"},
                  {"[limiter]\ncontract = 'fixed'\nburst = 9\nmax_cost = 6",
                   "s.toml:6: max_cost is 6, but with a limit of 5"},
                  {"[limiter]\ncontract = 'bucket'\nburst = 2\nmax_cost = 3",
                   "s.toml:6: max_cost is 3, but with a burst of 2"}});
}

TEST_F(Refusals, Selectors) {
  const auto selector = [](const std::string& fields) { return "faults = [{ " + fields + " }]"; };
  expect_refused(
      stock::schema,
      {{"faults = 'overstay'", "s.toml:3: overstay cannot apply to the stock workload"},
       {selector("name = 'gc-pause', at = 'section'"), R"(s.toml:3: gc-pause at "section" cannot apply)"},
       {selector("at = 'reply'"), R"(s.toml:3: faults needs the key "name")"},
       {selector("name = 'client'"),
        R"(s.toml:3: "client" is a profile, and only a single fault takes a selector)"},
       {selector("name = 'delay', comand = 'GET'"),
        R"(s.toml:3: unknown key "comand" in faults; did you mean)"},
       {selector("name = 'delay', at = 'birth'"),
        R"(s.toml:3: delay cannot be injected at "birth", only at request and)"},
       {selector("name = 'cancel', duration = '1s'"), "s.toml:3: cancel takes no duration"},
       {selector("name = 'delay', duration = '-1s'"), "s.toml:3: faults.duration must be from 1us to 48h"},
       {selector("name = 'clock-skew', duration = '0s'"), "s.toml:3: an offset of zero is no fault"},
       {selector("name = 'delay', nth = 1, chance = 0.5"), "s.toml:3: give nth or chance, not both"},
       {selector("name = 'delay', chance = 0"), "s.toml:3: chance must be above 0 and at most 1"},
       {selector("name = 'delay', client = 4"), "s.toml:3: faults.client must be a whole number from 1 to 3"},
       {selector("name = 'delay', command = 'SCRIPT LOAD'"), "s.toml:3: command must be one command's name"},
       {selector("name = 'clock-skew', key = 'k'"), "s.toml:3: clock-skew is never injected at a command"},
       {selector("name = 'gc-pause', at = 'between-calls', command = 'GET'"),
        "s.toml:3: there is no command at"},
       {"tolerate.progress = [{ name = 'delay' }]", "s.toml:3: tolerate.progress takes names"}});
}

TEST_F(Refusals, Profiles) {
  write("a.toml", "faults = 'more/b.toml'");
  write("more/b.toml", "faults = ['delay',\n'../a.toml']");
  write("typo.toml", "summary = ''\nfault = 'delay'");
  write("empty.toml", "");
  expect_refused(lock::schema,
                 {{"faults = 'a.toml'", R"(more/b.toml:2: the profile "../a.toml" includes itself)"},
                  {"faults = 'typo.toml'", R"(typo.toml:2: unknown key "fault"; did you mean "faults"?)"},
                  {"faults = 'empty.toml'", R"(empty.toml: needs the key "faults")"},
                  {"faults = 'gone.toml'", "s.toml:3: there is no profile file gone.toml"}});
}

TEST_F(Refusals, Expectations) {
  const auto on = [](const std::string& server) {
    return "expect.'mine.lua' = { violates = [], server = '" + server + "' }";
  };
  expect_refused(
      lock::schema,
      {{"[expect]\n'mien.lua' = []",
        R"(s.toml:4: [expect] names "mien.lua", which is not among the recipes; did you mean "mine.lua"?)"},
       {"[expect]\n'./mine.lua' = []\n'mine.lua' = []",
        R"(s.toml:5: [expect] names the recipe "mine.lua" twice)"},
       {"expect.'mine.lua' = { server = '<7' }", R"(s.toml:3: expect.mine.lua needs the key "violates")"},
       {"expect.'mine.lua' = [{ violates = [] }, { violates = [] }]", "s.toml:3: this case is never reached"},
       {on("valky"), R"(s.toml:3: unknown server "valky"; did you mean "valkey"?)"},
       {on(""), "s.toml:3: server must be like"},
       {on("=>7"), "s.toml:3: server must be like"},
       {on("<7."), "s.toml:3: server must be like"},
       {on("7.0.1.2"), "s.toml:3: server must be like"},
       {on("<7 redis"), "s.toml:3: server must be like"}});
}

TEST_F(Refusals, Arguments) {
  write("plain/readme.txt", "");
  write("sale.toml", "");
  EXPECT_EQ(refusal_of([] { scenario::find_scenarios("plain"); }),
            "the folder plain holds no scenario (*.toml)");
  EXPECT_THAT(refusal_of([] { scenario::find_scenarios("sale"); }), EndsWith(R"(did you mean "sale.toml"?)"));
  EXPECT_EQ(refusal_of([] { scenario::find_scenarios(""); }), "the name of a scenario is empty");
  EXPECT_THAT(refusal_of([] { scenario::Scenario::load("gone.toml", {}); }),
              StartsWith("cannot read gone.toml"));
}

}  // namespace
}  // namespace lockstep
