#pragma once

#include <span>

#include "cli/subcommands.hpp"

// Keeps the server's password from other processes, and from messages.
namespace lockstep::cli {

// Returns the arguments, and wipes passwords from the command line and the environment, where `ps` and our
// children would find them. Call it once, before any thread or child starts.
Arguments take_secrets(std::span<char*> words);

// What LOCKSTEP_REDIS_PASSWORD held.
const std::string& password_from_environment();

// The message with stars over the credentials of any URL among the arguments, wherever that was put.
std::string without_secrets(std::string message);

}  // namespace lockstep::cli
