#include "workloads/register/register.hpp"

namespace lockstep::inline workloads {

const Workload& register_workload() {
  using namespace cas_register;
  static const Workload workload{
      .schema = &schema,
      .argument = "register",
      .driver = make_driver,
      .checks = {.kinds = {linearizable(), progress(), no_unexplained_error(),
                           no_false_refusal(make_no_false_refusal), verify()},
                 .demand = make_demand,
                 .low_demand = "no write or cas ever overlapped another call on its key; "
                               "raise clients, or lower register.keys or think"}};
  return workload;
}

}  // namespace lockstep::inline workloads
