#include "history/coherence.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "history/source.hpp"

namespace lockstep {
namespace {

void demand(bool holds, const char* complaint) {
  if (!holds) throw BadLine(complaint);
}

bool fits(Op op, std::size_t items) {
  switch (op) {
    case Op::setup:
    case Op::verify:
      return true;
    case Op::acquire:
    case Op::extend:
    case Op::release:
    case Op::deduct:
    case Op::refund:
      return items >= 1;
    case Op::transfer:
      return items == 2;
    default:
      return items == 1;
  }
}

}  // namespace

Coherence::Coherence(const Rules& rules) {
  demand(rules.permits >= 1, R"("permits" must be at least 1)");
  demand(std::min({rules.ttl, rules.grant_within, rules.window, rules.resolution}) >= Duration::zero() &&
             std::min({rules.per_user, rules.limit, rules.burst}) >= 0,
         R"(no number in "rules" may be negative)");
  demand(rules.workload != Workload::limiter || (rules.limit > 0 && rules.window > Duration::zero()),
         R"(a limiter needs "limit" and "window_ns")");
}

void Coherence::admit(const Event& event) {
  if (event.time < now_)
    throw BadLine(fmt::format("time runs backwards, from {} to {}", now_.count(), event.time.count()));
  now_ = event.time;
  demand(number(event.process) >= 0, "a client's number cannot be negative");
  if (const auto* invoke = event.as<Invoke>()) {
    admit(event, *invoke);
  } else if (const auto* complete = event.as<Complete>()) {
    admit(event, *complete);
  } else if (const auto* start = event.as<FaultStart>()) {
    demand(faults_.insert(start->id).second, "this fault has already started");
  } else if (const auto* end = event.as<FaultEnd>()) {
    demand(faults_.erase(end->id) == 1, "this fault has not started, or has already ended");
  }
}

void Coherence::admit(const Event& event, const Invoke& invoke) {
  const Call& call = invoke.call;
  if (!fits(call.op, call.items.size())) {
    throw BadLine(fmt::format("\"{}\" cannot have {}", name_of(call.op),
                              counted(static_cast<std::int64_t>(call.items.size()), "item")));
  }
  demand(call.subject > 0 || (call.op != Op::write && call.op != Op::cas),
         R"(a register's values must be positive, and "subject" gives the new one)");
  // Without one, the calls of all clients would pass for one hold, order or task, and no violation would
  // show.
  if (call.subject == 0 && contains(std::array{Op::acquire, Op::deduct, Op::transfer, Op::put}, call.op)) {
    demand(without_subject_.value_or(event.process) == event.process,
           R"("subject" is missing, which tells one client's token, order or task from another's)");
    without_subject_ = event.process;
  }
  demand(last_call_ < call.id, R"("call" must rise from one invocation to the next)");
  last_call_ = call.id;
  calls_.emplace(call.id, OpenCall{call, event.process, event.time});
}

void Coherence::admit(const Event& event, const Complete& complete) {
  const auto open = calls_.extract(complete.call.id);
  demand(!open.empty(), "this call was not invoked, or has already completed");
  demand(open.mapped().call == complete.call && open.mapped().process == event.process,
         "a completion must repeat its invocation's process, function and fields");
  demand(open.mapped().started == complete.started, R"("started" must be the time of the invocation)");
}

}  // namespace lockstep
