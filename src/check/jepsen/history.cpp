#include "check/jepsen/history.hpp"

#include <utility>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "history/source.hpp"

namespace lockstep::inline check::jepsen {
namespace {

Value required(const std::optional<Value>& field, std::string_view name) {
  if (!field) throw BadLine(fmt::format("\"{}\" is missing", name));
  return *field;
}

}  // namespace

void History::skip() {
  ++last_.entry;
  ++skipped_;
  budget_.spend();
}

void History::add(const Entry& entry, std::int64_t line) {
  shares_lines_ = shares_lines_ || line == last_.line;
  last_.line = line;
  const Value who = required(entry.process, "process");
  if (values.kind(who) != Values::Kind::integer) {
    skip();
    return;
  }
  ++last_.entry;
  budget_.spend();
  const std::int64_t given = values.integer(who).value_or(-1);
  if (given < 0 || !std::in_range<std::int32_t>(given))
    throw BadLine(fmt::format("the process {} is not between 0 and 2147483647", values.show(who)));
  const auto process = static_cast<std::int32_t>(given);
  const std::string_view type = values.name(required(entry.type, "type"));
  const Value f = required(entry.f, "f");

  if (type == "invoke") {
    if (const auto [open, fresh] = open_.try_emplace(process, calls.size()); !fresh) {
      throw BadLine(fmt::format("process {} invokes again, but its call of {} has not completed", process,
                                show(calls[open->second].invoked)));
    }
    calls.push_back({.invoked = last_,
                     .process = process,
                     .f = f,
                     .key = entry.key.value_or(Value::nil),
                     .argument = entry.value.value_or(Value::nil)});
    return;
  }
  const auto outcome = named<Outcome>(type);
  if (!outcome) {
    throw BadLine(fmt::format("unknown type {}{}", values.show(*entry.type),
                              suggestion(type.substr(0, 16), {"invoke", "ok", "fail", "info"})));
  }
  const auto open = open_.extract(process);
  if (open.empty())
    throw BadLine(fmt::format("process {} completes a call that it has not invoked", process));
  Call& call = calls[open.mapped()];
  if (call.f != f) {
    throw BadLine(fmt::format("process {} completes {}, but its call of {} is {}", process, values.show(f),
                              show(call.invoked), values.show(call.f)));
  }
  call.completed = last_;
  call.outcome = *outcome;
  call.result = entry.value.value_or(Value::nil);
}

std::string History::show(const Place& place) const { return fmt::format("{} {}", unit(), position(place)); }

void History::refuse(const Place& place, std::string_view complaint) const {
  throw InputError(
      fmt::format("{}:{}: {}{}", name_, place.line, shares_lines_ ? show(place) + ": " : "", complaint));
}

}  // namespace lockstep::inline check::jepsen
