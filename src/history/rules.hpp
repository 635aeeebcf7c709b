#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "history/operation.hpp"
#include "history/parameters.hpp"

namespace lockstep::inline history {

// The part of a workload that its histories are made of.
struct Schema {
  std::string_view name;
  std::vector<Op> ops;  // beside `setup` and `verify`
  std::vector<const NoteSpec*> notes;
  std::vector<ParameterSpec> parameters;
  const Parameter<Duration>* time_scale = nullptr;  // null: the lease or the TTL
  const Parameter<Duration>* clock_tick = nullptr;  // of the code under test; null: as fine as Redis's
  bool has_sections = false;                        // clients work between calls, under a lease

  [[nodiscard]] std::vector<Op> ops_with_common() const {
    std::vector<Op> all = ops;
    all.insert(all.end(), {Op::setup, Op::verify});
    return all;
  }
  [[nodiscard]] std::optional<Op> find_op(std::string_view wanted) const {
    for (const Op op : ops) {
      if (op->name == wanted) return op;
    }
    if (wanted == Op::setup.name) return Op::setup;
    return wanted == Op::verify.name ? std::optional<Op>(Op::verify) : std::nullopt;
  }
  [[nodiscard]] bool has_holds() const {
    return std::ranges::any_of(ops, [](Op op) { return op->hold == OpSpec::Hold::opens; });
  }
};

using Schemas = std::vector<const Schema*>;

// What the code under test promises: all that a check needs to know of a scenario.
struct Rules {
  const Schema* schema = nullptr;
  std::vector<std::string> keys;
  Duration ttl{};
  bool verifies = false;   // the recipe has a `verify` function
  bool simulated = false;  // nothing but a fault breaks a connection
  bool of_service =
      false;              // its calls are HTTP requests, so it cannot use lockstep's database or side effect
  Duration lease{};       // how long a grant lasts, if not for the TTL; otherwise 0
  Duration round_trip{};  // to a distant server; otherwise 0
  Duration grant_within{};  // how soon a call that waits gets what has come free
  Duration wait{};          // how long a call may wait, unless it says itself; not in histories
  Parameters parameters;

  [[nodiscard]] const std::string& name(Key key) const { return keys.at(static_cast<std::size_t>(key)); }
  template <typename Type>
  Type operator[](const Parameter<Type>& parameter) const {
    return parameters[parameter];
  }
  // Pauses and faults are drawn around this.
  [[nodiscard]] Duration time_scale() const {
    if (schema->time_scale != nullptr) return parameters[*schema->time_scale];
    return lease > Duration::zero() ? lease : ttl;
  }
  bool operator==(const Rules&) const = default;
};

// Opens each trial of a history.
struct Header {
  std::int64_t trial = 0;
  std::int64_t epoch_ms = 0;  // the server's clock at time 0
  Rules rules;
  std::string scenario_json = "{}";  // the resolved scenario
};

}  // namespace lockstep::inline history
