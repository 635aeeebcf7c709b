#include <map>
#include <set>

#include "check/id_map.hpp"
#include "history/reported.hpp"
#include "workloads/queue/queue.hpp"

namespace lockstep::inline workloads::queue {

const OpSpec ops::put{.name = "put",
                      .code = 13,
                      .subject = OpSpec::Subject::distinct,
                      .subject_prefix = "task",
                      .arguments = {{"task", argument::subject}},
                      .returns = OpSpec::Returns::nothing_or_refusal,
                      .service = true,
                      .label = label_with_subject};
// Sweepers race only over tasks that are overdue, so half of the work is.
const OpSpec ops::claim{.name = "claim",
                        .code = 14,
                        .subject_prefix = "task",
                        .returns = OpSpec::Returns::subject,
                        .result_name = "task",
                        .success = true,
                        .overstay_chance = 0.5};
const OpSpec ops::finish{.name = "finish",
                         .code = 15,
                         .subject_prefix = "task",
                         .arguments = {{"task", argument::subject}},
                         .returns = OpSpec::Returns::nothing_or_refusal,
                         .label = label_with_subject};
const OpSpec ops::sweep{.name = "sweep",
                        .code = 16,
                        .use = OpSpec::Use::optional,
                        .returns = OpSpec::Returns::nothing_or_refusal,
                        .void_in_shims = true};
const OpSpec ops::consume{
    .name = "consume", .use = OpSpec::Use::optional, .worker_for = {&ops::claim, &ops::finish}};

const NoteSpec notes::started{"started", Reported::fields("task", true), &ops::put};
const NoteSpec notes::renewed{"renewed", Reported::fields("task", true), &ops::put};
const NoteSpec notes::finished{
    .name = "finished", .fields = Reported::fields("task", false), .about = &ops::put, .success = true};
const NoteSpec notes::dead{"dead", Reported::fields("task", false), &ops::put};

namespace {

ParameterSpec declare_bound(const Parameter<std::int64_t>& bound) {
  return declare(bound, {.most = 1'000'000'000, .in_history = true, .no_default = true});
}

}  // namespace

const Schema schema{.name = "queue",
                    .ops = {ops::put, ops::claim, ops::finish, ops::sweep, ops::consume},
                    .notes = {&notes::started, &notes::renewed, &notes::finished, &notes::dead},
                    .parameters = {declare_bound(max_redeliveries), declare_bound(max_finished_twice),
                                   declare_bound(max_dead)},
                    .has_sections = true};

namespace {

// A bound counts whatever `require` lists.
void require_bounds(Plan& plan, Given& /*given*/) {
  if (!has_bounds(plan.settings.rules)) return;
  std::vector<std::string> required = each_name(plan.workload().checks.kinds);
  std::erase_if(required,
                [&](const std::string& name) { return name != bounds_check && !plan.requires_check(name); });
  plan.policy.required = std::move(required);
}

void choose_variations(VariedSettings& varied) {
  const Plan& plan = varied.plan;
  if (plan.traits.has(ops::claim) && varied.open("think") && varied.open("calls") && varied.open("hold") &&
      plan.has_fault("client-crash") && std::ranges::none_of(plan.faults, &FaultSpec::by_name))
    varied.add("backlog");
}

// Workers die at their tasks faster than claims lapse, so that one sweep meets more than a batch of them.
std::string build_backlog(Plan& plan, std::int64_t calls) {
  plan.settings.calls = static_cast<int>(calls);
  plan.settings.think = plan.settings.hold = Duration::zero();
  for (FaultSpec& spec : plan.faults) {
    spec.chance = spec.kind->effects.crashes_client ? 1 : 0;
    spec.at = Site::section;
  }
  return "";
}

// Workers compete if one starts a task while another is there to take it.
class WorkerDemand final : public Demand {
 public:
  bool feed(const Rules& /*rules*/, const Event& event) override {
    if (const Call* call = invoked(event); call != nullptr && call->op == ops::consume) {
      workers_[key_of(*call)].insert(event.process);
    } else if (event.as<Crashed>() != nullptr) {
      for (auto& [key, clients] : workers_) clients.erase(event.process);
    } else if (event.as<PhaseChange>() != nullptr) {
      workers_.clear();
    }
    const auto reported = Reported::of(event);
    return reported && reported->is(notes::started) && workers_[reported->key].size() > 1;
  }

 private:
  std::map<Key, std::set<Process>> workers_;
};

class QueueDemand final : public Demand {
 public:
  bool feed(const Rules& rules, const Event& event) override {
    if (of_workers_.feed(rules, event)) return true;
    if (const Call* call = invoked(event); call != nullptr && call->op == ops::claim) {
      leave(event.process);
      working_on_.emplace(event.process, key_of(*call));
      return std::exchange(busy_[key_of(*call)], true);
    }
    if (const Complete* done = completed(event)) {
      const Op op = done->call.op;
      if (op == ops::finish || (op == ops::claim && done->outcome != Outcome::ok)) leave(event.process);
    } else if (event.as<Crashed>() != nullptr) {
      leave(event.process);
    }
    return false;
  }

 private:
  void leave(Process process) {
    if (const std::optional<Key> key = working_on_.take(process)) busy_[*key] = false;
  }

  WorkerDemand of_workers_;
  IdMap<Process, Key> working_on_;
  IdMap<Key, bool> busy_;
};

std::unique_ptr<Demand> make_demand(const Rules& /*rules*/) { return std::make_unique<QueueDemand>(); }

}  // namespace
}  // namespace lockstep::inline workloads::queue

namespace lockstep::inline workloads {

const Workload& queue_workload() {
  using namespace queue;
  static const Workload workload{
      .schema = &schema,
      .argument = "queue",
      .driver = make_driver,
      .checks = {.kinds = {no_lost_task(), single_claim(), task_bounds(), progress(), no_unexplained_error(),
                           no_false_refusal(make_no_false_refusal), verify()},
                 .demand = make_demand,
                 .low_demand = "no two clients ever claimed from one queue or worked on it at the same time; "
                               "raise clients, or lower queue.keys or think",
                 .usual_fix = usual_fix},
      .shared_keys = {"hold", "lease"},
      // Sweepers race only if several clients have time to sweep.
      .fewest_clients = [](const Parameters&) { return 6; },
      .configure = require_bounds,
      // A recipe that claims may have a helper of that name.
      .calls = [](const Plan& plan, Op op) { return op != ops::consume || !plan.traits.has(ops::claim); },
      .choose_variations = choose_variations,
      .shapes = {{"backlog", 0.02, {15, 100}, 0, build_backlog}}};
  return workload;
}

}  // namespace lockstep::inline workloads
