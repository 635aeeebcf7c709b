#pragma once

#include <optional>

#include "base/time.hpp"
#include "redis/protocol/resp.hpp"

// What the harness must know about particular commands.
namespace lockstep::redis {

// In capitals.
std::string command_name(const Command& command);

// How long the server may keep the command waiting: `never` for no limit, absent if it does not block.
std::optional<Duration> block_time(const Command& command);

bool runs_script(std::string_view name);

// It changes something about its connection other than a transaction or the subscriptions.
bool configures_connection(std::string_view name);

// Why a recipe may not send this, if it may not.
std::optional<std::string_view> unsupported(const Command& command);

}  // namespace lockstep::redis
