#include <fmt/format.h>

#include "base/time.hpp"
#include "check/fault_hits.hpp"
#include "check/lease/holds.hpp"
#include "check/lease/lock_attempt.hpp"
#include "check/suite.hpp"
#include "workloads/lock/lock.hpp"
#include "workloads/lock/takers.hpp"

namespace lockstep::inline workloads::lock {

namespace {

std::vector<Argument> hold_arguments() {
  return {{"keys", [](const Call&, const Rules&) -> Argument::Value { return Argument::AllKeys(); }},
          {"token", argument::subject},
          {"wait_ms",
           [](const Call& call, const Rules& rules) -> Argument::Value {
             return whole_ms(call.wait.value_or(rules.wait));
           }},
          {"permits", argument::of<permits>},
          {"mode", [](const Call& call, const Rules&) -> Argument::Value {
             if (access_of(call) == Access::exclusive) return {};
             return std::string(name_of(access_of(call)));
           }}};
}

std::vector<Field> hold_fields() { return {{"mode", 0, Field::Type::choice, 0, all_names<Access>()}}; }

std::string label_with_mode(const Call& call) {
  if (access_of(call) == Access::exclusive) return call.op->name;
  return fmt::format("{} to {}", call.op->name, name_of(access_of(call)));
}

}  // namespace

const OpSpec ops::acquire{.name = "acquire",
                          .code = 2,
                          .most_items = SIZE_MAX,
                          .subject = OpSpec::Subject::distinct,
                          .subject_prefix = "t",
                          .fields = hold_fields(),
                          .arguments = hold_arguments(),
                          .returns = OpSpec::Returns::yes_or_no,
                          .hold = OpSpec::Hold::opens,
                          .success = true,
                          .refusal_is_retry = true,
                          .label = label_with_mode};
const OpSpec ops::extend{.name = "extend",
                         .code = 3,
                         .use = OpSpec::Use::optional,
                         .most_items = SIZE_MAX,
                         .subject_prefix = "t",
                         .fields = hold_fields(),
                         .arguments = hold_arguments(),
                         .returns = OpSpec::Returns::yes_or_no,
                         .hold = OpSpec::Hold::extends};
const OpSpec ops::release{.name = "release",
                          .code = 4,
                          .most_items = SIZE_MAX,
                          .subject_prefix = "t",
                          .fields = hold_fields(),
                          .arguments = hold_arguments(),
                          .hold = OpSpec::Hold::closes};

const NoteSpec CounterAccess::spec{"counter",
                                   {{"token", 0, Field::Type::integer, std::nullopt},
                                    {"key", 1, Field::Type::key, std::nullopt},
                                    {"write", 2, Field::Type::flag},
                                    {"accepted", 3, Field::Type::flag, 1},
                                    {"count", 4, Field::Type::integer, std::nullopt}}};

const Schema schema{
    .name = "lock",
    .ops = {ops::acquire, ops::extend, ops::release},
    .notes = {&CounterAccess::spec},
    .parameters = {declare(permits, {.least = 1, .most = 1'000, .in_history = true}),
                   declare(joint, {.in_scenario = false, .in_recipe = true}),
                   declare(reentrant, {.in_scenario = false, .in_recipe = true}),
                   declare(waits, {.in_scenario = false, .in_recipe = true}),
                   declare(renews, {.in_scenario = false, .in_history = true}),
                   declare(short_waits, {.in_scenario = false}),
                   declare(shared, {.in_scenario = false, .in_recipe = true, .in_history = true}),
                   declare(election, {.in_history = true}),
                   declare(elect_within,
                           {.most = Duration(std::chrono::hours(48)).count(), .in_history = true})},
    .has_sections = true};

namespace {

Duration default_wait(const Rules& rules) {
  if (!rules[waits]) return Duration::zero();
  return std::chrono::ceil<std::chrono::milliseconds>(rules[election] ? campaign_length(rules)
                                                                      : 2 * rules.time_scale());
}

bool must_outlast_slow_work(const Plan& plan) {
  const auto tolerated = plan.policy.tolerate.find("mutual-exclusion");
  return plan.requires_check("mutual-exclusion") && plan.has_fault("overstay") &&
         (tolerated == plan.policy.tolerate.end() || !contains(tolerated->second, "overstay"));
}

void check_election(const Plan& plan) {
  const Rules& rules = plan.settings.rules;
  if (!rules[election] && rules[elect_within] > Duration::zero())
    throw BadParameter("elect_within",
                       "elect_within bounds an election; set election = true, or leave it out");
  if (rules[election] && rules.of_service) {
    throw BadParameter("election",
                       "a leader must report each renewal and its loss, which a service cannot; leave "
                       "election out, and test its lease with [service.extend]");
  }
  if (rules[election] && (rules[permits] > 1 || rules[shared] || plan.settings.keys_per_call > 1)) {
    throw BadParameter(
        "election", fmt::format("an election has one leader of one key, so {} cannot be shared, have several "
                                "permits or take several keys per call",
                                plan.recipe));
  }
}

void configure(Plan& plan, Given& given) {
  Rules& rules = plan.settings.rules;
  const int per_call = plan.settings.keys_per_call =
      static_cast<int>(given.keys_per_call.value_or(rules[joint] ? 2 : 1));
  given.keys = given.keys.value_or(Given::overlapping_keys(per_call));
  rules.wait = given.wait.value_or(default_wait(rules));
  rules.parameters.set(renews, rules[election] || must_outlast_slow_work(plan));
  rules.parameters.set(short_waits, contains(plan.varied, "wait"));
  if (per_call >= 2 && !rules[joint]) {
    throw BadParameter(
        "keys_per_call",
        fmt::format("keys_per_call is {}, but {} is not a joint lock; if it takes all of lock.keys, "
                    "give it `joint = true`, and otherwise set keys_per_call = 1",
                    per_call, plan.recipe));
  }
  check_election(plan);
  if (!rules[shared] && plan.requires_check("no-starvation")) {
    throw BadParameter("shared",
                       fmt::format("no-starvation is required, but {} is no read-write lock; if it follows "
                                   "lock.mode, give it `shared = true`",
                                   plan.recipe));
  }
  if (rules[shared] && rules[permits] > 1) {
    throw BadParameter("permits",
                       fmt::format("{} is shared, so it admits any number of readers or one writer; "
                                   "leave permits out",
                                   plan.recipe));
  }
  if (given.keys < per_call) {
    throw BadParameter("keys",
                       fmt::format("{} is a joint lock and takes 2 keys per call, but keys is only {}; "
                                   "raise keys, or set keys_per_call = 1",
                                   plan.recipe, *given.keys));
  }
}

void fit(Plan& plan, const std::optional<Usage>& /*usage*/) {
  if (plan.is_open("wait")) plan.settings.rules.wait = default_wait(plan.settings.rules);
  if (plan.settings.rules[election] && plan.traits.has(ops::extend))
    plan.not_tested.emplace_back("`extend`: a leader must renew its lease by itself");
}

bool calls(const Plan& plan, Op op) { return op != ops::extend || !plan.settings.rules[election]; }

void choose_variations(VariedSettings& varied) {
  Plan& plan = varied.plan;
  Rules& rules = plan.settings.rules;
  if (rules[election]) return;
  if (rules[joint] && varied.can_add_keys()) varied.add_if_open("keys_per_call");
  // Most locks have one permit, and that is no gap.
  if (varied.usage.reads.contains("permits") && !rules[shared] && varied.open("clients") &&
      !plan.requires_check("no-lost-update"))
    varied.add_if_open("permits");
  // Only prompt-grant says how long a waiter may pause, and so how late it may notice that its time is up.
  if (rules[waits] && plan.requires_check("prompt-grant")) varied.add_if_open("wait");
  rules.parameters.set(short_waits, contains(plan.varied, "wait"));
  if (!rules[waits] && !rules[joint] && plan.requires_check("prompt-grant"))
    plan.not_tested.emplace_back("waiting: it does not declare `waits`");
  if (varied.open("think") && plan.has_fault("overstay")) varied.add("slow-thinking");
}

int fewest_clients(const Parameters& parameters) { return parameters[permits] + 2; }

std::string set_permits(Plan& plan, std::int64_t count) {
  Settings& settings = plan.settings;
  settings.rules.parameters.set(permits, static_cast<int>(count));
  settings.clients = std::max(settings.clients, fewest_clients(settings.rules.parameters));
  return std::to_string(count);
}

// So that the rivals are still there when a long `overstay` ends.
std::string think_slowly(Plan& plan, std::int64_t /*on*/) {
  plan.settings.slow_thinking = true;
  return "";
}

void add_alternatives(const Plan& plan, std::vector<Alternative>& alternatives) {
  if (!plan.is_open("grant_within") || !plan.requires_check("prompt-grant")) return;
  const Duration later = plan.settings.rules.time_scale() / 2;
  alternatives.push_back({"--set lock.grant_within=" + write_duration(later), plan});
  alternatives.back().plan.settings.rules.grant_within = later;
}

void share_trackers(std::vector<Check*>& checks) {
  share<Holds>(checks);
  share<Takers>(checks);
}

std::vector<OptionalSetting> optional_settings(const Plan& /*plan*/) {
  return {{{"permits"}, "--set lock.permits=1"}};
}

class LockDemand final : public Demand {
 public:
  // A shared lock must also have been shared, or one that only excludes could pass.
  bool feed(const Rules& rules, const Event& event) override {
    if (rules[shared]) hits_.feed(event);
    if (const Call* call = invoked(event)) {
      if (call->op == ops::acquire) ask(rules, event, *call);
      if (Want* want = call->op == ops::release ? wants_.find(call->subject) : nullptr)
        want->reads_until = -never;
    } else if (const Complete* done = completed(event)) {
      Want* want = done->call.op == ops::acquire || done->call.op == ops::release
                       ? wants_.find(done->call.subject)
                       : nullptr;
      if (want != nullptr && done->call.op == ops::acquire && done->outcome == Outcome::ok) {
        if (is_reader(*want)) read(*want, promised_until(*done, rules), event.time);
      } else if (want != nullptr && --want->depth == 0) {
        drop(*want);
      }
    } else if (event.as<Crashed>() != nullptr) {
      for (const std::int64_t token : wants_.orphan(event.process)) drop(*wants_.find(token));
    }
    return contended_ && (read_together_ || !rules[shared]);
  }

 private:
  struct Want : LockAttempt {
    int depth = 1;
    Time reads_until = -never;
  };
  struct Wanted {
    int readers = 0;
    int others = 0;
    std::int64_t last_reader = -1;  // its token
    int& by(const auto& call) { return is_reader(call) ? readers : others; }
  };

  void ask(const Rules& rules, const Event& event, const Call& call) {
    if (Want* nesting = wants_.find(call.subject)) {
      ++nesting->depth;
      return;
    }
    for (const Key key : wants_.add(event, call).keys) {
      Wanted& wanted = wanted_[key];
      ++wanted.by(call);
      contended_ |= rules[shared] ? wanted.readers > 0 && wanted.others > 0 : wanted.others > rules[permits];
    }
  }

  // Any lock lets two readers in if the lease of either has run out, or has been cut short by a fault.
  void read(Want& want, Time until, Time now) {
    want.reads_until = until;
    for (const Key key : want.keys) {
      const auto holds = [&](const Want* reader) {
        return reader != nullptr && reader->reads_until > now + clock_slack &&
               !hits_.on_call(reader->process, key, reader->started);
      };
      const Want* other = wants_.find(std::exchange(wanted_[key].last_reader, want.token));
      read_together_ |= other != &want && holds(other) && holds(&want);
    }
  }

  void drop(Want& want) {
    for (const Key key : want.keys) --wanted_[key].by(want);
    wants_.erase(want);
  }

  bool contended_ = false;
  bool read_together_ = false;
  FaultHits hits_;
  LockAttempts<Want> wants_;
  IdMap<Key, Wanted> wanted_;
};

std::unique_ptr<Demand> make_demand(const Rules& /*rules*/) { return std::make_unique<LockDemand>(); }

}  // namespace
}  // namespace lockstep::inline workloads::lock

namespace lockstep::inline workloads {

const Workload& lock_workload() {
  using namespace lock;
  static const Workload workload{
      .schema = &schema,
      .argument = "lock",
      .driver = make_driver,
      .checks =
          {.kinds = {lease_exclusion(), mutual_exclusion(), no_lost_update(), fence_order(), prompt_grant(),
                     wait_time(), no_lost_hold(), no_starvation(), new_leader(), steps_down(),
                     progress([](const Rules& rules) { return rules[permits] == 1 && !rules[shared]; }),
                     no_unexplained_error(), no_false_refusal(make_no_false_refusal), verify()},
           .demand = make_demand,
           .low_demand =
               "no key was ever wanted by more clients than it has permits, or, if the lock is shared, no "
               "reader met both a writer and another reader that held it; "
               "raise clients or lock.hold, or lower lock.keys or think",
           .share = share_trackers,
           .usual_fix = usual_fix},
      .shared_keys = {"keys_per_call", "hold", "lease", "wait", "grant_within"},
      .fewest_clients = fewest_clients,
      .configure = configure,
      .fit = fit,
      .calls = calls,
      .choose_variations = choose_variations,
      .sizes = {{"permits", 0.4, {2, 3}, 2, set_permits, true}},
      .shapes = {{"slow-thinking", 0.15, {1}, 0, think_slowly}},
      .warning_sign = equal_releases,
      .optional_settings = optional_settings,
      .alternatives = add_alternatives};
  return workload;
}

}  // namespace lockstep::inline workloads
