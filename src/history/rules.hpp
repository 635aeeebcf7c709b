#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/time.hpp"

namespace lockstep {

enum class Workload : std::uint8_t { lock, stock, limiter, cas_register, queue };
constexpr auto names_of(Workload) { return name_list("lock", "stock", "limiter", "register", "queue"); }

enum class Contract : std::uint8_t { sliding, fixed, aligned, bucket, weighted };
constexpr auto names_of(Contract) { return name_list("sliding", "fixed", "aligned", "bucket", "weighted"); }

// An index into Rules::keys.
enum class Key : std::int32_t {};

// What the code under test promises: all that a check needs to know of a scenario.
struct Rules {
  Workload workload = Workload::lock;
  std::vector<std::string> keys;
  Duration ttl{};
  bool verifies = false;   // the recipe has a `verify` function
  bool simulated = false;  // nothing but a fault breaks a connection
  Duration lease{};        // how long a grant lasts, if not for the TTL; otherwise 0
  Duration round_trip{};   // to a distant server; otherwise 0

  int permits = 1;
  Duration grant_within{};
  bool renews = false;  // slow work must not cost the lock

  std::int64_t per_user = 0;    // 0: no limit
  bool own_user_limit = false;  // the code may have a lower one

  Contract contract = Contract::sliding;
  std::int64_t limit = 0;
  Duration window{};
  std::int64_t burst = 0;
  Duration resolution{};  // the limiter's clock ticks this coarsely; 0: as finely as Redis's

  [[nodiscard]] const std::string& name(Key key) const { return keys.at(static_cast<std::size_t>(key)); }
  // The time scale of the workload, around which pauses are drawn.
  [[nodiscard]] Duration span() const {
    if (workload == Workload::limiter) return window;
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

}  // namespace lockstep
