// What a command does to the data, as far as its words tell. Witnesses choose their lines by it; no verdict
// depends on it.
#pragma once

#include "redis/protocol/resp.hpp"

namespace lockstep::redis {

// Its name in capitals, with the subcommand if it has one: "XGROUP DELCONSUMER".
std::string command_title(const Command& command);

enum class Effect : std::uint8_t {
  none,  // it manages the connection or a transaction, or is unknown
  read,
  write,        // whatever the key holds
  conditional,  // a write that looks at the key first, as SET NX and a pop do
  script,
};
Effect effect_of(const Command& command);

}  // namespace lockstep::redis
