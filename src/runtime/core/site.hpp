#pragma once

#include <cstdint>

#include "base/names.hpp"

namespace lockstep::inline runtime {

// The places in a client's life at which a fault can strike.
enum class Site : std::uint8_t {
  birth,
  between_calls,
  request,  // before a command is sent
  reply,    // after it ran, before its reply arrives
  section,  // while the client holds a lock or works on a task
};
constexpr auto names_of(Site) { return name_list("birth", "between-calls", "request", "reply", "section"); }

}  // namespace lockstep::inline runtime
