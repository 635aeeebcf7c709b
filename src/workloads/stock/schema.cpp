#include <fmt/format.h>

#include "workloads/stock/stock.hpp"

namespace lockstep::inline workloads::stock {

namespace {

constexpr std::int64_t million = 1'000'000;

constexpr Argument limit_argument{"per_user", argument::of<per_user>};
constexpr Argument cart_argument{
    "items", [](const Call&, const Rules&) -> Argument::Value { return Argument::AllItems(); }};

std::vector<Argument> order_arguments(Argument last) {
  return {
      limit_argument,
      {"quantity", argument::quantity},
      {"id", argument::subject, "order_id"},
      {"user", [](const Call& call, const Rules&) -> Argument::Value { return user_text(user_of(call)); }},
      last};
}

std::string order_label(const Call& call) {
  return fmt::format("{} {}{} ({})", call.op->name, call.items.front().quantity,
                     call.items.size() > 1 && call.op != ops::transfer ? "+" : "",
                     subject_text(call.op, call.subject));
}

}  // namespace

const OpSpec ops::deduct{.name = "deduct",
                         .code = 6,
                         .alternative = &ops::transfer,
                         .most_items = SIZE_MAX,
                         .subject = OpSpec::Subject::distinct,
                         .subject_prefix = "order",
                         .fields = {{"user"}},
                         .arguments = order_arguments(cart_argument),
                         .returns = OpSpec::Returns::yes_or_no,
                         .success = true,
                         .told_by_result = true,
                         .label = order_label};
const OpSpec ops::refund{.name = "refund",
                         .code = 7,
                         .use = OpSpec::Use::optional,
                         .most_items = SIZE_MAX,
                         .subject_prefix = "order",
                         .fields = {{"user"}},
                         .arguments = order_arguments(cart_argument),
                         .returns = OpSpec::Returns::yes_or_no,
                         .told_by_result = true,
                         .label = order_label};
const OpSpec ops::transfer{
    .name = "transfer",
    .code = 8,
    .use = OpSpec::Use::optional,
    .fewest_items = 2,
    .most_items = 2,
    .subject = OpSpec::Subject::distinct,
    .subject_prefix = "order",
    .fields = {{"user"}},
    .arguments = order_arguments(
        {"to", [](const Call& call, const Rules&) -> Argument::Value { return call.items.back().key; }}),
    .returns = OpSpec::Returns::yes_or_no,
    .success = true,
    .told_by_result = true,
    .label = order_label};
const OpSpec ops::fill{
    .name = "fill",
    .code = 5,
    .use = OpSpec::Use::harness,
    .arguments = {limit_argument, {"initial", argument::quantity}},
    .label = [](const Call& call) { return fmt::format("fill {}", call.items.front().quantity); }};
const OpSpec ops::read{.name = "read",
                       .code = 10,
                       .use = OpSpec::Use::harness,
                       .arguments = {limit_argument},
                       .returns = OpSpec::Returns::integer};

const Schema schema{
    .name = "stock",
    .ops = {ops::deduct, ops::refund, ops::transfer, ops::fill, ops::read},
    .parameters = {
        declare(initial, {.least = 1, .most = million * million}),
        declare(max_quantity, {.least = 1, .most = 1'000 * million}),
        declare(quantities, {.least = 1, .most = 1'000 * million, .replaces = max_quantity.name}),
        declare(retry_unknown), declare(users, {.most = million}),
        declare(per_user, {.most = million, .in_history = true}), declare(refund_share),
        declare(duplicate_share), declare(own_user_limit, {.in_scenario = false, .in_history = true}),
        declare(initial_varies, {.in_scenario = false}), declare(quantity_varies, {.in_scenario = false})}};

}  // namespace lockstep::inline workloads::stock
