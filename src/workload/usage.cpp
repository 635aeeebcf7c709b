#include "workload/usage.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "scenario/defaults.hpp"
#include "workload/variation.hpp"

namespace lockstep {
namespace {

using namespace std::chrono_literals;

// Every fault at every point takes some 150 TTLs or windows. Nobody should wait for many minutes unasked.
constexpr Duration longest_span_of_open_run = 2s;
// A TTL of more spans than this is no lease but a clean-up, like a sale's that lasts for a day.
constexpr int longest_ttl_in_spans = 10;

bool is_open(const Plan& plan, std::string_view key) { return contains(plan.open, key); }

bool expects_violation(const Plan& plan) { return plan.expected && !plan.expected->empty(); }

// A load test, a sweep, a known bug and a live run with its faults named each have a purpose that other
// settings could spoil.
bool varies(const Plan& plan) {
  const Settings& settings = plan.settings;
  if (!plan.vary || plan.exhaustive || plan.sweep || expects_violation(plan)) return false;
  if (settings.mode == Mode::sim || settings.open_ended) return true;
  return settings.rate.empty() && !std::ranges::all_of(plan.faults, &FaultSpec::by_name);
}

void fit_time_scale(Plan& plan, const std::optional<Usage>& usage) {
  Rules& rules = plan.settings.rules;
  const std::optional<Duration> lease = usage && is_open(plan, "lease") ? usage->lease : std::nullopt;
  // Less an allowance for drift, or plus a margin, it is still the TTL.
  if (lease && *lease >= 1ms && *lease <= longest_finite_lease &&
      (*lease < rules.ttl * 4 / 5 || *lease > rules.ttl * 5 / 4))
    rules.lease = *lease;

  const bool limiter = rules.workload == Workload::limiter;
  if (const Duration least = 8 * rules.round_trip;
      rules.span() < least && rules.lease == 0s && is_open(plan, limiter ? "window" : "ttl"))
    (limiter ? rules.window : rules.ttl) = (least / 100ms + 1) * 100ms;

  if (rules.workload != Workload::lock) return;
  if (is_open(plan, "grant_within")) rules.grant_within = scenario::default_grant_within(rules);
  if (is_open(plan, "wait") && plan.traits.waits) plan.settings.wait = scenario::default_wait(rules);
}

// Decides which settings are drawn, and says why the others are not.
class VariedSettings {
 public:
  VariedSettings(Plan& plan, const Usage& usage) : plan_(plan), usage_(usage) {}

  void choose() {
    const Workload workload = plan_.settings.rules.workload;
    // Even a limiter that never looks at its key must keep two of them apart.
    if (can_add_keys() && ((workload == Workload::limiter && !plan_.adapter) || reads("key", "several keys")))
      add("keys");
    if (workload == Workload::lock) choose_for_lock();
    if (workload == Workload::stock) choose_for_stock();
    if (workload == Workload::limiter) choose_for_limiter();
    if (workload == Workload::queue && open("think") && open("calls") && open("hold") &&
        has_fault("client-crash") && std::ranges::none_of(plan_.faults, &FaultSpec::by_name))
      add("backlog");
    add_if_open("clients");
    add_if_open("calls");
    add("one-client");
  }

 private:
  [[nodiscard]] bool open(std::string_view key) const { return is_open(plan_, key); }
  [[nodiscard]] bool requires_check(std::string_view check) const {
    return contains(plan_.policy.required, check);
  }
  [[nodiscard]] bool has_fault(std::string_view name) const {
    return std::ranges::any_of(plan_.faults, [&](const FaultSpec& spec) { return spec.kind->name == name; });
  }
  [[nodiscard]] bool can_add_keys() const {
    return open("keys") && plan_.key_template.find("{n}") != std::string::npos;
  }

  void add(std::string_view name) { plan_.varied.emplace_back(name); }
  void add_if_open(std::string_view key) {
    if (open(key)) add(key);
  }

  bool reads(std::string_view field, std::string_view otherwise_untested) {
    const auto has = [&](std::string_view name) { return usage_.reads.contains(name); };
    const bool in_items = field == "key" || field == "quantity";
    if (has(field) || (in_items && has("items")) || (field == "key" && has("keys"))) return true;
    leave_untested(otherwise_untested, field);
    return false;
  }

  void leave_untested(std::string_view what, std::string_view field) {
    if (usage_.reads_all) {
      plan_.not_tested.push_back(
          fmt::format("{}: the recipe reads `{}` only with all other fields", what, field));
      return;
    }
    plan_.not_tested.push_back(plan_.adapter ? fmt::format("{}: the adapter's `reads` has no `{}`", what,
                                                           field == "id" ? "order_id" : field)
                                             : fmt::format("{}: the recipe never reads `{}`", what, field));
  }

  void choose_for_lock() {
    if (plan_.traits.joint && open("keys_per_call") && can_add_keys()) add("keys_per_call");
    // Most locks have one permit, and that is no gap.
    if (usage_.reads.contains("permits") && open("clients") && !requires_check("no-lost-update"))
      add_if_open("permits");
    // Only prompt-grant says how long a waiter may pause, and so how late it may notice that its time is up.
    if (plan_.settings.waits && requires_check("prompt-grant")) add_if_open("wait");
    if (!plan_.traits.waits && !plan_.traits.joint && requires_check("prompt-grant"))
      plan_.not_tested.emplace_back("waiting: it does not declare `waits`");
    if (open("think") && has_fault("overstay")) add("slow-thinking");
  }

