#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "base/time.hpp"
#include "scenario/project.hpp"
#include "support/property.hpp"

namespace lockstep {
namespace {

using testing::below;
using ::testing::StartsWith;

bool same(const Option& left, const Option& right);

bool same(const Option::List& left, const Option::List& right) {
  return std::ranges::equal(left, right,
                            [](const Option& one, const Option& other) { return same(one, other); });
}

bool same(const Option::Table& left, const Option::Table& right) {
  return left.names == right.names && same(left.values, right.values);
}

bool same(const auto& left, const auto& right) { return left == right; }

bool same(const Option& left, const Option& right) {
  return left.value.index() == right.value.index() &&
         std::visit(
             [&]<typename Type>(const Type& value) { return same(value, std::get<Type>(right.value)); },
             left.value);
}

// The bindings stop compiling when a field is added, so none can be left out of the round trip unnoticed.
auto fields_of(const FaultSpec& spec) {
  const auto& [kind, by_name, at, command, key, client, nth, chance, duration, max_ttl, how, nodes] = spec;
  return std::tie(kind, by_name, at, command, key, client, nth, chance, duration, max_ttl, how, nodes);
}

auto fields_of(const Plan& plan) {
  const auto& [workload, rules, mode, layout, clients, clients_per_process, rate, warmup, key_choice, calls,
               duration, min_iterations, min_injections, open_ended, slow_thinking, think, hold, timeout,
               settle, keys_per_call, prefix, options] = plan.settings;
  const auto& [shape, exponent, hot_share, hot_keys] = key_choice;
  const auto& [required, named, tolerate, sources, refusals_tolerated_by_default] = plan.policy;
  return std::tie(plan.scenario, plan.recipe, plan.seed, plan.trials, required, named, tolerate, workload,
                  mode, layout.topology, clients, clients_per_process, warmup, shape, exponent, hot_share,
                  hot_keys, calls, duration, min_iterations, min_injections, think, hold, timeout, settle,
                  keys_per_call, prefix, plan.varied);
}

bool same(const Plan& left, const Plan& right) {
  const auto fields = [](const FaultSpec& spec) { return fields_of(spec); };
  const auto step = [](const RateStep& each) { return std::pair(each.iterations_per_s, each.length); };
  return std::ranges::equal(left.settings.rate, right.settings.rate, {}, step, step) &&
         spelt_out(left.settings.rules) == spelt_out(right.settings.rules) &&
         fields_of(left) == fields_of(right) && same(left.settings.options, right.settings.options) &&
         std::ranges::equal(left.faults, right.faults, {}, fields, fields);
}

using Choices = std::pair<std::string, std::vector<std::string>>;

// Each key is left out, or gets one of its values.
std::string some_of(const std::vector<Choices>& keys) {
  std::string text;
  for (const auto& [key, values] : keys) {
    if (below(2) == 1) text += fmt::format("{} = {}\n", key, values[below(std::ssize(values))]);
  }
  return text;
}

std::string any_duration() { return fmt::format("'{}.{:09}s'", 1 + below(100), below(1'000'000'000)); }
std::string any_whole_ms() { return fmt::format("'{}ms'", 1 + below(100'000)); }
std::string any_share() { return fmt::format("0.{:017}", 1 + below(99'999'999'999'999'999)); }

std::string any_top_level() {
  const std::string selector = fmt::format(
      "{{ name = 'delay', at = 'reply', command = 'get', key = '*', client = 1, chance = {}, duration = {} "
      "}}",
      any_share(), any_duration());
  return some_of({
      {"mode", {"'sim'", "'live'"}},
      {"seed", {"0", "9007199254740991"}},
      {"trials", {"7"}},
      {"clients", {"1", "50"}},
      {"calls", {"3"}},
      {"duration", {any_duration()}},
      {"warmup", {any_duration()}},
      // These two exclude each other.
      below(2) == 0 ? Choices{"rate", {"1000", "[0.5, 7, 1e6]", "[{ rate = 3, duration = '1ms' }, 9]"}}
                    : Choices{"min_iterations", {"0", "1000000000"}},
      {"min_injections", {"0", "7"}},
      {"think", {"'0s'", any_duration()}},
      {"timeout", {any_duration()}},
      {"settle", {any_duration()}},
      {"prefix", {"''", R"("é\u0000\"{n}")"}},
      {"faults",
       {"'all'", "['network', 'delay']", fmt::format("['pauses', {}]", selector),
        "{ name = 'ttl-expiry', max_ttl = '1h' }", "{ name = 'clock-skew', nth = 2, duration = '-1.5us' }"}},
      {"require", {"'no-false-refusal'", "['verify', 'progress']"}},
      {"tolerate.progress", {"[]", "['client', 'ttl-expiry']"}},
      {"expect.'mine.lua'", {"[]", "'no-false-refusal'"}},
      {"options.z", {"1.0", "1", "-9223372036854775808", "1e300", any_share(), "[]", "{}"}},
      {"options.'é.'", {"[true, 'x', [{ b = 1, a = {} }]]"}},
  });
}

std::string any_table(const Schema& workload) {
  std::string text = fmt::format("[{}]\n", workload.name) +
                     some_of({{"key", {"'{prefix}{t}{n}'"}},
                              {"keys",
                               {"3", "11", "5\nkey_choice = 'zipf'\nzipf_exponent = 1.1",
                                "5\nkey_choice = 'hot'\nhot_keys = 2\nhot_share = 0.7"}},
                              {"ttl", {"'24h'", any_whole_ms()}}});
  if (&workload == &lock::schema || &workload == &queue::schema)
    text += some_of({{"hold", {any_duration()}}});
  if (&workload == &lock::schema) {
    text += some_of({{"keys_per_call", {"1"}},
                     {"permits", {"1000"}},
                     {"wait", {"'0s'", any_whole_ms()}},
                     {"grant_within", {any_duration()}}});
  } else if (&workload == &stock::schema) {
    text += some_of({{"keys_per_call", {"3"}},
                     {"initial", {"1000"}},
                     {"retry_unknown", {"true"}},
                     {"refund_share", {any_share()}},
                     {"duplicate_share", {any_share()}},
                     {"users", {"4", "4\nper_user = 2"}}});
    text += below(2) == 0 ? some_of({{"max_quantity", {"9"}}}) : "quantities = [7, 2]";
  } else if (&workload == &limiter::schema) {
    text += some_of({{"limit", {"40"}},
                     {"burst", {"3"}},
                     {"max_cost", {"3"}},
                     {"oversized", {"true"}},
                     {"window", {any_whole_ms()}},
                     {"resolution", {any_duration()}},
                     {"contract", {"'bucket'", "'fixed'"}}});
  } else if (&workload == &queue::schema) {
    text += some_of({{"max_redeliveries", {"0", "3"}}, {"max_dead", {"0"}}});
  }
  return text;
}

TEST(Resolved, APlanComesBackExactly) {
  const Project project;
  testing::check_property(300, [&] {
    const Schema& workload = *all_workloads()[below(std::ssize(all_workloads()))]->schema;
    RecipeTraits traits = plain_recipe(workload);
    if (below(2) == 1) traits.functions.insert(Op::verify);
    if (&workload == &stock::schema) {
      traits.functions.insert(stock::ops::refund);
      if (below(2) == 1) traits.functions.insert(stock::ops::transfer);
    } else if (&workload == &lock::schema) {
      traits.declared.set(lock::joint, below(2) == 1);
      traits.declared.set(lock::waits, below(2) == 1);
    }
    std::string top_level = any_top_level();
    if (const CheckSuite& checks = workload_of(workload).checks; checks.find(refusals_check) == nullptr)
      boost::replace_all(top_level, refusals_check, checks.kinds.front().name);
    const Plan plan = project.plan(traits, top_level + any_table(workload));

    const std::string json = scenario::resolved_json(plan);
    RC_LOG(json);
    const scenario::Scenario restored = scenario::Scenario::from_resolved_json(json, "replay.json");
    const Plan again = restored.plan(restored.recipes().at(0), traits, redis_7);
    RC_ASSERT(same(plan, again));
    RC_ASSERT(!again.expected.has_value());
    RC_ASSERT(scenario::resolved_json(again) == json);
  });
}

TEST(Resolved, ADurationComesBackExactly) {
  testing::check_property(1000, [] {
    const Duration step =
        *rc::gen::element<Duration>(Duration(1), std::chrono::milliseconds(1), std::chrono::minutes(1));
    const Duration duration = step * *rc::gen::inRange(-1'000'000, 1'000'000);
    RC_ASSERT(parse_duration(write_duration(duration)).value_or(never).count() == duration.count());
  });
}

// Replay files hold this, so any change here but a new key breaks those that users have kept.
constexpr std::string_view sample =
    R"({"calls":12,"clients":3,"duration":"5s","faults":["gc-pause","overstay",{"name":"cancel","nth":2}],)"
    R"("lock":{"elect_within":"0s","election":false,"grant_within":"7500ms","key":"lock:{n}","keys":1,)"
    R"("keys_per_call":1,"permits":1,"ttl":"30s","wait":"0s"},"mode":"sim","options":{},)"
    R"("origin":{"named_checks":["progress"],"named_faults":[2],"scenario":"s"},"prefix":"lockstep:",)"
    R"("recipes":["mine.lua"],"require":["progress"],"seed":1,"timeout":"5s","tolerate":{},)"
    R"("topology":"single","trials":2000,"workload":"lock"})";

TEST(Resolved, SpellsOutEveryDefault) {
  const Plan plan = Project().plan(plain_recipe(lock::schema),
                                   "require = 'progress'\nfaults = ['pauses', { name = 'cancel', nth = 2 }]");
  EXPECT_EQ(scenario::resolved_json(plan), sample);
}

TEST(Resolved, DamagedJsonIsRefusedByItsOrigin) {
  const auto with = [](std::string_view from, std::string_view to) {
    std::string json(sample);
    json.replace(json.find(from), from.size(), to);
    return refusal_of([&] { scenario::Scenario::from_resolved_json(json, "r.json"); });
  };
  EXPECT_EQ(with("{", ""), "r.json: the scenario is not valid JSON");
  EXPECT_EQ(with(sample, "[]"), "r.json: the scenario must be a table, not a list");
  EXPECT_EQ(with("12", "null"), "r.json: calls cannot be null");
  EXPECT_EQ(with("12", "18446744073709551615"), "r.json: calls cannot be 18446744073709551615");
  EXPECT_EQ(with(R"(["mine.lua"])", "[]"), "r.json: a resolved scenario has exactly one recipe");
  EXPECT_THAT(with("[2]", "[3]"),
              StartsWith("r.json: origin.named_faults must be a whole number from 0 to 2"));
  EXPECT_THAT(with("gc-pause", "gc-paws"), StartsWith("r.json: unknown fault"));
  EXPECT_THAT(with("gc-pause", "ours.toml"), StartsWith("r.json: a resolved scenario names no profile"));
}

}  // namespace
}  // namespace lockstep
