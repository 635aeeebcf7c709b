#include "history/coherence.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "history/fields.hpp"
#include "history/source.hpp"

namespace lockstep::inline history {
namespace {

void demand(bool holds, const char* complaint) {
  if (!holds) throw BadLine(complaint);
}

std::int64_t as_number(const ParameterValue& value) {
  const auto* duration = std::get_if<Duration>(&value);
  return duration != nullptr ? duration->count() : std::get<std::int64_t>(value);
}

}  // namespace

Coherence::Coherence(const Rules& rules) {
  constexpr const char* negative = R"(no number in "rules" may be negative)";
  demand(std::min(rules.ttl, rules.grant_within) >= Duration::zero(), negative);
  std::vector<std::string> needed;
  bool complete = true;
  for (const ParameterSpec& spec : rules.schema->parameters) {
    if (!spec.in_history || std::holds_alternative<bool>(spec.fallback)) continue;
    const std::int64_t value = as_number(rules.parameters[spec]);
    const std::string name = fields::member_name(spec);
    if (!spec.needed && spec.least > 0 && as_number(spec.fallback) > 0 && value < 1)
      throw BadLine(fmt::format("\"{}\" must be at least 1", name));
    demand(value >= 0, negative);
    if (!spec.needed) continue;
    needed.push_back('"' + name + '"');
    complete = complete && rules.parameters.has(spec) && value > 0;
  }
  if (!complete) throw BadLine(fmt::format("a {} needs {}", rules.schema->name, listed(needed)));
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
  if (call.items.size() < call.op->fewest_items || call.items.size() > call.op->most_items) {
    throw BadLine(fmt::format("\"{}\" cannot have {}", name_of(call.op),
                              counted(static_cast<std::int64_t>(call.items.size()), "item")));
  }
  demand(call.subject > 0 || call.op->subject != OpSpec::Subject::positive,
         R"(values must be positive, and "subject" gives the new one)");
  // Without one, the calls of all clients would pass for one hold, order or task, and no violation would
  // show.
  if (call.subject == 0 && call.op->subject == OpSpec::Subject::distinct) {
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

}  // namespace lockstep::inline history
