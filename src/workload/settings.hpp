#pragma once

#include <optional>

#include "client/traits.hpp"

namespace lockstep {

enum class Mode : std::uint8_t { sim, live };
constexpr auto names_of(Mode) { return name_list("sim", "live"); }

// How a trial is run, with every default filled in.
struct Settings {
  Rules rules;
  Mode mode = Mode::sim;
  int clients = 0;
  int calls = 0;        // sim: the most turns that a client takes in a trial; a lock's whole hold is one turn
  Duration duration{};  // live: how long clients contend
  std::optional<Duration> think;   // absent: drawn per turn
  std::optional<Duration> hold;    // locks and queues; absent: drawn per turn
  Duration timeout{};              // per command
  std::optional<Duration> settle;  // absent: two spans, plus the resolution and the spread of the clocks
  int keys_per_call = 1;
  std::string prefix;  // for keys of the recipe's own
  Option options;

  Duration wait{};

  std::int64_t initial = 0;
  std::int64_t max_quantity = 1;
  std::vector<std::int64_t> quantities;  // dealt in turn, in place of max_quantity
  bool retry_unknown = false;
  std::int64_t users = 0;  // 0: every order has a buyer of its own
  double refund_share = 0;
  double duplicate_share = 0;

  std::int64_t max_cost = 1;
};

}  // namespace lockstep
