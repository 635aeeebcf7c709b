#pragma once

#include "check/jepsen/history.hpp"
#include "check/linear/model.hpp"

namespace lockstep::inline check::jepsen {

enum class ModelName : std::uint8_t { cas_register, mutex, kv, multi_register, bank };
constexpr auto names_of(ModelName) {
  return name_list("cas-register", "mutex", "kv", "multi-register", "bank");
}

// How the object starts, where the user has said so.
struct Start {
  std::optional<Value> value;         // of each register
  std::optional<std::int64_t> total;  // of a bank
};

// Indexes into History::calls, rising.
using CallList = std::vector<std::uint32_t>;

// Calls that have no bearing on the others, such as one key's.
struct Part {
  std::string name;  // "key 7"; empty if there are no keys
  CallList calls;    // those that failed are left out
};

// One part, as the checker takes it.
struct Object {
  linear::Model model;
  std::vector<linear::Operation> operations;
  std::function<std::string(linear::State)> show;
};

// A history, read as calls on one kind of object.
struct Reading {
  std::vector<Part> parts;
  // Unless `exact`, linear::unseen_state may stand for states.
  std::function<Object(const Part&, bool exact)> object_of;
};

// These throw InputError for a call that the model lacks. They and their objects may throw OutOfBudget.
Reading as_registers(const History& history, Value initial, linear::Budget& budget);
Reading as_mutexes(const History& history, linear::Budget& budget);
Reading as_strings(const History& history, linear::Budget& budget);
Reading as_multi_register(const History& history, std::optional<Value> initial, linear::Budget& budget);

// Whether an `ok` txn has a read that returned a value. Throws InputError.
bool txn_observes(const History& history, const Call& call, std::optional<Value> initial);

// What the models share.

// The index of the call's function among the model's. Throws InputError.
std::size_t function_of(const History& history, const Call& call, ModelName model,
                        std::initializer_list<std::string_view> functions);
// `key_of` sees every call, and may refuse it.
std::vector<Part> split(const History& history, linear::Budget& budget,
                        const std::function<Value(const Call&)>& key_of);
std::vector<linear::Operation> operations_of(const History& history, const Part& part, linear::Budget& budget,
                                             const std::function<linear::Action(const Call&)>& action_of);

}  // namespace lockstep::inline check::jepsen
