#pragma once

#include <cstdint>

#include "base/names.hpp"

namespace lockstep::redis {

enum class Topology : std::uint8_t { single, independent, replica, sentinel, cluster };
constexpr auto names_of(Topology) {
  return name_list("single", "independent", "replica", "sentinel", "cluster");
}

// The servers that a scenario asks for.
struct Layout {
  Topology topology = Topology::single;
  int nodes = 1;  // that hold data, so not the sentinels
};

}  // namespace lockstep::redis
