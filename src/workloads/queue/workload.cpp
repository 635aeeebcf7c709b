#include "check/id_map.hpp"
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

const Schema schema{
    .name = "queue", .ops = {ops::put, ops::claim, ops::finish, ops::sweep}, .has_sections = true};

namespace {

void choose_variations(VariedSettings& varied) {
  const Plan& plan = varied.plan;
  if (varied.open("think") && varied.open("calls") && varied.open("hold") && plan.has_fault("client-crash") &&
      std::ranges::none_of(plan.faults, &FaultSpec::by_name))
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

class QueueDemand final : public Demand {
 public:
  bool feed(const Rules& /*rules*/, const Event& event) override {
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
      .checks = {.kinds = {no_lost_task(), single_claim(), progress(), no_unexplained_error(),
                           no_false_refusal(make_no_false_refusal), verify()},
                 .demand = make_demand,
                 .low_demand = "no two clients ever claimed from one queue or worked on it at the same time; "
                               "raise clients, or lower queue.keys or think"},
      .shared_keys = {"hold", "lease"},
      // Sweepers race only if several clients have time to sweep.
      .fewest_clients = [](const Parameters&) { return 6; },
      .choose_variations = choose_variations,
      .shapes = {{"backlog", 0.02, {15, 100}, 0, build_backlog}}};
  return workload;
}

}  // namespace lockstep::inline workloads
