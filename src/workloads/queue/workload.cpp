#include "workloads/queue/queue.hpp"

namespace lockstep::inline workloads::queue {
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
