#include <fmt/format.h>

#include "workloads/lock/lock.hpp"

namespace lockstep::inline workloads::lock {

namespace {

std::vector<Argument> hold_arguments() {
  return {{"keys", [](const Call&, const Rules&) -> Argument::Value { return Argument::AllKeys(); }},
          {"token", argument::subject},
          {"wait_ms",
           [](const Call& call, const Rules& rules) -> Argument::Value {
             return whole_ms(call.wait.value_or(rules.wait));
           }},
          {"permits", argument::of<permits>},
          {"mode", [](const Call& call, const Rules&) -> Argument::Value {
             if (access_of(call) == Access::exclusive) return {};
             return std::string(name_of(access_of(call)));
           }}};
}

std::vector<Field> hold_fields() { return {{"mode", 0, Field::Type::choice, 0, all_names<Access>()}}; }

std::string label_with_mode(const Call& call) {
  if (access_of(call) == Access::exclusive) return call.op->name;
  return fmt::format("{} to {}", call.op->name, name_of(access_of(call)));
}

}  // namespace

const OpSpec ops::acquire{.name = "acquire",
                          .code = 2,
                          .most_items = SIZE_MAX,
                          .subject = OpSpec::Subject::distinct,
                          .subject_prefix = "t",
                          .fields = hold_fields(),
                          .arguments = hold_arguments(),
                          .returns = OpSpec::Returns::yes_or_no,
                          .hold = OpSpec::Hold::opens,
                          .success = true,
                          .refusal_is_retry = true,
                          .label = label_with_mode};
const OpSpec ops::extend{.name = "extend",
                         .code = 3,
                         .use = OpSpec::Use::optional,
                         .most_items = SIZE_MAX,
                         .subject_prefix = "t",
                         .fields = hold_fields(),
                         .arguments = hold_arguments(),
                         .returns = OpSpec::Returns::yes_or_no,
                         .hold = OpSpec::Hold::extends};
const OpSpec ops::release{.name = "release",
                          .code = 4,
                          .most_items = SIZE_MAX,
                          .subject_prefix = "t",
                          .fields = hold_fields(),
                          .arguments = hold_arguments(),
                          .hold = OpSpec::Hold::closes};

const NoteSpec CounterAccess::spec{"counter",
                                   {{"token", 0, Field::Type::integer, std::nullopt},
                                    {"key", 1, Field::Type::key, std::nullopt},
                                    {"write", 2, Field::Type::flag},
                                    {"accepted", 3, Field::Type::flag, 1},
                                    {"count", 4, Field::Type::integer, std::nullopt}}};

const Schema schema{
    .name = "lock",
    .ops = {ops::acquire, ops::extend, ops::release},
    .notes = {&CounterAccess::spec},
    .parameters = {declare(permits, {.least = 1, .most = 1'000, .in_history = true}),
                   declare(joint, {.in_scenario = false, .in_recipe = true}),
                   declare(reentrant, {.in_scenario = false, .in_recipe = true}),
                   declare(waits, {.in_scenario = false, .in_recipe = true}),
                   declare(renews, {.in_scenario = false, .in_history = true}),
                   declare(short_waits, {.in_scenario = false}),
                   declare(shared, {.in_scenario = false, .in_recipe = true, .in_history = true})},
    .has_sections = true};

}  // namespace lockstep::inline workloads::lock
