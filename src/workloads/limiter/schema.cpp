#include <fmt/format.h>

#include "workloads/limiter/limiter.hpp"

namespace lockstep::inline workloads::limiter {

namespace {

constexpr std::int64_t million = 1'000'000;
constexpr std::int64_t millisecond = Duration(std::chrono::milliseconds(1)).count();
constexpr std::int64_t day = Duration(std::chrono::hours(24)).count();

std::string request_label(const Call& call) {
  const std::int64_t cost = call.items.front().quantity;
  return cost == 1 ? "allow" : fmt::format("allow {}", cost);
}

}  // namespace

const OpSpec ops::allow{.name = "allow",
                        .code = 9,
                        .subject_prefix = "r",
                        .arguments = {{"id", argument::subject, "request_id"},
                                      {"cost", argument::quantity},
                                      {"limit", argument::of<limit>},
                                      {"window_ms", argument::of<window>},
                                      {"burst", argument::of<burst>}},
                        .returns = OpSpec::Returns::yes_or_no,
                        .success = true,
                        .label = request_label};

const Schema schema{
    .name = "limiter",
    .ops = {ops::allow},
    .parameters =
        {declare(contract, {.in_recipe = true, .in_history = true}),
         declare(limit, {.least = 1, .most = million, .in_history = true, .needed = true}),
         declare(window,
                 {.least = millisecond, .most = day, .whole_ms = true, .in_history = true, .needed = true}),
         declare(burst, {.least = 1, .most = million, .in_history = true}),
         declare(max_cost, {.least = 1, .most = million}),
         declare(resolution, {.most = day, .in_history = true})},
    .time_scale = &window,
    .clock_tick = &resolution};

}  // namespace lockstep::inline workloads::limiter