  void choose_for_stock() {
    const RecipeTraits& traits = plan_.traits;
    // A list of quantities is made to fit one stock.
    if (open("quantities")) {
      if (open("initial") && (!traits.has(Op::fill) || reads("initial", "other stocks"))) add("initial");
      if (open("max_quantity") &&
          reads("quantity", plan_.adapter || usage_.reads_all ? "large quantities" : "quantities above 1"))
        add("max_quantity");
    }
    if ((open("duplicate_share") || open("retry_unknown")) && reads("id", "resent orders")) choose_resends();
    if (!traits.has(Op::deduct)) return;
    if (open("keys_per_call") && can_add_keys()) {
      if (usage_.carts) add("keys_per_call");
      if (!usage_.carts) leave_untested("carts", usage_.reads.contains("items") ? "items[2]" : "items");
    }
    if (traits.has(Op::refund)) add_if_open("refund_share");
    choose_user_limit();
  }

  void choose_user_limit() {
    if (!open("per_user")) return;
    if (usage_.reads.contains("per_user")) {
      if (open("users") || plan_.settings.users > 0) add("per_user");
    } else if (plan_.settings.rules.per_user > 0) {
      leave_untested("a user's further orders", "per_user");
      add("own-user-limit");
    }
  }

  void choose_resends() {
    if (std::ranges::any_of(plan_.faults,
                            [](const FaultSpec& spec) { return spec.kind->picks_key && spec.by_name; })) {
      plan_.not_tested.emplace_back(
          "resent orders: ttl-expiry is listed by name, and no code knows one whose record has expired");
      return;
    }
    add_if_open("duplicate_share");
    add_if_open("retry_unknown");
  }

  void choose_for_limiter() {
    const Rules& rules = plan_.settings.rules;
    const std::string other_limits =
        fmt::format("limits other than {} per {}, which limiter.limit and limiter.window set", rules.limit,
                    show_duration(rules.window));
    if (open("limit") && open("burst") && reads("limit", other_limits)) add("limit");
    if (plan_.settings.rules.contract == Contract::bucket && open("burst") &&
        reads("burst", "bursts other than the limit"))
      add("burst");
    if (!open("max_cost") || !reads("cost", "costs above 1")) return;
    if (usage_.drops_cost) {
      plan_.not_tested.emplace_back(
          "costs above 1: the script names the `cost` that it is given, but never uses it");
    } else {
      add("max_cost");
    }
  }

  Plan& plan_;
  const Usage& usage_;
};

// A sale of one unit an order is not to be sent three.
void fit_quantity(Plan& plan, const Usage& usage) {
  const bool reads = usage.reads.contains("quantity") || usage.reads.contains("items");
  if (reads || usage.reads_all || plan.adapter || !is_open(plan, "max_quantity") ||
      !is_open(plan, "quantities"))
    return;
  plan.settings.max_quantity = 1;
  if (is_open(plan, "calls") && !plan.exhaustive)
    plan.settings.calls = scenario::default_calls(plan.settings);
  if (!varies(plan)) plan.not_tested.emplace_back("quantities above 1: the recipe never reads `quantity`");
}

bool calls_refund(const Plan& plan) {
  return plan.settings.refund_share > 0 || (varies(plan) && is_open(plan, "refund_share"));
}

}  // namespace

bool needs_dry_run(const Plan& plan) {
  if (plan.adapter) return false;
  const bool grants = is_open(plan, "lease") && plan.settings.mode == Mode::sim;
  return varies(plan) || grants || (is_open(plan, "max_quantity") && is_open(plan, "quantities"));
}

void fit_to_usage(Plan& plan, const std::optional<Usage>& usage) {
  Settings& settings = plan.settings;
  fit_time_scale(plan, usage);
  for (FaultSpec& spec : plan.faults) {
    if (spec.kind->picks_key && !spec.by_name && !spec.key && !spec.max_ttl)
      spec.max_ttl = longest_ttl_in_spans * std::max(settings.rules.span(), settings.rules.ttl);
  }
  if (usage && settings.rules.workload == Workload::stock) fit_quantity(plan, *usage);
  if (plan.traits.has(Op::refund) && !calls_refund(plan))
    plan.not_tested.emplace_back("refunds: stock.refund_share is 0");

  if (usage && varies(plan)) {
    VariedSettings(plan, *usage).choose();
  } else if (!plan.faults.empty() && !expects_violation(plan)) {
    plan.not_tested.emplace_back("other settings: this run keeps to one set of them");
  }
  settings.short_waits = contains(plan.varied, "wait");
  settings.rules.own_user_limit = contains(plan.varied, "own-user-limit");
  if (settings.mode == Mode::sim) return;
  const std::vector<FaultSpec> faults = plan.faults;
  choose_live_settings(plan);
  if (!std::ranges::equal(faults, plan.faults, {}, &FaultSpec::chance, &FaultSpec::chance))
    plan.not_tested.emplace_back(
        "ttl-expiry: orders are resent, and no code knows one whose record has expired");
  settings.open_ended = settings.open_ended && settings.rules.span() <= longest_span_of_open_run;
  // The violation is its proof, however short the run.
  if (expects_violation(plan) && !settings.open_ended && is_open(plan, "min_injections"))
    settings.min_injections = 0;
}

std::vector<Op> declared_operations(const Plan& plan) {
  const bool stock = plan.settings.rules.workload == Workload::stock;
  std::vector<Op> operations(plan.traits.functions.begin(), plan.traits.functions.end());
  std::erase_if(operations, [&](Op op) {
    return op == Op::setup || op == Op::verify || (stock && (op == Op::fill || op == Op::read)) ||
           (op == Op::refund && !calls_refund(plan));
  });
  return operations;
}

}  // namespace lockstep
