#pragma once

#include <array>
#include <optional>
#include <set>

#include "redis/protocol/resp.hpp"

namespace lockstep::redis {

// Tells which of a server's frames answer a command, on a connection that may have subscriptions.
class Pairing {
 public:
  enum class Part : std::uint8_t {
    unasked,  // a message, or another push
    early,    // one of a command's several replies
    last,
  };

  // `oldest` is the oldest command that awaits its reply, if any does.
  Part classify(const Reply& frame, bool pushed, const Command* oldest);
  [[nodiscard]] bool subscribed() const;

 private:
  Part confirm(const Reply& frame, const Command* oldest);

  std::array<std::set<std::string>, 3> subscriptions_;  // to channels, patterns and shard channels
  std::size_t confirmations_ = 0;                       // of the oldest command, so far
  bool pushes_ = false;                                 // RESP3, where no plain array is a message
};

// Why the proxy could not tell the replies apart after this command, if it could not.
std::optional<std::string_view> unpairable(const Command& command);

}  // namespace lockstep::redis
