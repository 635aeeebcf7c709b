#include "recheck/recorded_run.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "scenario/policy.hpp"
#include "scenario/value.hpp"
#include "verdict/verdict.hpp"
#include "workload/settings.hpp"
#include "workloads/table.hpp"

namespace lockstep::recheck {
namespace {

using scenario::Value;

// Faults are taken by name alone: another program may have its own.
Policy policy_of(const Value& root, const Workload& workload) {
  Value required = root;
  std::erase_if(required.members(), [](const Value& member) { return member.key != "require"; });
  Policy policy = scenario::read_policy(required, workload, {});
  if (const Value* origin = root.find("origin"))
    policy.named = scenario::read_checks(origin->needed("named_checks"), workload);
  const Value* tolerate = root.find("tolerate");
  if (tolerate == nullptr) return policy;
  for (const Value& entry : tolerate->members()) {
    const std::string check =
        scenario::read_checks({.data = entry.key, .where = entry.where}, workload).front();
    for (const Value& fault : entry.items()) policy.tolerate[check].push_back(fault_meant(fault.text()));
  }
  return policy;
}

// The run's word for the trials that are left out is taken, except for a violation that no trial here shows.
void add_left_out(Evidence left_out, Evidence& evidence) {
  const std::vector<Findings> recorded = std::exchange(left_out.findings, {});
  for (const Findings& ours : evidence.findings) {
    const auto found = std::ranges::find(recorded, ours.kind, &Findings::kind);
    Findings theirs = found == recorded.end() ? Findings{ours.kind, ours.conclusion} : *found;
    if ((theirs.violations > 0 && ours.violations == 0) || (theirs.untolerated() && !ours.untolerated()))
      theirs = {ours.kind,
                Conclusion::gave_up("the run found it violated in trials that the history leaves out")};
    left_out.findings.push_back(std::move(theirs));
  }
  evidence.absorb(left_out);
}

// `place` is named in errors. Throws InputError.
RecordedScenario read_recorded_scenario(const Header& header, const std::string& place) {
  const Value root = scenario::parse_json(header.scenario_json, place);
  const Value origin = root.find("origin") == nullptr ? Value() : root.needed("origin");
  RecordedScenario recorded{.policy = policy_of(root, workload_of(*header.rules.schema))};
  for (const Value& name : origin.items_of("scenario")) recorded.name = name.text();
  for (const Value& recipe : root.items_of("recipes")) recorded.recipe = recipe.text();
  if (const Value* mode = root.find("mode")) recorded.mode = name_of(mode->choice<Mode>("mode"));
  if (const Value* seed = root.find("seed"))
    recorded.seed = static_cast<std::uint64_t>(seed->integer(0, std::numeric_limits<std::int64_t>::max()));
  for (const Value& fault : root.items_of("faults"))
    recorded.faults.push_back(fault_meant((fault.is_table() ? fault.needed("name") : fault).text()));
  for (const Value& index : origin.items_of("named_faults")) {
    recorded.named_faults.push_back(
        recorded.faults.at(static_cast<std::size_t>(index.integer(0, std::ssize(recorded.faults) - 1))));
  }
  return recorded;
}

// The checks of --require, with no [tolerate].
Policy required_by_flag(const std::string& checks, const Workload& workload) {
  Value root{.where = "--require " + checks, .from_flag = true};
  root.put(scenario::with_names(root.child("require"), checks));
  return scenario::read_policy(root, workload, {});
}

}  // namespace

std::string fault_meant(const std::string& typed) {
  const FaultKind* kind = find_fault(plain_name(typed));
  return kind == nullptr ? typed : std::string(kind->name);
}

RecordedRun::RecordedRun(const Header& first, const RunContext& context, const std::string& place,
                         const Rechecking& options)
    : options_(options),
      workload_(workload_of(*first.rules.schema)),
      facts_json_(context.run_json),
      scenario_json_(first.scenario_json),
      scenario_(read_recorded_scenario(first, place)) {
  report::RunFacts facts{"unknown", {&workload_, scenario_.policy}};
  if (!facts_json_.empty()) facts = report::read_run_facts(facts_json_);
  report_.server = facts.server;
  terms_ = facts.terms;
  if (!options.require) return;
  terms_.policy = required_by_flag(*options.require, workload_);
  if (std::exchange(terms_.expected, std::nullopt))
    report_.notes.emplace_back("--require switches [expect] off");
}

bool RecordedRun::includes(const Header& header, const RunContext& context) const {
  const bool own_scenario = context.regression || trial_.regression;
  return header.rules.schema == workload_.schema && context.run_json == facts_json_ &&
         (own_scenario || header.scenario_json == scenario_json_);
}

void RecordedRun::begin_trial(const Header& header, const RunContext& context, const std::string& place) {
  end_trial();
  if (header.scenario_json != scenario_json_) scenario_ = read_recorded_scenario(header, place);
  scenario_json_ = header.scenario_json;
  if (!context.regression || report_.mode.empty()) {
    std::tie(report_.scenario, report_.recipe, report_.mode, report_.seed) =
        std::tie(scenario_.name, scenario_.recipe, scenario_.mode, scenario_.seed);
  }
  trial_ = {header.trial, context.regression};
  recorder_.emplace(header, workload_.checks, scenario_.policy, Recorder::Keeps::latest);
}

void RecordedRun::feed(Event&& event) {
  trial_.end = event.time;
  if (event.as<Invoke>() != nullptr) {
    ++trial_.open_calls;
  } else if (event.as<Complete>() != nullptr) {
    --trial_.open_calls;
  } else if (event.as<PhaseChange>() != nullptr) {
    trial_.recovery = true;
  } else if (const auto* start = event.as<FaultStart>(); start != nullptr && !trial_.regression) {
    // Another program's ids may be as large as a share's.
    const bool share = is_share(start->id) && number(start->id) >> 32U == number(event.process);
    if (!share) ++injected_[trial_.faults[start->id] = start->name];
  } else if (const auto* end = event.as<FaultEnd>(); end != nullptr && !trial_.regression) {
    const auto fault = trial_.faults.extract(end->id);
    if (fault && end->missed) --injected_[fault.mapped()];
  }
  recorder_->feed(std::move(event));
}

void RecordedRun::end_trial() {
  if (!recorder_) return;
  const auto result = std::make_shared<TrialResult>(recorder_->finish());
  recorder_.reset();
  result->uncounted = trial_.regression;
  totals_.add(result);
  if (unfinished_.empty() && (!trial_.recovery || trial_.open_calls > 0)) {
    unfinished_ = fmt::format("trial {} ends {}, so the history may be cut off", trial_.index,
                              trial_.recovery ? "with calls in flight" : R"(before its "calm" phase)");
  }
  if (trial_.regression || totals_.evidence.trials > 1) return;
  report_.timeline_json = result->timeline_json;
  if (report_.mode == "sim") return;
  report_.load = result->load;
  report_.elapsed = trial_.end;
}

Evidence RecordedRun::evidence_with(const std::optional<report::RunSummary>& summary) const {
  Evidence evidence = totals_.evidence;
  if (summary) {
    add_left_out(summary->left_out, evidence);
  } else {
    for (const std::string& fault : scenario_.faults) {
      const auto injections = injected_.find(fault);
      const bool injected = injections != injected_.end() && injections->second > 0;
      const bool owed = contains(scenario_.named_faults, fault) && !injected;
      evidence.injections.push_back(
          {fault, 0, owed ? fault + " is listed by name, but was never injected" : ""});
    }
  }
  for (const auto& [fault, count] : injected_) evidence.injections.push_back({fault, count});
  return evidence;
}

RunReport RecordedRun::finish(const std::optional<report::RunSummary>& summary, std::string broken_off) {
  end_trial();
  if (!summary && broken_off.empty())
    broken_off = facts_json_.empty() ? unfinished_ : "the history is cut off before the run's summary";
  Evidence evidence = evidence_with(summary);
  if (!broken_off.empty()) evidence.gaps.push_back(broken_off);
  if (report_.mode == "live") report_.load_detail = summary ? summary->load_detail : LoadDetail::full;
  terms_.policy.tolerate = scenario_.policy.tolerate;
  if (summary) {
    report_.notes.insert(report_.notes.end(), summary->notes.begin(), summary->notes.end());
    report_.not_tested = summary->not_tested;
    for (const auto& [check, source] : summary->sources) {
      if (!options_.require || scenario_.policy.tolerate.contains(check))
        terms_.policy.sources[check] = source;
    }
    evidence.tally.interrupted = evidence.tally.interrupted || summary->interrupted;
  }
  if (summary && summary->left_out.trials > 0) {
    report_.notes.push_back(fmt::format("the history holds {} of {}; the others count as the run found them",
                                        totals_.evidence.trials, counted(evidence.trials, "trial")));
  }
  decide(evidence, terms_,
         {options_.baseline, !evidence.gaps.empty() || (summary && !summary->has_all_shards())}, report_);
  // Not even an expected violation lets it pass, since an unexpected one may have followed.
  if (!broken_off.empty() && report_.verdict == Verdict::pass) {
    report_.verdict = Verdict::inconclusive;
    std::erase(report_.notes, broken_off);
    report_.reasons.push_back(broken_off);
  }
  for (CheckReport& check : report_.checks) {
    if (check.result == Result::violated)
      check.witness = totals_.example_of(check.name).witnesses.at(check.name);
  }
  return std::move(report_);
}

}  // namespace lockstep::recheck
