#include "check/jepsen/models.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace lockstep::inline check::jepsen {
namespace {

using linear::Action;
using linear::State;

// Jepsen's `independent` wraps each value as [key value]. A plain register's reads are invoked with nil.
bool has_keyed_values(const History& history) {
  const Values& values = history.values;
  const auto is_pair = [&](const Call& call) { return values.is_list(call.argument, 2); };
  const auto shows_it = [&](const Call& call) {
    const std::string_view f = values.name(call.f);
    if (!is_pair(call) || values.size(values.part(call.argument, 0)) > 0) return false;
    const Value inner = values.part(call.argument, 1);
    return f == "cas" ? values.is_list(inner, 2) : f != "write" && inner == Value::nil;
  };
  return std::ranges::all_of(history.calls, is_pair) && std::ranges::any_of(history.calls, shows_it);
}

// A register's state is the number of its value. But a search starts from nil's number, so nil and the
// initial value swap theirs.
Value swapped(Value value, Value initial) {
  if (value == initial) return Value::nil;
  return value == Value::nil ? initial : value;
}

}  // namespace

std::size_t function_of(const History& history, const Call& call, ModelName model,
                        std::initializer_list<std::string_view> functions) {
  const auto* found = std::ranges::find(functions, history.values.name(call.f));
  if (found != functions.end()) return static_cast<std::size_t>(found - functions.begin());
  history.refuse(call.invoked,
                 fmt::format("the model {} has no operation {}; it has {}", name_of(model),
                             history.values.show(call.f), listed({functions.begin(), functions.end()})));
}

std::vector<Part> split(const History& history, linear::Budget& budget,
                        const std::function<Value(const Call&)>& key_of) {
  std::vector<Part> parts;
  std::unordered_map<Value, std::size_t> by_key;
  std::uint32_t index = 0;
  for (const Call& call : history.calls) {
    budget.spend();
    const Value key = key_of(call);
    if (call.outcome != Outcome::fail) {
      const auto [found, fresh] = by_key.try_emplace(key, parts.size());
      if (fresh) parts.push_back({key == Value::nil ? "" : "key " + history.values.show(key)});
      parts[found->second].calls.push_back(index);
    }
    ++index;
  }
  return parts;
}

std::vector<linear::Operation> operations_of(const History& history, const Part& part, linear::Budget& budget,
                                             const std::function<Action(const Call&)>& action_of) {
  std::vector<linear::Operation> operations;
  budget.make_room(part.calls.size() * sizeof(linear::Operation));
  operations.reserve(part.calls.size());
  for (const std::uint32_t index : part.calls) {
    const Call& call = history.calls[index];
    const bool certain = call.outcome == Outcome::ok;
    operations.push_back(
        {action_of(call), call.invoked.entry, certain ? call.completed.entry : linear::no_end, certain});
  }
  return operations;
}

Reading as_registers(const History& history, Value initial, linear::Budget& budget) {
  const Values& values = history.values;
  const bool keyed = has_keyed_values(history);
  const auto action_of = [&history, &values, keyed, initial](const Call& call) {
    const auto state_of = [&](Value value) { return number(swapped(value, initial)); };
    const auto inner = [&](Value value) { return keyed ? values.part(value, 1) : value; };
    const std::size_t f = function_of(history, call, ModelName::cas_register, {"read", "write", "cas"});
    const Value argument = inner(call.argument);
    if (f == 1) return Action::write(state_of(argument));
    if (f == 2) {
      if (!values.is_list(argument, 2))
        history.refuse(call.invoked, "a cas needs [from to], not " + values.show(argument));
      return Action::change(state_of(values.part(argument, 0)), state_of(values.part(argument, 1)));
    }
    if (call.outcome != Outcome::ok) return Action::read(linear::initial_state);
    if (keyed && !values.is_list(call.result, 2))
      history.refuse(call.completed, "this read must return [key value], not " + values.show(call.result));
    return Action::read(state_of(inner(call.result)));
  };
  const auto key_of = [&](const Call& call) {
    action_of(call);
    return keyed ? values.part(call.argument, 0) : call.key;
  };
  const auto show = [&values, initial](State state) { return values.show(swapped(Value{state}, initial)); };
  return {split(history, budget, key_of), [&history, &budget, action_of, show](const Part& part, bool) {
            return Object{.operations = operations_of(history, part, budget, action_of), .show = show};
          }};
}

Reading as_mutexes(const History& history, linear::Budget& budget) {
  static constexpr State free = linear::initial_state;
  static constexpr State held = 1;
  const bool keyed = has_keyed_values(history);
  const auto action_of = [&history](const Call& call) {
    return function_of(history, call, ModelName::mutex, {"acquire", "release"}) == 0
               ? Action::change(free, held)
               : Action::change(held, free);
  };
  const auto key_of = [&](const Call& call) {
    action_of(call);
    return keyed ? history.values.part(call.argument, 0) : call.key;
  };
  return {split(history, budget, key_of), [&history, &budget, action_of](const Part& part, bool) {
            return Object{.operations = operations_of(history, part, budget, action_of),
                          .show = [](State state) { return state == free ? "free" : "held"; }};
          }};
}

}  // namespace lockstep::inline check::jepsen
