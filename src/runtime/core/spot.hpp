#pragma once

#include <cstdint>
#include <tuple>

#include "base/names.hpp"
#include "history/event.hpp"

namespace lockstep::inline runtime {

// The places in a client's life at which a fault can be injected.
enum class Site : std::uint8_t {
  birth,
  between_calls,
  request,  // before a command is sent
  reply,    // after it ran, before its reply arrives
  section,  // while the client holds a lock or works on a task
  http,     // before a request goes to a service
};
constexpr auto names_of(Site) {
  return name_list("birth", "between-calls", "request", "reply", "section", "http");
}

// What is the same for the same place in the code under test.
struct Spot {
  // Later commands of a call are mostly the retries of one that waits, and count as one.
  static constexpr int last_command = 3;
  static constexpr int background = -1;

  Site site{};
  Op op{};
  int command = 0;  // in its call, from 1, or `background`; 0: none
  bool declined = false;
  std::string_view pattern;  // of a service's command, whose number then stands for this and not for a place

  // Any other may be one that only faults or a rare race lead to.
  [[nodiscard]] bool in_every_call() const { return (command == 0 || command == 1) && !declined; }
  bool operator==(const Spot& other) const { return !(*this < other) && !(other < *this); }
  bool operator<(const Spot& other) const {
    return std::tie(site, op, command, declined) <
           std::tie(other.site, other.op, other.command, other.declined);
  }
};

}  // namespace lockstep::inline runtime
