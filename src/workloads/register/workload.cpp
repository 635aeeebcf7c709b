// The register workload: its operations, parameters and checks.
//
// To add a workload in C++, copy this folder to src/workloads/NAME, where NAME is a C++ identifier, and give
// it its own namespace. No other C++ file changes, and no shim. Rewrite these files:
// - NAME.hpp: what the folder's files share, such as each Parameter.
// - workload.cpp: the Schema, with an OpSpec for each operation (with no `code`) and a `declare` for each
//   parameter. Lua's arguments, adapters' messages, services' placeholders, history files, gates and the
//   scenario's [NAME] table follow from them. A Demand, which tells whether a trial had contention. And
//   NAME_workload(); keep progress(), no_unexplained_error() and verify() among its checks.
// - driver.cpp: what a client does in one iteration, and in a probe.
// - One file for each check.
//
// Then ship a sound and a broken recipe in lua/NAME, their rows in scenarios/catalogue, and the starter
// scenarios/NAME.toml. `lockstep init` needs templates/recipes/NAME.lua, and for --adapter a template in each
// folder of templates/adapters.

#include <fmt/format.h>

#include "check/id_map.hpp"
#include "workloads/register/register.hpp"

namespace lockstep::inline workloads::cas_register {

namespace {

Argument::Value expected_text(const Call& call, const Rules& /*rules*/) {
  return std::to_string(expected_by(call));
}

}  // namespace

const OpSpec ops::read{.name = "read", .code = 10, .returns = OpSpec::Returns::subject_or_nil};
const OpSpec ops::write{.name = "write",
                        .code = 11,
                        .subject = OpSpec::Subject::positive,
                        .arguments = {{"value", argument::subject}},
                        .success = true,
                        .label = label_with_subject};
const OpSpec ops::cas{
    .name = "cas",
    .code = 12,
    .use = OpSpec::Use::presumed,
    .subject = OpSpec::Subject::positive,
    .fields = {{"expected", 1}},
    .arguments = {{"value", argument::subject}, {"expected", expected_text}},
    .returns = OpSpec::Returns::yes_or_no,
    .success = true,
    .refusal_is_retry = true,
    .label = [](const Call& call) { return fmt::format("cas {} to {}", expected_by(call), call.subject); }};

const Schema schema{.name = "register", .ops = {ops::read, ops::write, ops::cas}};

namespace {

void note_missing_cas(Plan& plan, const std::optional<Usage>& /*usage*/) {
  if (plan.traits.has(ops::cas)) return;
  plan.not_tested.emplace_back(plan.adapter ? "compare-and-set: the adapter's `functions` has no `cas`"
                                            : "compare-and-set: the recipe has no `cas`");
}

struct InFlight {
  int reads = 0;
  int writes = 0;
};

class RegisterDemand final : public Demand {
 public:
  bool feed(const Rules& /*rules*/, const Event& event) override {
    if (const Call* call = invoked(event)) return count(*call, 1);
    if (const Complete* done = completed(event)) count(done->call, -1);
    return false;
  }

 private:
  bool count(const Call& call, int change) {
    if (!on_register(call)) return false;
    InFlight& calls = in_flight_[key_of(call)];
    (call.op == ops::read ? calls.reads : calls.writes) += change;
    return calls.writes > 0 && calls.reads + calls.writes > 1;
  }

  IdMap<Key, InFlight> in_flight_;
};

std::unique_ptr<Demand> make_demand(const Rules& /*rules*/) { return std::make_unique<RegisterDemand>(); }

}  // namespace
}  // namespace lockstep::inline workloads::cas_register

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
                               "raise clients, or lower register.keys or think",
                 .usual_fix = usual_fix},
      .fit = note_missing_cas};
  return workload;
}

}  // namespace lockstep::inline workloads
