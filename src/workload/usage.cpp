#include "workload/usage.hpp"

#include "workload/workload.hpp"

namespace lockstep::inline workload {
namespace {

using namespace std::chrono_literals;

// Every fault at every point takes some 150 TTLs or windows. Nobody should wait for many minutes unasked.
constexpr Duration longest_time_scale_of_open_run = 2s;
// A TTL of more time scales than this is no lease but a clean-up, like a sale's that lasts for a day.
constexpr int longest_ttl_in_time_scales = 10;

bool expects_violation(const Plan& plan) { return plan.expected && !plan.expected->empty(); }

void fit_time_scale(Plan& plan, const std::optional<Usage>& usage) {
  Rules& rules = plan.settings.rules;
  const std::optional<Duration> lease = usage && plan.is_open("lease") ? usage->lease : std::nullopt;
  // Less an allowance for drift, or plus a margin, it is still the TTL.
  if (lease && *lease >= 1ms && *lease <= longest_finite_lease &&
      (*lease < rules.ttl * 4 / 5 || *lease > rules.ttl * 5 / 4))
    rules.lease = *lease;

  if (const Duration least = 8 * rules.round_trip; rules.time_scale() < least && rules.lease == 0s) {
    const Parameter<Duration>* own = rules.schema->time_scale;
    const Duration longer = (least / 100ms + 1) * 100ms;
    if (own != nullptr && plan.is_open(own->name)) rules.parameters.set(*own, longer);
    if (own == nullptr && plan.is_open("ttl")) rules.ttl = longer;
  }
  if (plan.is_open("grant_within")) rules.grant_within = default_grant_within(rules);
}

}  // namespace

// A load test, a sweep, a known bug and a live run with its faults named each have a purpose that other
// settings could spoil.
bool varies(const Plan& plan) {
  const Settings& settings = plan.settings;
  if (!plan.vary || plan.exhaustive || plan.sweep || expects_violation(plan)) return false;
  if (settings.mode == Mode::sim || settings.open_ended) return true;
  return settings.rate.empty() && !std::ranges::all_of(plan.faults, &FaultSpec::by_name);
}

bool needs_dry_run(const Plan& plan) {
  if (plan.adapter) return false;
  const bool grants = plan.is_open("lease") && plan.settings.mode == Mode::sim;
  return varies(plan) || grants || plan.workload().needs_dry_run(plan);
}

void fit_to_usage(Plan& plan, const std::optional<Usage>& usage) {
  Settings& settings = plan.settings;
  fit_time_scale(plan, usage);
  for (FaultSpec& spec : plan.faults) {
    if (spec.kind->picks_key && !spec.by_name && !spec.key && !spec.max_ttl)
      spec.max_ttl = longest_ttl_in_time_scales * std::max(settings.rules.time_scale(), settings.rules.ttl);
  }
  plan.workload().fit(plan, usage);
  if (usage && varies(plan)) {
    VariedSettings(plan, *usage).choose();
  } else if (!plan.faults.empty() && !expects_violation(plan)) {
    plan.not_tested.emplace_back("other settings: this run keeps to one set of them");
  }
  if (settings.mode == Mode::sim) return;

  choose_live_settings(plan);
  settings.open_ended = settings.open_ended && settings.rules.time_scale() <= longest_time_scale_of_open_run;
  // The violation is its proof, however short the run.
  if (expects_violation(plan) && !settings.open_ended && plan.is_open("min_injections"))
    settings.min_injections = 0;
}

std::vector<std::string> declared_operations(const Plan& plan) {
  std::vector<std::string> names;
  for (const Op op : plan.settings.rules.schema->ops) {
    if (plan.traits.has(op) && op->use != OpSpec::Use::harness && plan.workload().calls(plan, op))
      names.emplace_back(op->name);
  }
  return names;
}

}  // namespace lockstep::inline workload
